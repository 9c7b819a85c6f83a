package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

// A queryFile holds rows to ask a collection about: vectors, a table if the collection
// has a schema, and texts or pictures if it has an encoder.
type queryFile struct {
	path, labels string
	// A table of texts has them in one column, and may have ids and labels in others.
	text    string
	columns table.Options
	// check, if set, says what is wrong with a row.
	check func(input.Row) error
}

const queriesUsage = "a `FILE` of queries: rows as add reads them, a .txt with a text a line, or a folder of pictures"

// queryFlags adds those that say how to read a file of queries.
func (a *app) queryFlags(cmd *cobra.Command) *queryFile {
	f := new(queryFile)
	textFlag(cmd, &f.text)
	cmd.Flags().Func("id", "with --text, the `COLUMN` of the queries' ids", setText(&f.columns.ID))
	a.modelFlags(cmd)
	return f
}

// A queryReader is an open queryFile.
type queryReader struct {
	open    func() (source, error)
	close   func()
	encoder *encode.Encoder
}

func (a *app) openQueries(ctx context.Context, settings sotto.Settings, f queryFile) (r queryReader, err error) {
	schema, err := schemaOf(settings)
	if err != nil {
		return r, err
	}
	if _, err := encode.Describe(settings.Encoder); !errors.Is(err, encode.ErrNoEncoder) || f.text != "" {
		if r.encoder, err = a.loadEncoder(ctx, settings); err != nil {
			return r, err
		}
	}
	pictures := r.encoder != nil && r.encoder.Describe().Pictures
	r.close = func() {}
	switch {
	case f.text == "" && (f.columns.ID != "" || f.columns.Label != ""):
		return r, wrongCall("--id and --label go with --text")
	case f.labels != "" && (schema != nil || f.text != ""):
		return r, errLabelsForTable
	case schema != nil || f.text != "":
		tables, err := openTables(ctx, []string{f.path})
		if err != nil {
			return r, err
		}
		tables.Schema, tables.NeedLabel, tables.text, tables.options = schema, f.check != nil, f.text, f.columns
		r.open, r.close = func() (source, error) { return rowSource{tables}, nil }, func() { a.reportOddCells(tables); tables.close() }
	case pictures && corpus.Takes(f.path):
		if f.labels != "" {
			return r, errors.New("--labels goes with rows: a picture's label is its folder's name")
		}
		r.open = func() (source, error) {
			listing, err := corpus.Find(ctx, []string{f.path})
			if err != nil {
				return nil, err
			}
			files := corpus.NewSync(listing, r.encoder, nil, cacheFolder())
			files.Warn = a.reportLeftOut
			return files, nil
		}
	default:
		r.open = func() (source, error) {
			return openInput(ctx, []string{f.path}, input.Options{Labels: f.labels, Lines: r.encoder != nil && !pictures})
		}
	}
	return r, nil
}

func (r queryReader) items(ctx context.Context, rows source) corpus.Items {
	if r.encoder == nil {
		return refuseTexts(rows.Items(ctx))
	}
	return corpus.Encode(ctx, rows.Items(ctx), r.encoder.Queries)
}

// eachBatch calls use with the file's rows, each with an id and a vector. It reads to
// the end first, so that a bad row does not follow half of the results.
func (a *app) eachBatch(ctx context.Context, settings sotto.Settings, f queryFile, use func([]input.Row) error) error {
	r, err := a.openQueries(ctx, settings, f)
	if err != nil {
		return err
	}
	defer r.close()
	rows, err := r.open()
	if err != nil {
		return err
	}
	// A pipe cannot be read again, a copy on disk would expose the queries, and encoding is slow.
	_, size := rows.Progress()
	inMemory := size == 0 || f.labels != "" || r.encoder != nil
	var kept [][]input.Row
	err = f.readBatches(r.items(ctx, rows), func(batch []input.Row) error {
		if inMemory {
			kept = append(kept, batch)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !inMemory {
		if rows, err = r.open(); err != nil {
			return err
		}
		return f.readBatches(r.items(ctx, rows), use)
	}
	for _, batch := range kept {
		if err := use(batch); err != nil {
			return err
		}
	}
	return nil
}

func (f queryFile) readBatches(items corpus.Items, use func([]input.Row) error) error {
	var batch []input.Row
	number := 0
	for item, err := range items {
		if err != nil {
			return err
		}
		row := input.Row(item.Record)
		if f.check != nil {
			if err := f.check(row); err != nil {
				return fmt.Errorf("%v: %w", item.At, err)
			}
		}
		if len(batch) == batchSize {
			if err := use(batch); err != nil {
				return err
			}
			batch = nil
		}
		row.ID, row.Vector, row.Metadata = cmp.Or(row.ID, strconv.Itoa(number)), slices.Clone(row.Vector), maps.Clone(row.Metadata)
		batch = append(batch, row)
		number++
	}
	if number == 0 {
		return errors.New("the file of queries has no rows")
	}
	return use(batch)
}

func vectorsOf(rows []input.Row) [][]float32 {
	vectors := make([][]float32, len(rows))
	for i, row := range rows {
		vectors[i] = row.Vector
	}
	return vectors
}
