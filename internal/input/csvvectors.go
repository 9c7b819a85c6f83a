package input

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const tableHint = "to add a table, name its label with --label or its text with --text"

// A csvVectors reads each row of a sheet as a record.
type csvVectors struct {
	*sheet
	fields
	list        int    // the column that holds whole vectors, or -1
	coordinates []bool // by column
	vector      []float32
}

func readCSV(src *source) (decoder, error) {
	s, err := openSheet(src)
	if err != nil {
		return nil, err
	}
	hasHeader, err := hasHeader(s.sample)
	if err != nil {
		src.at.Unit = ""
		return nil, err
	}
	names, rows := make([]string, len(s.row)), s.sample
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	if hasHeader {
		if names, err = s.header(); err != nil {
			return nil, err
		}
		rows = rows[1:]
	}
	c := &csvVectors{sheet: s, fields: findFields(names), list: -1}
	if len(rows) > 0 {
		c.list = slices.IndexFunc(rows[0], func(cell string) bool {
			_, err := ParseVector(cell)
			return strings.HasPrefix(cell, "[") && err == nil
		})
	}
	if named := slices.IndexFunc(names, isVectorName); named >= 0 && c.list >= 0 {
		c.list = named
	}
	if c.id < 0 && c.list != 0 && firstColumnIsID(names[0], rows, c.list < 0) {
		c.id = 0
	}
	for i, name := range names {
		isField := i == c.id || i == c.document || i == c.metadata || Fold(name) == "label" || IsIdentifierName(name)
		c.coordinates = append(c.coordinates, c.list < 0 && !isField)
	}
	return c.decode, nil
}

// hasHeader judges the first row. One that mixes words and numbers is data with a
// bad cell, unless it starts with the name of an id or an index.
func hasHeader(rows [][]string) (bool, error) {
	first := rows[0]
	numbers := slices.DeleteFunc(slices.Clone(first), func(cell string) bool { return !isNumber(cell) })
	hasFractions := slices.ContainsFunc(rows[1:], func(row []string) bool { return slices.ContainsFunc(row, isFraction) })
	switch {
	case len(numbers) == 0:
		return !slices.ContainsFunc(first, func(cell string) bool { return strings.HasPrefix(cell, "[") }), nil
	case first[0] == "":
		return len(rows) == 1 || isFilled(rows[1][0]) && !isFraction(rows[1][0]), nil
	case findName(first, "id", "_id", "index", "label", "unnamed: 0") >= 0:
		return true, nil
	case !countsFrom(0, numbers):
		return false, nil
	case len(numbers) >= 3 && hasFractions: // pandas numbers the columns that have no name
		return true, nil
	case len(numbers) < 3 && !hasFractions:
		return false, nil
	}
	return false, fmt.Errorf("the first row, %.40q, could be a header or a vector: give the columns names such as x0, x1", strings.Join(first, ","))
}

func isFraction(cell string) bool { return isNumber(cell) && strings.ContainsAny(cell, ".,") }

func countsFrom(start int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

// firstColumnIsID accepts an index that does more than count the rows and, beside
// coordinates, distinct words. Counting ids would make one file overwrite another.
func firstColumnIsID(name string, rows [][]string, besideCoordinates bool) bool {
	var cells []string
	for _, row := range rows {
		cells = append(cells, strings.TrimSuffix(row[0], ".0"))
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(cells)))) == len(cells) && !slices.Contains(cells, "")
	if isIndexName(name) {
		return distinct && !countsFrom(0, cells) && !countsFrom(1, cells)
	}
	return distinct && besideCoordinates && 2*count(cells, isNumber) < len(cells) && findName([]string{name}, "label", "document", "text") < 0
}

func (c *csvVectors) decode() (row Row, err error) {
	cells, err := c.next()
	if err != nil {
		return row, err
	}
	row.Vector = c.vector[:0]
	for i, cell := range cells {
		switch {
		case c.coordinates[i]:
			var x float32
			x, err = c.coordinate(i, cell)
			row.Vector = append(row.Vector, x)
		case i == c.list:
			row.Vector, err = ParseVector(cell)
		case i > 0 && cell != "" && c.names[i] == "":
			err = fmt.Errorf("%.40q is in a column that has no name: give it one", cell)
		case cell != "" || i == c.id:
			err = c.set(&row, i, strings.Clone(cell)) // or a kept id would keep its whole line
		}
		if err != nil {
			return row, inColumn(c.names[i], err)
		}
	}
	c.vector = row.Vector
	return row, nil
}

func (c *csvVectors) coordinate(column int, cell string) (float32, error) {
	plain, err := c.Plain(column, cell)
	if errors.Is(err, ErrNotNumber) {
		return 0, fmt.Errorf(`%w: correct it, or name a column of text "id", "label" or "document"; %s`, err, tableHint)
	}
	if err != nil {
		return 0, err
	}
	x, err := strconv.ParseFloat(plain, 32)
	if err != nil {
		return 0, fmt.Errorf("the cell is %s", tooLarge(cell))
	}
	return float32(x), nil
}
