// Package filter evaluates Mongo-style filters on JSON metadata, for one record
// or for a whole table of them. docs/filters.md gives the language.
//
// Every value becomes a key: bytes that compare as the value does. Every
// operator then asks whether a field has a key in some set or interval.
package filter

import (
	"slices"

	"github.com/sottodb/sotto/internal/parallel"
)

// A Filter is a parsed filter. It is safe for concurrent use.
type Filter struct {
	root  node
	empty bool
}

// Empty reports whether the filter has no condition on any field.
func (f *Filter) Empty() bool { return f.empty }

// Fields returns the path of every field that the filter looks at.
func (f *Filter) Fields() []string { return appendFields(nil, f.root) }

func appendFields(paths []string, n node) []string {
	var parts []node
	switch n := n.(type) {
	case condition:
		return append(paths, n.field.path)
	case not:
		parts = []node{n.node}
	case and:
		parts = n
	case or:
		parts = n
	}
	for _, part := range parts {
		paths = appendFields(paths, part)
	}
	return paths
}

// Match reports whether a record passes the filter. Its metadata is a JSON
// object, or empty for none.
func (f *Filter) Match(metadata []byte) bool { return f.root.match(metadata) }

// Select returns the rows that [Filter.Match] would pass, as a new bitmap: bit
// row%64 of word row/64.
func (f *Filter) Select(t *Table) []uint64 { return f.root.selectRows(t) }

// A node is a part of a filter, with a plain and a fast way to evaluate it.
type node interface {
	match(metadata []byte) bool
	selectRows(t *Table) []uint64
}

type (
	and []node
	or  []node
	not struct{ node }

	// A condition holds if any of the field's keys passes the test.
	condition struct {
		field field
		test  predicate
	}
)

func (n and) match(metadata []byte) bool {
	return !slices.ContainsFunc(n, func(part node) bool { return !part.match(metadata) })
}

func (n or) match(metadata []byte) bool {
	return slices.ContainsFunc(n, func(part node) bool { return part.match(metadata) })
}

func (n not) match(metadata []byte) bool { return !n.node.match(metadata) }

func (n condition) match(metadata []byte) bool {
	found := false
	w := walker{field: n.field, emit: func(key []byte) { found = found || n.test.passes(key) }}
	w.record(metadata)
	return found
}

func (n and) selectRows(t *Table) []uint64 {
	rows := t.invert(t.noRows())
	for _, part := range n {
		for i, word := range part.selectRows(t) {
			rows[i] &= word
		}
	}
	return rows
}

func (n or) selectRows(t *Table) []uint64 {
	rows := t.noRows()
	for _, part := range n {
		for i, word := range part.selectRows(t) {
			rows[i] |= word
		}
	}
	return rows
}

func (n not) selectRows(t *Table) []uint64 { return t.invert(n.node.selectRows(t)) }

func (n condition) selectRows(t *Table) []uint64 {
	rows, pages := t.noRows(), t.column(n.field)
	parallel.Each(len(pages), func(i int) { pages[i].selectRows(n.test, rows[i*pageRows/64:]) })
	return rows
}
