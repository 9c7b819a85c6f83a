package demo

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
)

//go:embed notes.txt
var notes string

const (
	question   = "side effects of statins"
	filterWard = "cardiology"
	// So few dimensions force the encoder to group the words that go together.
	dimension = 16
)

// encodeNotes trains an encoder on the notes, and gives them and the question their vectors.
func (d *demo) encodeNotes(ctx context.Context) (err error) {
	var texts []string
	for line := range strings.Lines(notes) {
		if ward, text, isNote := strings.Cut(strings.TrimSpace(line), "\t"); isNote {
			texts = append(texts, text)
			d.records = append(d.records, sotto.Record{ID: fmt.Sprintf("patient-%02d", len(texts)), Metadata: map[string]any{"ward": ward}, Document: text})
		}
	}
	if d.encoder, err = encode.New(ctx, encode.Spec{Name: encode.Autoencoder, Width: dimension}, nil); err != nil {
		return err
	}
	if err := d.encoder.Train(ctx, texts); err != nil {
		return err
	}
	vectors, err := d.encoder.Documents(ctx, texts...)
	if err != nil {
		return err
	}
	for i := range d.records {
		d.records[i].Vector = vectors[i]
	}
	if vectors, err = d.encoder.Queries(ctx, question); err != nil {
		return err
	}
	d.query = vectors[0]
	d.out.line("Trained an autoencoder of %d dimensions on %d notes, on the client and with no download.", len(d.query), len(texts))
	return nil
}
