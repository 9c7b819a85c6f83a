package experiment

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/sottodb/sotto/internal/chart"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/research/projection"
	"github.com/sottodb/sotto/research/svr"
)

// A Cell is the least examples with which every SVR of one system is trained.
type Cell struct {
	Keys     int `json:"keys"`
	SVRs     int `json:"svrs"`
	Examples int `json:"examples"`
	// Extrapolated is set if the number comes from a fit.
	Extrapolated bool `json:"extrapolated"`
}

// Sizes is the outcome of the second experiment, or of the third.
type Sizes struct {
	Cells []Cell `json:"cells"`
	Fit   *Fit   `json:"fit,omitempty"`
}

// Table has a row for each number of keys, and a column for each number of SVRs. A tilde marks an extrapolation.
func (s *Sizes) Table() [][]string {
	rows := [][]string{{"keys"}}
	for _, c := range s.Cells {
		for len(rows) <= c.Keys {
			rows = append(rows, []string{fmt.Sprint(len(rows))})
		}
		for len(rows[0]) <= c.SVRs {
			rows[0] = append(rows[0], fmt.Sprint("L=", len(rows[0])))
		}
		text := strconv.Itoa(c.Examples)
		if c.Extrapolated {
			text = "~" + text
		}
		rows[c.Keys] = append(rows[c.Keys], text)
	}
	return rows
}

var cellColumns = []string{"keys", "svrs", "examples", "extrapolated"}

// Save writes sizes.csv or extrapolation.csv, and the range and mean by keys and by SVRs.
func (s *Sizes) Save(folder string) error {
	name, rows := "sizes", [][]string{cellColumns}
	if s.Fit != nil {
		name = "extrapolation"
	}
	for _, c := range s.Cells {
		rows = append(rows, []string{fmt.Sprint(c.Keys), fmt.Sprint(c.SVRs), fmt.Sprint(c.Examples), fmt.Sprint(c.Extrapolated)})
	}
	if err := saveCSV(folder, name+".csv", rows); err != nil {
		return err
	}
	return errors.Join(
		s.ranges("keys", func(c Cell) int { return c.Keys }).Save(filepath.Join(folder, name+"-keys.png")),
		s.ranges("SVRs", func(c Cell) int { return c.SVRs }).Save(filepath.Join(folder, name+"-svrs.png")))
}

func (s *Sizes) ranges(by string, valueOf func(Cell) int) chart.Lines {
	groups, measured := map[int][]float64{}, chart.Series{Name: "measured", Style: chart.Marks}
	for _, c := range s.Cells {
		if groups[valueOf(c)] = append(groups[valueOf(c)], float64(c.Examples)); !c.Extrapolated {
			measured.Points = append(measured.Points, [2]float64{float64(valueOf(c)), float64(c.Examples)})
		}
	}
	series := []chart.Series{{Name: "most", Style: chart.Dashed}, {Name: "mean"}, {Name: "least", Style: chart.Dashed}}
	for _, x := range slices.Sorted(maps.Keys(groups)) {
		sizes := groups[x]
		for i, y := range []float64{slices.Max(sizes), stat.Mean(sizes, nil), slices.Min(sizes)} {
			series[i].Points = append(series[i].Points, [2]float64{float64(x), y})
		}
	}
	return chart.Lines{Title: "Least examples for each SVR", X: by, Y: "examples", Series: append(series, measured)}
}

// ReadSizes reads the measured cells of a table that [Sizes.Save] wrote.
func ReadSizes(path string) (*Sizes, error) {
	table, err := input.OpenTable(path, nil)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	var columns [3]int
	for i := range columns {
		if columns[i], err = table.Column(cellColumns[i]); err != nil {
			return nil, err
		}
	}
	fitted, noSuchColumn := table.Column(cellColumns[3])
	sizes, seen := new(Sizes), map[[2]int]bool{}
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		} else if noSuchColumn == nil && input.Fold(row[fitted]) == "true" {
			continue
		}
		var values [3]int
		for i, most := range []int{projection.MaxKeys, projection.MaxSVRs, svr.MaxExamples} {
			if values[i], err = strconv.Atoi(row[columns[i]]); err != nil || values[i] < 1 || values[i] > most {
				return nil, fmt.Errorf("%v: %s is %.20q, not a whole number from 1 to %d", table.Position(), cellColumns[i], row[columns[i]], most)
			}
		}
		if seen[[2]int(values[:2])] {
			return nil, fmt.Errorf("%v: a second row for %d keys and %d SVRs", table.Position(), values[0], values[1])
		}
		seen[[2]int(values[:2])] = true
		sizes.Cells = append(sizes.Cells, Cell{Keys: values[0], SVRs: values[1], Examples: values[2]})
	}
	return sizes, nil
}
