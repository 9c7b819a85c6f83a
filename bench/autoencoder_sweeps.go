package main

import (
	"fmt"

	"github.com/sottodb/sotto/internal/autoencoder"
)

// autoencoderSweeps repeats the experiments of Mohamed and Alosman, each a change of one
// thing in their recipe. Every model searches the whole corpus, whatever it learned from.
func (b *bench) autoencoderSweeps() {
	b.heading("The paper's recipe for the autoencoder, and its sweeps, on med")
	if !b.has("med", "cranfield") {
		return
	}
	set := b.judgedTexts("med")
	b.measuresHeading()
	b.train("before training", set, autoencoder.Options{Paper: true, Epochs: autoencoder.None})
	b.train("the recipe: width 128, depth 1, BCE", set, autoencoder.Options{Paper: true})
	for _, width := range []int{64, 256, 512} {
		b.train(fmt.Sprint("width ", width), set, autoencoder.Options{Paper: true, Width: width})
	}
	for _, depth := range []int{2, 3, 4, 5} {
		b.train(fmt.Sprint("depth ", depth), set, autoencoder.Options{Paper: true, Depth: depth})
	}
	b.train("MSE", set, autoencoder.Options{Paper: true, Loss: autoencoder.MSE})
	b.train("INT8", set, autoencoder.Options{Paper: true, INT8: true})
	for _, share := range []int{8, 4, 2} {
		texts := max(len(set.Corpus.Texts)/share, 1)
		b.train(fmt.Sprintf("trained on %d texts", texts), set, autoencoder.Options{Paper: true, Sample: texts})
	}
	b.train("the recipe on cranfield", b.judgedTexts("cranfield"), autoencoder.Options{Paper: true})
}
