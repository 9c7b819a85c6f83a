package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
)

// A reducing is the flags that ask for a reduced index.
type reducing struct {
	*app
	sotto.ReductionOptions
	// from and labels are the files to learn from, in place of the collection's own records.
	from, labels string
	// undo is set by --reduce none.
	undo bool
}

func (a *app) reduceFlags(cmd *cobra.Command) *reducing {
	r, flags := &reducing{app: a}, cmd.Flags()
	flags.Func("reduce", "index the vectors in `N` learned dimensions, and search in two stages; or none", func(text string) error {
		if r.undo = text == "none"; r.undo {
			return nil
		}
		return setPositive(&r.Dimension)(text)
	})
	flags.Func("reduce-from", "learn the reduction from this `FILE` of vectors", setText(&r.from))
	flags.Func("reduce-labels", "a `FILE` with the label of each of those, one a line", setText(&r.labels))
	flags.Func("reduce-by", "the reduction's `METHOD`: pca or deepmds++ (default: whichever does better)", func(text string) error {
		if r.Method = text; text != "pca" && text != "deepmds++" {
			return fmt.Errorf("%q is neither pca nor deepmds++", text)
		}
		return nil
	})
	return r
}

func (r *reducing) check() error {
	if r.Dimension == 0 && r.from+r.Method != "" || r.labels != "" && r.from == "" {
		return wrongCall("--reduce-from and --reduce-by need --reduce N, and --reduce-labels needs --reduce-from")
	}
	return nil
}

// learn uses own unless a file was named.
func (r *reducing) learn(ctx context.Context, metric sotto.Metric, own iter.Seq2[sotto.Record, error]) (*sotto.Reduction, error) {
	if r.from != "" {
		rows, err := openInput(ctx, []string{r.from}, input.Options{Labels: r.labels})
		if err != nil {
			return nil, err
		}
		own = recordsOf(refuseTexts(rows.Items(ctx)))
	}
	var done, total atomic.Int64
	r.Metric, r.Progress = metric, func(d, t int) { total.Store(int64(t)); done.Store(int64(d)) }
	stop := r.showProgress(encode.Task{Name: "Learning the reduction", Done: func() (int64, int64) { return done.Load(), total.Load() }})
	reduction, err := sotto.LearnReduction(ctx, own, r.ReductionOptions)
	if stop(); err != nil {
		return nil, fmt.Errorf("--reduce: %w", err)
	}
	r.say("Learned a reduction from %d dimensions to %s.", reduction.From(), reductionText(reduction))
	return reduction, nil
}

func reductionText(r *sotto.Reduction) string { return fmt.Sprintf("%d, by %s", r.To(), r.Method()) }

func recordsOf(items corpus.Items) iter.Seq2[sotto.Record, error] {
	return func(yield func(sotto.Record, error) bool) {
		for item, err := range items {
			if !item.Delete && !yield(item.Record, err) {
				return
			}
		}
	}
}

// reduce gives the add's settings the reduction that its flags ask for. It learns from the
// first items, and returns all of them again.
func (j *addition) reduce(ctx context.Context, items corpus.Items) (_ corpus.Items, stop func(), err error) {
	stop = func() {}
	switch had, wanted := j.current.Reduction, j.reduction; {
	case wanted.Dimension == 0 && (!wanted.undo || had == nil), had != nil && had.To() == wanted.Dimension:
		return items, stop, nil
	case j.current.Dimension > 0:
		return nil, stop, hinted{errors.New("the collection has another reduction, or none"), "`sotto compact --reduce` changes it"}
	}
	next, stop := iter.Pull2(items)
	var first []corpus.Item
	for j.reduction.from == "" && len(first) < sotto.ReductionSample {
		item, err, more := next()
		if err != nil {
			return nil, stop, err
		} else if !more {
			break
		}
		item.Vector = slices.Clone(item.Vector)
		first = append(first, item)
	}
	j.settings.Reduction, err = j.reduction.learn(ctx, j.settings.Metric, recordsOf(replay(first, nil)))
	return replay(first, next), stop, err
}
