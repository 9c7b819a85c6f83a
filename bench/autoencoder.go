package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sottodb/sotto/internal/autoencoder"
	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/relevance"
)

// cutOff is the k of precision, recall and F1.
const cutOff = 10

func (b *bench) autoencoder() {
	if !b.has("med", "cranfield", "scifact") {
		return
	}
	for _, name := range []string{"med", "cranfield", "scifact"} {
		b.heading("Encoders trained on %s", name)
		b.trainedQuality(b.judgedTexts(name))
	}
	path, texts := filepath.Join(b.folder, "tf-idf"), b.judgedTexts("scifact").Corpus.Texts
	torch := b.startPeer("autoencoder_peer.py", path)
	defer torch.stop()
	b.heading("An epoch of the autoencoder on scifact, beside %s", torch.name)
	b.trainingSpeed(torch, path, texts, false)
	b.trainingSpeed(torch, path, texts, true)
}

func (b *bench) judgedTexts(name string) relevance.Set {
	set := must(relevance.ReadSet(filepath.Join(b.data, name)))
	n := min(max(len(set.Corpus.IDs)/b.shrink, 20), len(set.Corpus.IDs))
	set.Corpus = relevance.Texts{IDs: set.Corpus.IDs[:n], Texts: set.Corpus.Texts[:n]}
	return set
}

func (b *bench) trainedQuality(set relevance.Set) {
	b.measuresHeading()
	corpus := must(lexical.NewCorpus(b.ctx, set.Corpus.Texts))
	lsi := set.Measure(must(corpus.LSI(b.ctx, 128)), cutOff)
	b.measures("TF-IDF", set.Measure(corpus.TFIDF(), cutOff), "")
	b.measures("BM25", set.Measure(corpus.BM25(), cutOff), "")
	b.measures("LSI-128", lsi, "")
	b.train("autoencoder, before training", set, autoencoder.Options{Epochs: autoencoder.None})
	trained := b.train("autoencoder", set, autoencoder.Options{})
	reseeded := b.train("autoencoder, another seed", set, autoencoder.Options{Seed: 1})
	small := b.train("autoencoder, INT8", set, autoencoder.Options{INT8: true})
	b.atLeast("nDCG@10 of the worse seed, against LSI's", 100*min(trained, reseeded), 100*lsi.NDCG, "%")
	b.atMost("nDCG@10 lost to INT8", 100*(trained-small), 0.5, " points")
}

func (b *bench) measuresHeading() {
	b.figure("", "nDCG@10  MAP     P@%d    R@%[1]d    F1@%[1]d", cutOff)
}

func (b *bench) measures(what string, m relevance.Measures, costs string) {
	b.figure(what, "%.4f   %.4f  %.4f  %.4f  %.4f%s", m.NDCG, m.MAP, m.Precision, m.Recall, m.F1, costs)
}

// train prints a model's measures and costs, and returns its nDCG@10.
func (b *bench) train(what string, set relevance.Set, o autoencoder.Options) float64 {
	var model *autoencoder.Model
	var epochs int
	o.Progress = func(p autoencoder.Progress) { epochs = p.Epoch }
	training := timed(func() { model = must(autoencoder.Train(b.ctx, set.Corpus.Texts, o)) })
	stored := must(model.MarshalBinary())
	loading := timed(func() { model = must(autoencoder.Unmarshal(stored)) })
	encoding := timed(func() {
		for _, query := range set.Queries.Texts {
			model.Encode(query)
		}
	}) / time.Duration(len(set.Queries.Texts))
	m := set.MeasureEncoder(model.Encode, cutOff)
	b.measures(what, m, fmt.Sprintf("  %3d epochs in %4.1f s, %4.1f MiB, loads in %.1f ms, %.0f µs a query",
		epochs, training.Seconds(), float64(len(stored))/(1<<20), ms(loading), 1000*ms(encoding)))
	return m.NDCG
}

// trainingSpeed times epochs alone, since the peer is given its words counted and needs no SVD.
func (b *bench) trainingSpeed(torch *peer, path string, texts []string, paper bool) {
	name, split, weights, words, recipe := "default recipe", new(lexical.Stemmer).Stems, lexical.OddsWeights, 28_000, 0
	if paper {
		name, split, weights, words, recipe = "paper's recipe", lexical.Words, lexical.SmoothWeights, 10_000, 1
	}
	_, counts, err := lexical.CountAll(b.ctx, texts, split, words)
	check(err)
	writeSparse(path, weights(counts).ApplyAll(counts))
	torch.ask("load", recipe)

	// The peer takes its turns between Sotto's epochs, so that a change in the machine's speed meets both.
	const epochs = 5
	var ours, bag, dense []time.Duration
	var since time.Time
	peerEpoch := func(layer string) time.Duration {
		elapsed, loss := torch.ask(layer, 1)
		if value := must(strconv.ParseFloat(loss[0], 64)); math.IsNaN(value) || math.IsInf(value, 0) {
			check(fmt.Errorf("PyTorch's loss is %g", value))
		}
		return elapsed
	}
	must(autoencoder.Train(b.ctx, texts, autoencoder.Options{
		Paper: paper, Vocabulary: words, Epochs: epochs, Patience: epochs,
		Progress: func(p autoencoder.Progress) {
			if p.Epoch > 0 {
				ours, bag, dense = append(ours, time.Since(since)), append(bag, peerEpoch("bag")), append(dense, peerEpoch("dense"))
				time.Sleep(30 * time.Millisecond) // for the peer's threads to sleep
			}
			since = time.Now()
		},
	}))
	b.figure(name, "Sotto %.0f ms; PyTorch %.0f ms with EmbeddingBag, %.0f ms with dense input", ms(median(ours)), ms(median(bag)), ms(median(dense)))
	b.atLeast("Sotto's gain on the faster", ratio(min(median(bag), median(dense)), median(ours)), 2, "×")
}

// writeSparse writes a matrix as autoencoder_peer.py describes.
func writeSparse(path string, m lexical.Matrix) {
	sizes := []int32{int32(len(m.Rows)), int32(m.Cols)}
	var entries lexical.Vector
	for _, row := range m.Rows {
		sizes, entries = append(sizes, int32(len(row))), append(entries, row...)
	}
	writeFile(path, func(w *bufio.Writer) {
		check(binary.Write(w, binary.LittleEndian, sizes))
		check(binary.Write(w, binary.LittleEndian, entries))
	})
}
