package input

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/input/columnar"
)

func openParquet(src *source) (file *columnar.File, names []string, err error) {
	data, err := src.rest(0)
	if err != nil {
		return nil, nil, err
	}
	if file, err = columnar.Open(data); err != nil {
		return nil, nil, err
	}
	for _, c := range file.Columns {
		names = append(names, c.Name)
	}
	return file, names, nil
}

func readParquet(src *source) (decoder, error) {
	file, names, err := openParquet(src)
	if err != nil {
		return nil, err
	}
	vectors, err := chooseColumn(file.Columns, names)
	if err != nil {
		return nil, err
	}
	fields, readVector := findFields(names), vectorReader(vectors)
	if fields.id < 0 && findName(names, "__index_level_1__") < 0 {
		fields.id = findName(names, "__index_level_0__") // pandas stores no index that only counts
	}
	if fields.document >= 0 {
		file.Columns[fields.document].Binary = true
	}
	return func() (row Row, err error) {
		src.nextRow()
		if err := file.Next(); err != nil {
			return row, err
		}
		for i, c := range file.Columns {
			var value any
			if c == vectors {
				row.Vector, err = readVector()
			} else if value, err = c.Value(); err == nil {
				err = fields.set(&row, i, value)
			}
			if err != nil {
				return row, inColumn(c.Name, err)
			}
		}
		return row, nil
	}, nil
}

// chooseColumn returns the only list of numbers, or else the only one whose name says so.
func chooseColumn(columns []*columnar.Column, names []string) (*columnar.Column, error) {
	lists := slices.DeleteFunc(slices.Clone(columns), func(c *columnar.Column) bool { return c.ListOf() == "" })
	if len(lists) == 0 {
		return nil, fmt.Errorf("none of the columns %s holds lists of numbers: %s", ListNames(names), tableHint)
	}
	if len(lists) > 1 {
		lists = slices.DeleteFunc(lists, func(c *columnar.Column) bool { return !isVectorName(c.Name) })
	}
	if len(lists) != 1 {
		return nil, fmt.Errorf(`cannot tell which of the columns %s holds the vectors: name that one "vector"`, ListNames(names))
	}
	return lists[0], nil
}

func vectorReader(c *columnar.Column) func() ([]float32, error) {
	t, isBinary := numberTypes[c.ListOf()]
	if !isBinary {
		return func() ([]float32, error) {
			decimals, err := c.Value()
			if err != nil {
				return nil, err
			}
			return ParseVector(cellText(decimals))
		}
	}
	row := newBinaryRow(t, binary.LittleEndian, maxDim)
	return func() (_ []float32, err error) {
		if row.raw, err = c.AppendList(row.raw[:0], maxDim); err != nil {
			return nil, err
		}
		decoded, err := row.decode()
		return decoded.Vector, err
	}
}

func parquetLayout(src *source) (layout, error) {
	_, names, err := openParquet(src)
	return layout{names: names, open: parquetCells}, err
}

func parquetCells(src *source) (cellDecoder, error) {
	file, names, err := openParquet(src)
	cells := make([]string, len(names))
	return func() ([]string, error) {
		src.nextRow()
		if err := file.Next(); err != nil {
			return nil, err
		}
		for i, c := range file.Columns {
			value, err := c.Value()
			if err != nil {
				return nil, inColumn(c.Name, err)
			}
			cells[i] = cellText(value)
		}
		return cells, nil
	}, err
}

// cellText writes a value of decoded JSON as a table's cell.
func cellText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case json.Number:
		return value.String()
	}
	text, _ := json.Marshal(value) // it was decoded
	return string(text)
}
