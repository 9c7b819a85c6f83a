package learn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

// A sample is the training rows, with their classes numbered.
type sample struct {
	columns []column
	dim     int
	rows    []table.Values
	classes []string
	classOf []uint16 // by row
	sizes   []int    // by class
}

type column struct {
	table.Column
	first int // the place of its first feature
}

func newSample(schema *table.Schema, rows []table.Values) (*sample, error) {
	s := &sample{rows: rows, classOf: make([]uint16, len(rows))}
	for _, c := range schema.Columns {
		s.columns = append(s.columns, column{c, s.dim})
		s.dim += max(1, len(c.Categories))
	}
	sizes := map[string]int{}
	for i, row := range rows {
		if row.Label == "" {
			return nil, fmt.Errorf("row %d has no label", i)
		}
		sizes[row.Label]++
	}
	s.classes = slices.Sorted(maps.Keys(sizes))
	if err := checkClasses(schema.Label, s.classes); err != nil {
		return nil, err
	}
	for _, class := range s.classes {
		s.sizes = append(s.sizes, sizes[class])
	}
	for i, row := range rows {
		class, _ := slices.BinarySearch(s.classes, row.Label)
		s.classOf[i] = uint16(class)
	}
	return s, nil
}

func checkClasses(label string, classes []string) error {
	if len(classes) == 1 {
		return fmt.Errorf("every row has the label %.40q in column %.80q, and a classifier needs two classes or more", classes[0], label)
	}
	if len(classes) <= model.MaxClasses {
		return nil
	}
	hint := "it looks like a measurement, so group its values into ranges"
	if slices.ContainsFunc(classes, isWord) {
		hint = "check that it is the label, or merge the rare classes"
	}
	return fmt.Errorf("column %.80q has %d different values, and the limit is %d classes: %s", label, len(classes), model.MaxClasses, hint)
}

func isWord(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err != nil
}

// moments describe some numbers. Equal numbers have a variance of exactly 0.
type moments struct{ count, mean, squares float64 }

func (m *moments) add(x float64) {
	m.count++
	before := x - m.mean
	m.mean += before / m.count
	m.squares += before * (x - m.mean)
}

func (m *moments) variance() float64 { return m.squares / m.count }

// measure describes the feature of a numeric column, in all rows and in each class.
func (s *sample) measure(column int) (all moments, byClass []moments) {
	byClass = make([]moments, len(s.classes))
	for i := range s.rows {
		x := s.columns[column].Numeric.Scaled(s.rows[i].Cells[column])
		all.add(x)
		byClass[s.classOf[i]].add(x)
	}
	return all, byClass
}

func matrix(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}
