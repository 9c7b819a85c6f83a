package main

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
)

const reducedShortlist = 50

// A faceFold is half of the people. Every fifth row of the set, from the first, is a probe.
type faceFold struct{ gallery, probes []sotto.Record }

// faceFolds deals the people into two folds in turn.
func (b *bench) faceFolds() (folds [2]faceFold) {
	labels := strings.Fields(string(must(os.ReadFile(filepath.Join(b.data, "lfw-facenet/labels.txt")))))
	// With fewer rows, a fold could not learn 64 dimensions.
	row, rows, foldOf := 0, max(len(labels)/b.shrink, 400), map[string]int{}
	for r, err := range must(input.Open([]string{filepath.Join(b.data, "lfw-facenet/embeddings.fvecs")}, input.Options{})).Rows() {
		if check(err); row == rows {
			break
		}
		label := labels[row]
		if _, seen := foldOf[label]; !seen {
			foldOf[label] = len(foldOf) % len(folds)
		}
		part := &folds[foldOf[label]].gallery
		if row%5 == 0 {
			part = &folds[foldOf[label]].probes
		}
		*part = append(*part, sotto.Record{Vector: slices.Clone(r.Vector), Metadata: map[string]any{sotto.LabelField: label, "fold": foldOf[label]}})
		row++
	}
	return folds
}

func allOf(records ...[]sotto.Record) iter.Seq2[sotto.Record, error] {
	return func(yield func(sotto.Record, error) bool) {
		for _, r := range slices.Concat(records...) {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// rankOne is the percentage of probes whose person comes first: by the index alone, in
// their own fold's gallery and in the whole, and in the whole after the second stage.
type rankOne struct {
	own, whole, twoStages float64
	methods               []string
}

func (r rankOne) String() string {
	return fmt.Sprintf("%6.2f%%  %6.2f%%  %6.2f%%", r.own, r.whole, r.twoStages)
}

// identifyReduced searches for each fold's probes through a reduction that was learned
// from the other fold, or through none if the dimension is 0.
func (b *bench) identifyReduced(db *sotto.DB, folds [2]faceFold, o sotto.ReductionOptions) (r rankOne) {
	for n, fold := range folds {
		var settings sotto.Settings
		others, c := folds[1-n], db.Collection("reduced")
		if o.Dimension > 0 {
			settings.Reduction = must(sotto.LearnReduction(b.ctx, allOf(others.gallery, others.probes), o))
			r.methods = append(r.methods, settings.Reduction.Method())
		}
		must(c.AddFrom(b.ctx, settings, allOf(fold.gallery, others.gallery)))
		check(c.Compact(b.ctx))
		b.mustBeIndexed(c, len(fold.gallery)+len(others.gallery))
		percent := func(query sotto.Query) (sum float64) {
			var queries []sotto.Query
			for _, probe := range fold.probes {
				query.Vector, query.K = probe.Vector, 1
				queries = append(queries, query)
			}
			for i, hits := range must(c.SearchBatch(b.ctx, queries...)) {
				if hits[0].Metadata[sotto.LabelField] == fold.probes[i].Metadata[sotto.LabelField] {
					sum += 100 / float64(len(fold.probes)+len(others.probes))
				}
			}
			return sum
		}
		r.own += percent(sotto.Query{OneStage: true, Where: sotto.Filter{"fold": n}})
		r.whole += percent(sotto.Query{OneStage: true})
		r.twoStages += percent(sotto.Query{Shortlist: reducedShortlist})
		check(c.Drop(b.ctx))
	}
	return r
}

func (b *bench) reduction() {
	if !b.has("lfw-facenet") {
		return
	}
	// Whether the second stage reads privately changes its cost, and not its result.
	client, folds := b.newClient(true), b.faceFolds()
	defer client.Close()
	b.heading("Rank-1 of %d LFW probes among %d FaceNet templates, with reductions learned from other people",
		len(folds[0].probes)+len(folds[1].probes), len(folds[0].gallery)+len(folds[1].gallery))
	b.figure("gallery", "own fold   whole  two stages")
	full, chosen := b.identifyReduced(client.DB, folds, sotto.ReductionOptions{}), map[int]rankOne{}
	b.figure("not reduced", "%v", full)
	for _, dimension := range []int{8, 16, 32, 64} {
		for _, method := range []string{"pca", "deepmds++"} {
			r := b.identifyReduced(client.DB, folds, sotto.ReductionOptions{Dimension: dimension, Method: method})
			b.figure(fmt.Sprintf("%d dimensions, %s", dimension, method), "%v", r)
		}
		r := b.identifyReduced(client.DB, folds, sotto.ReductionOptions{Dimension: dimension})
		b.figure(fmt.Sprintf("%d dimensions, automatic", dimension), "%v  chose %s", r, strings.Join(r.methods, " and "))
		chosen[dimension] = r
	}
	b.atMost("lost at 32 dimensions, own fold", full.own-chosen[32].own, 1, " points")
	b.atMost("lost at 32 dimensions, whole gallery", full.whole-chosen[32].whole, 1, " points")
	b.atMost(fmt.Sprintf("lost in two stages from 16, shortlist of %d", reducedShortlist), full.whole-chosen[16].twoStages, 0.2, " points")
}
