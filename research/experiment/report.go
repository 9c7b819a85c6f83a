// Package experiment runs the four experiments of Ibrahim, Farouk and Fakhr on the
// projection scheme. docs/research.md gives their methods.
package experiment

import (
	"bytes"
	"encoding/csv"
	"path/filepath"
	"strconv"

	"github.com/sottodb/sotto/internal/durable"
)

// A Report is the outcome of an experiment. It also marshals as JSON.
type Report interface {
	// Table is for people. Its first row has the headings.
	Table() [][]string
	// Save writes a CSV file and the plots into a folder, which it makes if need be.
	Save(folder string) error
}

// saveCSV takes only our own words and numbers, never a user's text.
func saveCSV(folder, name string, rows [][]string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(folder, name), text.Bytes())
}

// rounded keeps four digits, or all of a large number's.
func rounded(x float64) string {
	if x >= 1000 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}
