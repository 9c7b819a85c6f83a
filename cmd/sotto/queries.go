package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
)

// A queryFile is a file of rows to ask a collection about: vectors, or a table
// if the collection has a schema.
type queryFile struct {
	path, labels string
	// check, if set, says what is wrong with a row.
	check func(input.Row) error
}

// eachBatch calls use with the file's rows, each with an id. It reads to the
// end first, so that a bad row does not follow half of the results.
func (a *app) eachBatch(ctx context.Context, settings sotto.Settings, f queryFile, use func([]input.Row) error) error {
	open := func() (source, error) { return openInput(ctx, []string{f.path}, input.Options{Labels: f.labels}) }
	schema, err := schemaOf(settings)
	if err != nil {
		return err
	}
	if schema != nil {
		if f.labels != "" {
			return errLabelsForTable
		}
		tables, err := openTables(ctx, []string{f.path})
		if err != nil {
			return err
		}
		defer tables.close()
		defer a.reportOddCells(tables)
		tables.Schema, tables.NeedLabel = schema, f.check != nil
		open = func() (source, error) { return tables, nil }
	}

	rows, err := open()
	if err != nil {
		return err
	}
	// A pipe cannot be read again, and a copy on disk would expose the queries.
	_, size := rows.Progress()
	inMemory := size == 0 || f.labels != ""
	var kept [][]input.Row
	err = f.readBatches(ctx, rows, func(batch []input.Row) error {
		if inMemory {
			kept = append(kept, batch)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !inMemory {
		if rows, err = open(); err != nil {
			return err
		}
		return f.readBatches(ctx, rows, use)
	}
	for _, batch := range kept {
		if err := use(batch); err != nil {
			return err
		}
	}
	return nil
}

func (f queryFile) readBatches(ctx context.Context, rows source, use func([]input.Row) error) error {
	var batch []input.Row
	number := 0
	for row, err := range rows.Rows() {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if f.check != nil {
			if err := f.check(row); err != nil {
				return fmt.Errorf("%v: %w", rows.Position(), err)
			}
		}
		if len(batch) == batchSize {
			if err := use(batch); err != nil {
				return err
			}
			batch = nil
		}
		batch = append(batch, input.Row{
			ID: cmp.Or(row.ID, strconv.Itoa(number)), Vector: slices.Clone(row.Vector), Metadata: maps.Clone(row.Metadata),
		})
		number++
	}
	if number == 0 {
		return errors.New("the file of queries has no rows")
	}
	return use(batch)
}
