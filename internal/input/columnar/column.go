package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A Column is a field of the file, or a part of one.
type Column struct {
	Name string
	// Binary keeps bytes that are not UTF-8 as they are, and not in base64.
	Binary bool

	node    *parquet.Column
	logical format.LogicalTypeValue
	parts   []*Column
	leaves  []*leaf // all that are under it; never empty
}

// newColumn consumes the schema's elements for node and all that is under it.
func (f *File) newColumn(node *parquet.Column, schema *[]format.SchemaElement) *Column {
	// The element has float16, which parquet-go drops. The node has the types of older writers.
	c := &Column{Name: node.Name(), node: node, logical: (*schema)[0].LogicalType.Value}
	*schema = (*schema)[1:]
	if logical := node.Type().LogicalType(); c.logical == nil && logical != nil {
		c.logical = logical.Value
	}
	if node.Leaf() {
		c.leaves = []*leaf{{
			file: f, typ: node.Type(), index: node.Index(), groups: f.groups,
			maxRep: byte(node.MaxRepetitionLevel()), maxDef: byte(node.MaxDefinitionLevel()),
		}}
	}
	for _, child := range node.Columns() {
		part := f.newColumn(child, schema)
		c.parts, c.leaves = append(c.parts, part), append(c.leaves, part.leaves...)
	}
	if len(c.leaves) == 0 {
		panic("a group has no columns") // Open reports it
	}
	return c
}

// item returns the innermost column of a plain list, or nil.
func (c *Column) item() *Column {
	_, isList := c.logical.(*format.ListType)
	if len(c.leaves) != 1 || c.leaves[0].maxRep != 1 || !isList && !c.node.Leaf() {
		return nil
	}
	for !c.node.Leaf() {
		c = c.parts[0]
	}
	return c
}

// ListOf returns how a list of numbers stores them: NumPy's code for the type,
// such as "f4", or "decimal". For any other column it returns "".
func (c *Column) ListOf() string {
	if item := c.item(); item != nil {
		return item.numberType()
	}
	return ""
}

// AppendList appends this row's list in little-endian binary. It stops with an
// error past limit values. The column's ListOf must be one of NumPy's codes.
func (c *Column) AppendList(dst []byte, limit int) ([]byte, error) {
	l := c.leaves[0]
	if err := l.need(); err != nil {
		return nil, err
	}
	for count := 0; ; {
		start := l.entry
		n := 1 + bytes.IndexByte(l.rep[start+1:], 0)
		if n == 0 {
			n = len(l.rep) - start
		}
		if def := l.def[start:][:n]; bytes.Count(def, []byte{l.maxDef}) != n {
			i := slices.IndexFunc(def, func(level byte) bool { return level != l.maxDef })
			return nil, c.whyAbsent(count+i, def[i])
		}
		if count += n; count > limit {
			return nil, fmt.Errorf("the vector has more than %d values", limit)
		}
		dst, l.entry = l.appendValues(dst, n), start+n
		// A row may go on in the next page.
		if more, err := l.more(); !more || l.rep[l.entry] == 0 {
			return dst, err
		}
	}
}

func (c *Column) whyAbsent(index int, level byte) error {
	switch {
	case c.node.Optional() && level == 0:
		return errors.New("the vector is null")
	case c.item().node.Optional() && level == c.leaves[0].maxDef-1:
		return fmt.Errorf("vector[%d] is null, not a number", index)
	}
	return errors.New("the vector is empty")
}

// Value returns this row's value as encoding/json would decode it, with numbers
// as json.Number. NaN is nil, and times are in the form of RFC 3339.
func (c *Column) Value() (any, error) {
	first := c.leaves[0]
	if err := first.need(); err != nil {
		return nil, err
	}
	present := int(first.def[first.entry]) >= c.node.MaxDefinitionLevel()
	if !c.node.Repeated() {
		if present {
			return c.element()
		}
		return nil, c.skip()
	}
	list := []any{}
	if !present {
		return list, c.skip()
	}
	for {
		if first.file.values--; first.file.values < 0 {
			return nil, fmt.Errorf("the row's lists hold more than %d values", maxRowValues)
		}
		value, err := c.element()
		if err != nil {
			return nil, err
		}
		list = append(list, value)
		if more, err := first.more(); !more || int(first.rep[first.entry]) < c.node.MaxRepetitionLevel() {
			return list, err
		}
	}
}

// skip passes the one entry that a null or an empty list leaves in each leaf.
func (c *Column) skip() error {
	for _, l := range c.leaves {
		if err := l.need(); err != nil {
			return err
		}
		l.entry++
	}
	return nil
}

func (c *Column) element() (any, error) {
	if c.node.Leaf() {
		l := c.leaves[0]
		if l.def[l.entry] != l.maxDef {
			return nil, errDamaged
		}
		l.entry++
		raw := l.take()
		if l.maxRep > 0 { // one long string of a dictionary could fill a list
			l.file.values -= len(raw) / bytesPerValue
		}
		return c.scalar(raw)
	}
	fields := make(map[string]any, len(c.parts))
	for _, part := range c.parts {
		value, err := part.Value()
		if err != nil {
			return nil, err
		}
		fields[part.Name] = value
	}
	return c.unwrap(fields), nil
}

// bytesPerValue is how much text counts as one more value towards maxRowValues.
const bytesPerValue = 128

// unwrap removes the groups by which Parquet spells a list or a map.
func (c *Column) unwrap(fields map[string]any) any {
	inner := c.parts[0]
	entries, _ := fields[inner.Name].([]any)
	field := func(entry any, i int) any {
		fields, _ := entry.(map[string]any)
		return fields[inner.parts[i].Name]
	}
	switch c.logical.(type) {
	case *format.ListType:
		if len(inner.parts) == 1 {
			for i, entry := range entries {
				entries[i] = field(entry, 0)
			}
		}
		return entries
	case *format.MapType:
		if len(inner.parts) == 2 {
			clear(fields)
			for _, entry := range entries {
				fields[fmt.Sprint(field(entry, 0))] = field(entry, 1)
			}
		}
	}
	return fields
}
