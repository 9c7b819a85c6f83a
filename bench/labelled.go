package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/sottodb/sotto/internal/input"
)

// labelled is vectors, with a class for each.
type labelled struct {
	vectors [][]float32
	labels  []string
}

func (l *labelled) add(vector []float32, label string) {
	l.vectors, l.labels = append(l.vectors, vector), append(l.labels, label)
}

// A split is rows to learn from, and rows to predict.
type split struct{ train, test labelled }

// readSplit reads a table of numbers with the label last. Every fifth row, from the first, is a test.
func readSplit(path string) (s split) {
	table, row := must(input.OpenTable(path, nil)), 0
	defer table.Close()
	for cells, err := range table.Rows() {
		check(err)
		vector, part := make([]float32, len(cells)-1), &s.train
		for i := range vector {
			vector[i] = float32(must(strconv.ParseFloat(cells[i], 32)))
		}
		if row%5 == 0 {
			part = &s.test
		}
		part.add(vector, cells[len(vector)])
		row++
	}
	return s
}

// clusters are like the digits: ten classes, and whole features from 0 to 16.
func clusters(size shape, tests int) split {
	const classes = 10
	rng := rand.New(rand.NewPCG(5, 0))
	centres := make([]int, classes*size.dimension)
	for i := range centres {
		centres[i] = rng.IntN(11)
	}
	draw := func(rows int) (l labelled) {
		for row := range rows {
			class, vector := row%classes, make([]float32, size.dimension)
			for i := range vector {
				vector[i] = float32(centres[class*size.dimension+i] + rng.IntN(7))
			}
			l.add(vector, strconv.Itoa(class))
		}
		return l
	}
	return split{draw(size.rows), draw(tests)}
}
