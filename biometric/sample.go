package biometric

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/knn"
)

// Calibration compares every two of up to maxTemplates, of up to maxValues in all.
const (
	maxTemplates = 20_000
	maxValues    = 32 << 20
	maxPerPerson = 256
)

// A sample is the templates of some of a gallery's people: those whose label has a low hash.
type sample struct {
	people    map[uint64][][]float32
	templates int
	everyone  int
}

func drawSample(records iter.Seq2[sotto.Record, error], m sotto.Metric) (*sample, error) {
	s, seen, highest := &sample{people: map[uint64][][]float32{}}, map[uint64]struct{}{}, uint64(math.MaxUint64)
	for r, err := range records {
		if err != nil {
			return nil, err
		}
		truth, err := knn.Truth(r.Metadata, false)
		// Zeros have no direction, and so no place among the others under cosine.
		if err != nil || truth.Label == "" || m == sotto.Cosine && isZero(r.Vector) {
			continue
		}
		digest := sha256.Sum256([]byte(truth.Label))
		lot := binary.BigEndian.Uint64(digest[:])
		if seen[lot] = struct{}{}; lot > highest || len(s.people[lot]) == maxPerPerson {
			continue
		}
		s.people[lot] = append(s.people[lot], slices.Clone(r.Vector))
		for s.templates++; s.templates > min(maxTemplates, maxValues/len(r.Vector)); {
			highest -= highest / 16
			maps.DeleteFunc(s.people, func(lot uint64, templates [][]float32) bool {
				if lot > highest {
					s.templates -= len(templates)
				}
				return lot > highest
			})
		}
	}
	s.everyone = len(seen)
	return s, nil
}

// length returns the templates' median, and whether nine in ten have it, to within
// what cannot matter at a threshold.
func (s *sample) length(threshold float64) (median float64, normalised bool) {
	var lengths []float64
	for _, templates := range s.people {
		for _, template := range templates {
			lengths = append(lengths, lengthOf(template))
		}
	}
	median = medianOf(lengths)
	odd := slices.DeleteFunc(lengths, func(length float64) bool { return math.Abs(length-median) <= threshold/500 })
	return median, median > 0 && 10*len(odd) <= s.templates
}

func lengthOf(vector []float32) float64 { return math.Sqrt(metric.Dot.Score(vector, vector)) }

// medianOf sorts the values.
func medianOf(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
