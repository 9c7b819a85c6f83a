package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

// A source is the records of some files.
type source interface {
	Items(context.Context) corpus.Items
	Progress() (read, total int64)
}

// A rowReader is a reader of the package input.
type rowReader interface {
	Rows() iter.Seq2[input.Row, error]
	Position() input.Position
	Progress() (read, total int64)
}

type rowSource struct{ rowReader }

func (s rowSource) Items(ctx context.Context) corpus.Items {
	return func(yield func(corpus.Item, error) bool) {
		for row, err := range s.Rows() {
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				yield(corpus.Item{}, err)
				return
			}
			if !yield(corpus.Item{Record: sotto.Record(row), At: s.Position()}, nil) {
				return
			}
		}
	}
}

// replay yields some items that were read ahead, and then what next, if there is one, still has.
func replay(first []corpus.Item, next func() (corpus.Item, error, bool)) corpus.Items {
	return func(yield func(corpus.Item, error) bool) {
		for _, item := range first {
			if !yield(item, nil) {
				return
			}
		}
		for next != nil {
			if item, err, more := next(); !more || !yield(item, err) {
				return
			}
		}
	}
}

// An encoding is what a collection of tables has as its Encoder.
type encoding struct {
	Table *table.Schema `json:"table"`
}

// schemaOf returns nil for a collection that takes no tables.
func schemaOf(settings sotto.Settings) (*table.Schema, error) {
	var e encoding
	if len(settings.Encoder) == 0 {
		return nil, nil
	}
	// Trained weights may follow the first value.
	if err := json.NewDecoder(bytes.NewReader(settings.Encoder)).Decode(&e); err != nil {
		return nil, fmt.Errorf("the collection has an encoder that this command cannot read: %w", err)
	}
	return e.Table, nil
}

// openInput opens files of records.
func openInput(ctx context.Context, paths []string, options input.Options) (source, error) {
	options.Stdin = standardInput(ctx)
	reader, err := input.Open(paths, options)
	return rowSource{reader}, err
}

// A tableSource reads tables, one after another: through a schema or, if a column is
// named, as its texts.
type tableSource struct {
	table.Encoder
	text    string
	options table.Options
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
			rows := s.Encoder.Rows(s.current)
			if s.text != "" {
				rows = table.Texts(s.current, s.text, s.options)
			}
			for row, err := range rows {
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
