package filter

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line can still choose another

func checkSelect(t interface{ Errorf(string, ...any) }, f *Filter, records []string) {
	want := make([]uint64, (len(records)+63)/64)
	for row, record := range records {
		want[row/64] |= uint64(verdict(f.Match([]byte(record)))) << (row % 64)
	}
	if got := f.Select(tableOf(records...)); !slices.Equal(got, want) {
		t.Errorf("Select gives %x, Match %x", got[:min(len(got), 4)], want[:min(len(want), 4)])
	}
}

var numbers = rapid.StringMatching(`-?(0|[19][019]{0,2}|900719925474099[23])(\.[019]{1,3})?([eE][-+]?(0|1|2|6[0-5]|400))?`)

func TestNumberKeysSortExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(numbers, 20, 20).Draw(t, "numbers")
		for _, a := range texts {
			for _, b := range texts {
				x, _ := new(big.Rat).SetString(a)
				y, _ := new(big.Rat).SetString(b)
				if got := bytes.Compare(appendKey(nil, a), appendKey(nil, b)); got != x.Cmp(y) {
					t.Fatalf("%s against %s gives %d", a, b, got)
				}
			}
		}
	})
}

// A generator draws records and filters from so few values that they often meet.
type generator struct {
	*rapid.T
	ordered []any // numbers and strings
}

func pick[T any](g generator, from ...T) T { return rapid.SampledFrom(from).Draw(g.T, "") }

func list(g generator, least int, draw func() any) []any {
	values := make([]any, least+pick(g, 0, 1, 2))
	for i := range values {
		values[i] = draw()
	}
	return values
}

func (g generator) value(depth int) any {
	switch kind := pick(g, "ordered", "ordered", "constant", "array", "object"); {
	case kind == "constant":
		return pick[any](g, nil, true, false)
	case kind == "array" && depth > 0:
		return list(g, 0, func() any { return g.value(depth - 1) })
	case kind == "object" && depth > 0:
		return g.object(depth - 1)
	}
	return pick(g, g.ordered...)
}

func (g generator) object(depth int) map[string]any {
	object := map[string]any{}
	for range pick(g, 2, 3, 0) {
		object[pick(g, "a", "b", "a.b")] = g.value(depth)
	}
	return object
}

func (g generator) filter(depth int) any {
	operator := pick(g, "$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$exists", "$array", "$and", "$or", "$not")
	var operand any
	switch operator {
	case "$and", "$or", "$not":
		if depth == 0 {
			return map[string]any{}
		}
		if operator == "$not" {
			return map[string]any{operator: g.filter(depth - 1)}
		}
		return map[string]any{operator: list(g, 1, func() any { return g.filter(depth - 1) })}
	case "$eq", "$ne":
		operand = g.value(1)
	case "$in", "$nin":
		operand = list(g, 0, func() any { return g.value(1) })
	case "$exists", "$array":
		operand = pick(g, true, false)
	default:
		operand = pick(g, g.ordered...)
	}
	return map[string]any{pick(g, "a", "b", "a.b", "a.0", "b.a.b"): map[string]any{operator: operand}}
}

func TestSelectAgreesWithMatch(t *testing.T) {
	texts := rapid.StringMatching(`(https://|https://example\.org/)?[ab\x00é]{0,2}`)
	encode := func(v any) string { text, _ := json.Marshal(v); return string(text) }
	rapid.Check(t, func(t *rapid.T) {
		g := generator{T: t}
		for range 4 {
			g.ordered = append(g.ordered, json.Number(numbers.Draw(t, "")), texts.Draw(t, ""))
		}
		records := make([]string, pick(g, 3, 0, 1, 2, 8, 63, 64, 65, 130))
		for i := range records {
			records[i] = encode(g.object(2))
		}
		for range 20 {
			checkSelect(t, mustParse(t, encode(g.filter(2))), records)
		}
	})
}

func sampleRecords(n int) []string {
	records := make([]string, n)
	for i := range records {
		x := i * 7919 % n
		records[i] = fmt.Sprintf(`{"kind":"category-%d","n":%d.5,"tags":["t%d","u%d"],"url":"https://example.org/%d","user":%d}`,
			x%5, x, x%7, x%11, x, x%20_000)
	}
	return records
}

func sampleFilters() map[string]string {
	in := func(path, format string) string {
		values := make([]string, 10_000)
		for i := range values {
			values[i] = fmt.Sprintf(format, 2*i)
		}
		return fmt.Sprintf(`{%q:{"$in":[%s]}}`, path, strings.Join(values, ","))
	}
	return map[string]string{
		"clauses":      `{"kind":{"$ne":"category-1"},"n":{"$gte":1000,"$lt":500000},"tags":"t3"}`,
		"string range": `{"url":{"$gt":"https://example.org/3","$lte":"https://example.org/7"}}`,
		"in unique":    in("url", `"https://example.org/%d"`),
		"in repeated":  in("user", "%d"),
	}
}

func TestSelectAcrossPages(t *testing.T) {
	records := sampleRecords(pageRows + 100)
	for _, text := range sampleFilters() {
		checkSelect(t, mustParse(t, text), records)
	}
}

func TestColumnsAreSharedAndBounded(t *testing.T) {
	var reads atomic.Int64
	table := NewTable(1, func(int) []byte { reads.Add(1); return nil })
	use := func(name int) { mustParse(t, fmt.Sprintf(`{"f%d":1}`, name)).Select(table) }
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { use(0) })
	}
	wg.Wait()
	for name := 1; name <= 2*maxColumns; name++ {
		use(name)
		use(0)
	}
	if got := reads.Load(); got != 1+2*maxColumns || len(table.columns) != maxColumns {
		t.Errorf("%d extractions, %d columns kept", got, len(table.columns))
	}
}

func BenchmarkSelect(b *testing.B) {
	var records [][]byte
	for _, record := range sampleRecords(1_000_000) {
		records = append(records, []byte(record))
	}
	newTable := func() *Table { return NewTable(len(records), func(row int) []byte { return records[row] }) }
	for name, text := range sampleFilters() {
		f, table := mustParse(b, text), newTable()
		b.Run(name+"/cold", func(b *testing.B) {
			for b.Loop() {
				f.Select(newTable())
			}
		})
		b.Run(name+"/warm", func(b *testing.B) {
			f.Select(table)
			for b.Loop() {
				f.Select(table)
			}
		})
	}
}
