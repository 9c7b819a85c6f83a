package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/sottodb/sotto/internal/input"
)

// eachBatch calls use with the rows of a file of queries, each with an id. It reads
// to the end first, so that a bad row does not follow half of the results.
func eachBatch(ctx context.Context, path string, use func([]input.Row) error) error {
	reader, err := openInput(ctx, []string{path}, input.Options{})
	if err != nil {
		return err
	}
	// A pipe cannot be read again, and a copy on disk would expose the queries.
	_, size := reader.Progress()
	inMemory := size == 0
	var kept [][]input.Row
	err = readBatches(ctx, reader, func(batch []input.Row) error {
		if inMemory {
			kept = append(kept, batch)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !inMemory {
		if reader, err = input.Open([]string{path}, input.Options{}); err != nil {
			return err
		}
		return readBatches(ctx, reader, use)
	}
	for _, batch := range kept {
		if err := use(batch); err != nil {
			return err
		}
	}
	return nil
}

func readBatches(ctx context.Context, reader *input.Reader, use func([]input.Row) error) error {
	var batch []input.Row
	number := 0
	for row, err := range reader.Rows() {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if len(batch) == batchSize {
			if err := use(batch); err != nil {
				return err
			}
			batch = nil
		}
		batch = append(batch, input.Row{ID: cmp.Or(row.ID, strconv.Itoa(number)), Vector: slices.Clone(row.Vector)})
		number++
	}
	if number == 0 {
		return errors.New("the file of queries has no rows")
	}
	return use(batch)
}
