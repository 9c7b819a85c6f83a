package reduce

import (
	"context"
	"slices"
)

const (
	nearestRows = 4
	// minPeople is the fewest labels with two rows or more that count as people.
	// Fewer are classes, and pulling each together would lose the order within it.
	minPeople = 32
	// A person weighs as at most rowsThatCount rows, so that a label such as "unknown" decides nothing.
	rowsThatCount = 16
)

// kin says which of a sample's rows belong together.
type kin struct {
	// people has the rows of each. Without usable labels, every row is a person of its own.
	people [][]int
	// nearest has each row's nearest others, and is nil if the labels are usable.
	nearest [][]int
}

// findKin uses the labels if there are enough, and most rows' nearest bears theirs out.
func findKin(ctx context.Context, s *sample) (kin, error) {
	alone := byLabel(make([]string, s.rows.Rows))
	nearest := make([][]int, s.rows.Rows)
	err := searchAmong(ctx, s.metric, s.rows, slices.Concat(alone...), func(row int, scores []float32) {
		nearest[row] = make([]int, nearestRows)
		highest(nearest[row], scores)
	})
	if err != nil {
		return kin{}, err
	}
	people, several, rows, agreeing := byLabel(s.labels), 0, 0, 0
	for _, person := range people {
		if len(person) < 2 {
			continue
		}
		person = person[:min(len(person), rowsThatCount)]
		several, rows = several+1, rows+len(person)
		for _, row := range person {
			if s.labels[nearest[row][0]] == s.labels[row] {
				agreeing++
			}
		}
	}
	if several >= minPeople && 2*agreeing > rows {
		return kin{people: people}, nil
	}
	return kin{people: alone, nearest: nearest}, nil
}

// mates returns the rows that a search for one of a person's rows should find.
func (k kin) mates(person []int) []int {
	if k.nearest != nil {
		return k.nearest[person[0]][:1]
	}
	if len(person) < 2 {
		return nil
	}
	return person
}

// split holds out one in every so many people, from the first-th of those with
// mates, and likewise of those without.
func (k kin) split(first, every int) (training kin, heldOut [][]int) {
	training.nearest = k.nearest
	seen := map[bool]int{}
	for _, person := range k.people {
		mated := k.mates(person) != nil
		if seen[mated]++; (seen[mated]-1)%every != first {
			training.people = append(training.people, person)
		} else if mated {
			heldOut = append(heldOut, person)
		}
	}
	return training, heldOut
}
