package main

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/knn"
)

// The classifiers, in the order of their times and predictions.
const (
	bySotto = iota
	byTenSEAL
	bySklearn
)

var classifierNames = []string{bySotto: "Sotto", byTenSEAL: "TenSEAL", bySklearn: "scikit-learn (plaintext, 1 thread)"}

// classifiers are Sotto and its peers, fitted to the same rows.
type classifiers struct {
	*bench
	peer                              *peer
	rowsFile, queriesFile, labelsFile string
	collection                        *sotto.Collection
	model                             *knn.Model
	queries                           [][]float32
}

func (b *bench) knn() {
	client := b.newClient(false)
	defer client.Close()
	c := &classifiers{
		bench: b, collection: client.Collection("knn"), rowsFile: filepath.Join(b.folder, "train.fvecs"),
		queriesFile: filepath.Join(b.folder, "test.fvecs"), labelsFile: filepath.Join(b.folder, "train.txt"),
	}
	c.peer = b.startPeer("knn_peer.py", c.rowsFile, c.queriesFile, c.labelsFile)
	defer c.peer.stop()
	c.onDigits()
	if sweeps := c.sweeps(); b.plots != "" {
		drawSweeps(filepath.Join(b.plots, "knn-sweeps.png"), sweeps)
	}
}

func (c *classifiers) onDigits() {
	c.heading("Digits, l2, k = 5, through a server on loopback, beside %s", c.peer.name)
	if !c.has("digits") {
		return
	}
	data := readSplit(filepath.Join(c.data, "digits/digits.csv"))
	defer c.fit(data, 5)()
	predictions, times, tests := c.predictions(), c.times(20), len(c.queries)
	for i, name := range classifierNames {
		c.figure(name, "%.2f ms a prediction, %d of %d right", ms(times[i]), matches(predictions[i], data.test.labels), tests)
	}
	c.atLeast("Sotto's gain on TenSEAL", ratio(times[byTenSEAL], times[bySotto]), 20, "×")
	each := c.race(1, whole(func(int) { must(c.model.Predict(c.ctx, c.queries...)) }))[0] / time.Duration(tests)
	c.figure(fmt.Sprintf("Sotto, a batch of %d", tests), "%.2f ms a prediction", ms(each))
}

// fit gives every classifier the training rows, until they are dropped.
func (c *classifiers) fit(data split, k int) (drop func()) {
	c.queries = data.test.vectors
	writeFvecs(c.rowsFile, data.train.vectors)
	writeFvecs(c.queriesFile, c.queries)
	writeFile(c.labelsFile, func(w *bufio.Writer) { fmt.Fprintln(w, strings.Join(data.train.labels, "\n")) })
	c.peer.ask("fit", k)

	must(c.collection.AddFrom(c.ctx, sotto.Settings{Metric: sotto.L2}, func(yield func(sotto.Record, error) bool) {
		for row, vector := range data.train.vectors {
			if !yield(sotto.Record{Vector: vector, Metadata: map[string]any{sotto.LabelField: data.train.labels[row]}}, nil) {
				return
			}
		}
	}))
	check(c.collection.Compact(c.ctx))
	c.mustBeIndexed(c.collection, len(data.train.vectors))
	c.model = must(knn.New(c.ctx, c.collection, knn.Options{K: k}))
	return func() { check(c.collection.Drop(c.ctx)) }
}

// predictions returns each classifier's labels, and makes sure that they agree.
func (c *classifiers) predictions() [][]string {
	all := make([][]string, len(classifierNames))
	for n, ours := range must(c.model.Predict(c.ctx, c.queries...)) {
		_, encrypted := c.peer.ask("tenseal", n)
		_, plain := c.peer.ask("sklearn", n)
		for i, label := range []string{bySotto: ours.Label, byTenSEAL: encrypted[0], bySklearn: plain[0]} {
			all[i] = append(all[i], label)
		}
	}
	for i, labels := range all {
		if differ := len(labels) - matches(labels, all[bySklearn]); differ > len(labels)/100 {
			check(fmt.Errorf("%s differs from scikit-learn in %d predictions, more than ties explain", classifierNames[i], differ))
		}
	}
	return all
}

// times returns each classifier's whole time for a prediction, asked one at a time.
func (c *classifiers) times(perTurn int) []time.Duration {
	return c.race(perTurn, []contender{
		bySotto:   whole(func(n int) { must(c.model.Predict(c.ctx, c.queries[n%len(c.queries)])) }),
		byTenSEAL: c.peer.contender("tenseal", len(c.queries)),
		bySklearn: c.peer.contender("sklearn", len(c.queries)),
	}...)
}

func matches(a, b []string) (count int) {
	for i := range a {
		if a[i] == b[i] {
			count++
		}
	}
	return count
}
