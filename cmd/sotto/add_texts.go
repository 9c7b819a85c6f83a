package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
)

func (j *addition) choosesEncoder() bool { return *j.spec != encode.Spec{} }

// encoder returns the collection's or, if it can still get one, that of the flags.
func (j *addition) encoder(ctx context.Context, byDefault string) (*encode.Encoder, error) {
	if sealed, err := encode.Describe(j.current.Encoder); !errors.Is(err, encode.ErrNoEncoder) {
		if err := cmp.Or(err, sealed.Admits(*j.spec)); err != nil {
			return nil, err
		}
		return j.loadEncoder(ctx, j.current.Settings)
	}
	if j.current.Dimension > 0 {
		return nil, errTakesVectors // as the write would, but only after a download and the encoding
	}
	spec := *j.spec
	spec.Name = cmp.Or(spec.Name, byDefault)
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	return encode.New(ctx, spec, j.encodeOptions())
}

// writeEncoded gives texts their vectors, after training the encoder on them if it needs that.
func (j *addition) writeEncoded(ctx context.Context, e *encode.Encoder, items corpus.Items, progress func() (int64, int64),
) (_ sotto.Added, err error) {
	if e.NeedsTraining() {
		if items, err = j.train(ctx, e, items, progress); err != nil {
			return sotto.Added{}, err
		}
	}
	j.settings.Encoder = e.Sealed()
	var fit fitTally
	added, err := j.write(ctx, corpus.Encode(ctx, fit.watch(e, items), e.Documents), progress)
	if err == nil && fit.long > 0 {
		j.say("The encoder reads %d tokens, so only the start counts of %s. Documents in files are cut into passages that fit.",
			e.MaxLength(), counted(fit.long, "text"))
	}
	if err == nil && fit.foreign > 0 {
		j.say("The encoder was trained on the collection's first texts, and knows under half of the words of %s. "+
			"To train on all, add them to a new collection.", counted(fit.foreign, "text"))
	}
	return added, err
}

// train reads all the items into memory, and returns them again.
func (j *addition) train(ctx context.Context, e *encode.Encoder, items corpus.Items, progress func() (int64, int64)) (corpus.Items, error) {
	var all []corpus.Item
	var texts []string
	stop := j.showProgress(encode.Task{Name: "Reading", InBytes: true, Done: progress})
	for item, err := range items {
		if err == nil && item.Vector != nil {
			err = fmt.Errorf("%v: the record has a vector, which an encoder that is yet to be trained cannot have made "+
				"(for a table, name its text with --text)", item.At)
		}
		if err != nil {
			stop()
			return nil, err
		}
		if all = append(all, item); item.IsText() {
			texts = append(texts, item.Document)
		}
	}
	stop()
	return replay(all, nil), e.Train(ctx, texts)
}

// A fitTally counts the texts that an encoder cannot do justice to.
type fitTally struct{ long, foreign int }

// watch also refuses what the encoder does not take.
func (t *fitTally) watch(e *encode.Encoder, items corpus.Items) corpus.Items {
	limit := e.MaxLength()
	return func(yield func(corpus.Item, error) bool) {
		for item, err := range items {
			switch {
			case err == nil && item.Vector != nil && len(item.Vector) != e.Dimension():
				err = fmt.Errorf("%v: the row reads as a vector of %d dimensions, and the encoder's have %d (for a table, name its text with --text)",
					item.At, len(item.Vector), e.Dimension())
			case err != nil || !item.IsText():
			case e.Describe().Pictures:
				err = fmt.Errorf("%v: the collection takes pictures, not text", item.At)
			case limit > 0 && len(item.Document) > limit && e.Length(item.Document) > limit:
				t.long++
			case item.Document != "" && e.Knows(item.Document) < 0.5:
				t.foreign++
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}
