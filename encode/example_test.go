package encode_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	db := must(sotto.Open(filepath.Join(folder, "store"), must(sotto.NewKey()), &sotto.Options{StateDir: folder}))
	defer db.Close()
	notes := db.Collection("notes")

	// encode.MiniLM needs no training, and downloads its model on first use.
	texts := []string{"Statins can make muscles ache.", "The lease ends in March.", "Rent is due monthly."}
	encoder := must(encode.New(ctx, encode.Spec{Name: encode.LSI}, nil))
	must(0, encoder.Train(ctx, texts))
	must(0, notes.Create(ctx, sotto.Settings{Encoder: encoder.Sealed()}))
	for i, vector := range must(encoder.Documents(ctx, texts...)) {
		must(notes.Add(ctx, sotto.Record{Vector: vector, Document: texts[i]}))
	}

	// Any later client gets the same encoder from the collection.
	encoder = must(encode.Load(ctx, must(notes.Settings(ctx)).Encoder, nil))
	query := must(encoder.Queries(ctx, "when does the lease end?"))[0]
	hits := must(notes.Search(ctx, sotto.Query{Vector: query, K: 1, Documents: true}))
	fmt.Println(hits[0].Document)
	// Output: The lease ends in March.
}
