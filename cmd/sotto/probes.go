package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
)

// probes are what a call asks about: a text, a picture, a vector, or the rows of a file.
type probes struct {
	*app
	*queryFile
	words, image string
	vector       []float32
}

func (a *app) probeFlags(cmd *cobra.Command) *probes {
	p, flags := &probes{app: a, queryFile: a.queryFlags(cmd)}, cmd.Flags()
	flags.Func("image", "the query, as a picture in this `FILE`", setText(&p.image))
	flags.Func("vector", "the query, as `NUMBERS` such as 1,2,3", setVector(&p.vector))
	flags.Func("queries", queriesUsage, setText(&p.path))
	return p
}

// take gets the arguments after the collection's name, and sees that there is one kind of probe.
func (p *probes) take(words []string) error {
	p.words = strings.Join(words, " ")
	given := slices.DeleteFunc([]bool{len(words) > 0, p.image != "", p.vector != nil, p.several()}, func(is bool) bool { return !is })
	if len(given) != 1 {
		return wrongCall("give one of a text, --image, --vector and --queries")
	} else if len(words) > 0 && strings.TrimSpace(p.words) == "" {
		return wrongCall("the text to search for is empty")
	}
	return nil
}

func (p *probes) several() bool { return p.path != "" }

// each calls use with batches of rows, each with an id and a vector.
func (p *probes) each(ctx context.Context, settings sotto.Settings, use func([]input.Row) error) (err error) {
	if p.several() {
		return p.eachBatch(ctx, settings, *p.queryFile, use)
	}
	row := input.Row{ID: "0", Vector: p.vector, Document: p.words}
	if row.Vector == nil {
		if row.Vector, err = p.encode(ctx, settings); err != nil {
			return err
		}
	}
	return use([]input.Row{row})
}

func (p *probes) encode(ctx context.Context, settings sotto.Settings) ([]float32, error) {
	encoder, err := p.loadEncoder(ctx, settings)
	if err != nil {
		return nil, err
	}
	if p.words != "" {
		vectors, err := encoder.Queries(ctx, p.words)
		if err != nil {
			return nil, err
		}
		return vectors[0], nil
	}
	img, err := corpus.ReadPicture(p.image)
	if err != nil {
		return nil, err
	}
	return encoder.Image(img)
}
