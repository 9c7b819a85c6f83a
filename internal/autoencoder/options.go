package autoencoder

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/lexical"
)

// MaxBytes is the greatest size of a stored model.
const MaxBytes = 60 << 20

const (
	maxWidth  = 512
	maxDepth  = 8
	maxEpochs = 1000
	maxSample = 50_000
)

// A Loss compares the network's output with the words that a text has.
type Loss string

// The losses.
const (
	BCE Loss = "bce" // binary cross-entropy
	MSE Loss = "mse" // squared error
)

// None is a value of [Options.Dropout] and [Options.Epochs], whose zero means the default.
const None = -1

// Options choose a recipe, and change parts of it. A field that is zero keeps the
// recipe's value, so the zero Options is the default recipe.
type Options struct {
	// Paper selects the recipe of Mohamed and Alosman.
	Paper bool
	// Vocabulary is the greatest number of words.
	Vocabulary int
	// Width is the dimension of the vectors, and of every hidden layer.
	Width int
	// Depth is the number of the encoder's layers, which the decoder mirrors.
	Depth int
	Loss  Loss
	// Dropout is the share of a text's words that is hidden in training.
	Dropout float64
	// Epochs is the greatest number of passes. With None, the model is where training would start.
	Epochs int
	// Patience is how many epochs may pass without a lower loss on the held-out texts.
	Patience int
	// Sample is the greatest number of texts to learn from.
	Sample int
	// INT8 stores the first layer, which is nearly all of a model, in 8 bits and not 16.
	INT8 bool
	Seed uint64
	// Progress, if set, is called before the first epoch and after each.
	Progress func(Progress)
}

// Progress says how far training is. It may stop before the last epoch.
type Progress struct {
	Epoch, Epochs int     // how many are done, and the most there can be
	Loss          float64 // for one held-out text; 0 if there are too few texts to hold any out
}

// A recipe is options with nothing left open, and the parts that options cannot change.
type recipe struct {
	Options
	stem    bool
	weights func(counts lexical.Matrix) lexical.Weights
	// outputs is how many of the commonest words the decoder rebuilds. The paper's rebuilds all.
	outputs int
	batch   int
	// outputRate is the step of the last layer's weights, and rate that of all others.
	rate, outputRate float32
	// reconstruction weighs the decoder's loss against the contrastive one.
	reconstruction float32
}

var (
	defaultRecipe = recipe{
		Vocabulary: 28_000, Width: 256, Depth: 1, Loss: BCE, Dropout: 0.5, Epochs: 12, Patience: 3, Sample: 20_000,
		stem: true, weights: lexical.OddsWeights, outputs: 2048, batch: 256,
		rate: 0.03, outputRate: 0.5, reconstruction: 0.01,
	}
	paperRecipe = recipe{
		Paper: true, Vocabulary: 10_000, Width: 128, Depth: 1, Loss: BCE, Dropout: 0.1, Epochs: 100, Patience: 5, Sample: 20_000,
		weights: lexical.SmoothWeights, batch: 64,
		rate: 0.01, outputRate: 0.01, reconstruction: 1,
	}
	lsiRecipe = recipe{
		Vocabulary: 50_000, Width: 128, Depth: 1, Loss: BCE, Sample: 20_000,
		weights: lexical.SmoothWeights,
	}
)

// Check returns the error that [Train] would give for these options, on any texts.
func (o Options) Check() error {
	_, err := o.recipe()
	return err
}

// CheckLSI returns the error that [TrainLSI] would give for these options, on any texts.
func (o Options) CheckLSI() error {
	_, err := o.lsiRecipe()
	return err
}

func (o Options) recipe() (recipe, error) {
	if o.Paper {
		return paperRecipe.with(o)
	}
	return defaultRecipe.with(o)
}

func (o Options) lsiRecipe() (recipe, error) {
	if o.Paper || o.Depth > 1 || o.Loss != "" || o.Dropout != 0 || o.Epochs != 0 || o.Patience != 0 {
		return recipe{}, errors.New("LSI is not trained in epochs: it takes no recipe, depth, loss, dropout, epochs or patience")
	}
	return lsiRecipe.with(o)
}

func (r recipe) with(o Options) (recipe, error) {
	for _, field := range []struct {
		name        string
		value, most int
		set         *int
	}{
		{"vocabulary", o.Vocabulary, maxVocabulary, &r.Vocabulary},
		{"width", o.Width, maxWidth, &r.Width},
		{"depth", o.Depth, maxDepth, &r.Depth},
		{"number of epochs", o.Epochs, maxEpochs, &r.Epochs},
		{"patience", o.Patience, maxEpochs, &r.Patience},
		{"sample", o.Sample, maxSample, &r.Sample},
	} {
		switch {
		case field.set == &r.Epochs && field.value == None:
			r.Epochs = 0
		case field.value < 0 || field.value > field.most:
			return r, fmt.Errorf("the %s is %d, but must be from 1 to %d", field.name, field.value, field.most)
		case field.value > 0:
			*field.set = field.value
		}
	}
	if o.Dropout != None && !(o.Dropout >= 0 && o.Dropout < 1) {
		return r, fmt.Errorf("the dropout is %g, but must be a share from 0 to below 1", o.Dropout)
	}
	if r.Loss = cmp.Or(o.Loss, r.Loss); r.Loss != BCE && r.Loss != MSE {
		return r, fmt.Errorf("the loss is %.40q, but must be %s or %s", r.Loss, BCE, MSE)
	}
	r.Dropout, r.INT8, r.Seed, r.Progress = max(cmp.Or(o.Dropout, r.Dropout), 0), o.INT8, o.Seed, o.Progress
	if size := r.header(r.Vocabulary).greatestSize(); size > MaxBytes {
		return r, fmt.Errorf("a model of %d words and width %d can take %d MiB, over the limit of %d: lower one of them",
			r.Vocabulary, r.Width, size>>20+1, MaxBytes>>20)
	}
	return r, nil
}

func (r recipe) header(words int) header {
	h := header{Magic: magic, Words: uint32(words), Width: uint16(r.Width), Depth: uint8(r.Depth), Bits: 16}
	if r.INT8 {
		h.Bits = 8
	}
	if r.stem {
		h.Stem = 1
	}
	return h
}
