package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

// A source is the rows of some files, as the vectors of one collection.
type source interface {
	Rows() iter.Seq2[input.Row, error]
	Position() input.Position
	Progress() (read, total int64)
}

// An encoding is what the command seals with a collection, as its Encoder.
type encoding struct {
	Table *table.Schema `json:"table"`
}

// schemaOf returns nil for a collection that takes vectors.
func schemaOf(settings sotto.Settings) (*table.Schema, error) {
	var e encoding
	if len(settings.Encoder) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(settings.Encoder, &e); err != nil {
		return nil, fmt.Errorf("the collection has an encoder that this command cannot read: %w", err)
	}
	return e.Table, nil
}

// openInput opens files of vectors.
func openInput(ctx context.Context, paths []string, options input.Options) (*input.Reader, error) {
	options.Stdin = standardInput(ctx)
	return input.Open(paths, options)
}

// A tableSource encodes tables, one after another.
type tableSource struct {
	table.Encoder
	tables  []*input.Table
	current *input.Table
}

func openTables(ctx context.Context, paths []string) (*tableSource, error) {
	s := new(tableSource)
	for _, path := range paths {
		t, err := input.OpenTable(path, standardInput(ctx))
		if err != nil {
			s.close()
			return nil, err
		}
		s.tables = append(s.tables, t)
	}
	return s, nil
}

func (s *tableSource) close() {
	for _, t := range s.tables {
		t.Close()
	}
}

// Rows may be ranged over again, and counts afresh.
func (s *tableSource) Rows() iter.Seq2[input.Row, error] {
	return func(yield func(input.Row, error) bool) {
		s.Unseen, s.Clamped = table.Tally{}, table.Tally{}
		for _, s.current = range s.tables {
			for row, err := range s.Encoder.Rows(s.current) {
				if !yield(row, err) {
					return
				}
			}
		}
	}
}

func (s *tableSource) Position() input.Position { return s.current.Position() }

func (s *tableSource) Progress() (read, total int64) {
	for _, t := range s.tables {
		r, size := t.Progress()
		read, total = read+r, total+size
	}
	return read, total
}

// reportOddCells tells of the cells that the schema could not take as they were.
func (c *console) reportOddCells(s *tableSource) {
	if n := int(s.Unseen.Count); n > 0 {
		c.say("A category that training did not have was taken for none of the known ones, in %s. The first is %s.",
			counted(n, "cell"), s.Unseen.First)
	}
	if n := int(s.Clamped.Count); n > 0 {
		c.say("A value far outside the training range was limited to %d deviations beyond it, in %s. The first is %s.",
			table.ClampDeviations, counted(n, "cell"), s.Clamped.First)
	}
}

var errLabelsForTable = errors.New("--ids and --labels go with vectors: a table has its ids and labels in columns")

// standardInput gives up a blocked read when its context ends.
func standardInput(ctx context.Context) io.Reader { return &interruptible{ctx: ctx, source: os.Stdin} }

type interruptible struct {
	ctx    context.Context
	source io.Reader
	relay  *io.PipeReader // made by the first read, so that an unused source is left alone
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.relay == nil {
		var w *io.PipeWriter
		r.relay, w = io.Pipe()
		context.AfterFunc(r.ctx, func() { w.CloseWithError(context.Cause(r.ctx)) })
		go func() {
			_, err := io.Copy(w, r.source)
			w.CloseWithError(err)
		}()
	}
	return r.relay.Read(p)
}
