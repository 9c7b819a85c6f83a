package reduce

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// MaxRows is the most rows that [Train] looks at.
	MaxRows = 16384
	// maxValues lowers that for vectors of more than 4,096 dimensions, to bound the memory.
	maxValues = MaxRows * 4096
	// maxLength is the most that a row weighs, in usual lengths, so that a wild one cannot take an axis.
	maxLength = 2
)

// A sample is the rows to learn from, less the centre, and of a length near 1.
type sample struct {
	metric metric.Metric
	centre []float32
	rows   tensor.Matrix
	labels []string
}

func newSample(vectors [][]float32, labels []string, m metric.Metric, rng *rand.Rand) (*sample, error) {
	from := len(vectors[0])
	if labels == nil {
		labels = make([]string, len(vectors))
	}
	chosen := choose(labels, min(len(vectors), MaxRows, maxValues/from), rng)
	vector := func(i int) []float32 { return vectors[chosen[i]] }
	for i := range chosen {
		if !finite(vector(i)) {
			return nil, fmt.Errorf("vector %d has a value that is not finite", chosen[i]+1)
		}
	}
	s := &sample{metric: m, centre: make([]float32, from), rows: tensor.New(len(chosen), from)}
	for _, i := range chosen {
		s.labels = append(s.labels, labels[i])
	}
	copy(s.centre, m.Centre(from, len(chosen), vector))
	usual := s.fill(vector)
	if m == metric.L2 { // from the median, which told the wild rows, to the mean
		mean := make([]float32, from)
		for i := range chosen {
			tensor.AddScaled(mean, s.rows.Row(i), 1/float32(len(chosen)))
		}
		for j, x := range mean {
			s.centre[j] = saturate(float64(s.centre[j]) + usual*float64(x))
		}
		s.fill(vector)
	}
	for i := range chosen {
		if !slices.Equal(s.rows.Row(i), s.rows.Row(0)) {
			return s, nil
		}
	}
	return nil, errors.New("the vectors are all alike, so there is no reduction to learn from them")
}

// choose picks n rows at random. It takes a label's rows a few at a time, since rows
// picked singly from very many would leave no two of one person.
func choose(labels []string, n int, rng *rand.Rand) []int {
	const together = 8
	var runs [][]int
	for _, rows := range byLabel(labels) {
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		runs = slices.AppendSeq(runs, slices.Chunk(rows, together))
	}
	rng.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	return slices.Concat(runs...)[:n]
}

// byLabel groups the rows, in order of first appearance. A row with no label is a group of its own.
func byLabel(labels []string) (groups [][]int) {
	index := map[string]int{}
	for row, label := range labels {
		at, seen := index[label]
		if !seen || label == "" {
			at, index[label], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], row)
	}
	return groups
}

// fill sets the rows, and returns the usual length, which it has divided them by.
func (s *sample) fill(vector func(i int) []float32) (usual float64) {
	lengths := make([]float64, s.rows.Rows)
	for i := range lengths {
		lengths[i] = direction(s.rows.Row(i), vector(i), s.centre)
	}
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(lengths)), func(x float64) bool { return x == 0 })
	if s.metric == metric.Cosine || len(sorted) == 0 {
		return 1
	}
	usual = sorted[(len(sorted)-1)*9/10]
	for i, length := range lengths {
		tensor.Scale(s.rows.Row(i), float32(min(length/usual, maxLength)))
	}
	return usual
}
