package federation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sottodb/sotto/internal/table"
)

const (
	// Every site takes as many steps, whatever its size, so that none pulls further than its share.
	localSteps, batchRows = 32, 16
	// rowUnit keeps a large site's weights, times its rows, within federate.MaxValue.
	rowUnit = 1 << 10
)

// A Site answers questions from its own rows.
type Site struct {
	// Rows reads them, once the plan is known. It must return at least one, each with a label.
	Rows func(ctx context.Context, schema *table.Schema) ([]table.Values, error)
	// Epsilon, if positive, is the differential privacy of all its answers together.
	Epsilon float64
	// Progress, if set, is told of each round that is answered.
	Progress func(round, of int)

	plan    *Plan
	rows    []table.Values
	classOf []int
	round   int
	answer  []float64
	scratch []float64
}

// Answer is for federate.Join. It returns the site's new weights and then 1, all times its size.
func (s *Site) Answer(ctx context.Context, question []byte) ([]float64, error) {
	var state State
	err := json.Unmarshal(question, &state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the aggregator's question is not one of training: %w", err)
	}
	switch {
	case s.plan == nil:
		if err := s.load(ctx, state.Plan); err != nil {
			return nil, err
		}
	case !reflect.DeepEqual(*s.plan, state.Plan) || state.Round < s.round:
		return nil, errors.New("the aggregator has begun another training: start the site again to take part in it")
	case state.Round == s.round: // New noise for the same round would spend more privacy.
		return s.answer, nil
	}
	if state.Round == state.Plan.Rounds {
		return nil, errors.New("the aggregator asks for more rounds than it planned")
	}
	s.improve(state)
	s.round, s.answer = state.Round, slices.Concat(state.Weights, []float64{1})
	floats.Scale(float64(len(s.rows))/rowUnit, s.answer)
	if s.Progress != nil {
		s.Progress(s.round+1, s.plan.Rounds)
	}
	return s.answer, nil
}

func (s *Site) load(ctx context.Context, p Plan) (err error) {
	if s.rows, err = s.Rows(ctx, &p.Schema); err != nil {
		return err
	}
	s.classOf = make([]int, len(s.rows))
	for i, row := range s.rows {
		if s.classOf[i] = slices.Index(p.Classes, row.Label); s.classOf[i] < 0 {
			return fmt.Errorf("row %d has the class %.40q, which the aggregator's sample lacks", i, row.Label)
		}
	}
	for i, c := range p.Schema.Columns {
		if c.Numeric != nil && !s.fitsScale(i, c.Numeric) {
			return fmt.Errorf("column %.80q is on another scale here than in the aggregator's sample, whose mean is %.3g and deviation %.3g: "+
				"check its unit, and that the sample's numbers are realistic", c.Name, c.Numeric.Centre, c.Numeric.Unit)
		}
	}
	s.plan = &p
	return nil
}

// fitsScale refuses a column that would swamp the others, or vanish beside them.
func (s *Site) fitsScale(column int, n *table.Numeric) bool {
	const farOff, tooNarrow, enough = 20, 0.01, 20 // deviations, and different values
	var values []float64
	for _, row := range s.rows {
		if x := row.Cells[column]; !math.IsNaN(x) {
			values = append(values, n.Scaled(x))
		}
	}
	if slices.Sort(values); len(values) == 0 {
		return true
	}
	low, high := values[len(values)/4], values[len(values)*3/4]
	values = slices.Compact(values)
	return (len(s.rows) < enough || max(-low, high) < farOff) && (len(values) < enough || values[len(values)-1]-values[0] > tooNarrow)
}

// improve takes steps of gradient descent in place, and then applies the penalties for all of them,
// which leaves exact zeros. Steps shrink over the rounds, lest sites with different data drift apart.
func (s *Site) improve(state State) {
	weights, gradient := state.Weights, make([]float64, len(state.Weights))
	travel := 1 - float64(state.Round)/float64(s.plan.Rounds) // times the mean gradient
	if s.Epsilon > 0 {
		travel /= s.privateClip()
		s.privateGradient(gradient, weights)
		floats.AddScaled(weights, -travel/float64(len(s.rows)), gradient)
	} else {
		travel *= localSteps * batchRows / (s.rowLength() * s.rowLength())
		random := rand.New(rand.NewPCG(uint64(state.Round), uint64(len(s.rows))))
		for range localSteps {
			clear(gradient)
			for range batchRows {
				// This is twice a usual row's longest, and only stops an outlier.
				s.addGradient(gradient, weights, random.IntN(len(s.rows)), 3*s.rowLength())
			}
			floats.AddScaled(weights, -travel/localSteps/batchRows, gradient)
		}
	}
	dim := s.plan.Schema.Dim()
	for class := range slices.Chunk(weights, dim+1) {
		for i, w := range class[:dim] {
			class[i] = math.Copysign(max(0, math.Abs(w)-travel*s.plan.L1), w) / (1 + travel*s.plan.L2)
		}
	}
}

// rowLength is that of a usual row's features, with numbers on the standard scale.
func (s *Site) rowLength() float64 { return math.Sqrt(float64(len(s.plan.Schema.Columns) + 1)) }

// addGradient adds that of one row's logistic loss, cut to a length of at most clip.
func (s *Site) addGradient(sum, weights []float64, row int, clip float64) {
	x, scores := s.features(s.rows[row].Cells), make([]float64, len(s.plan.Classes))
	for class := range scores {
		scores[class] = floats.Dot(weights[class*len(x):][:len(x)], x)
	}
	total := floats.LogSumExp(scores)
	for class, score := range scores {
		scores[class] = math.Exp(score - total)
	}
	scores[s.classOf[row]]--
	scale := min(1, clip/(floats.Norm(scores, 2)*floats.Norm(x, 2)))
	for class, slope := range scores {
		floats.AddScaled(sum[class*len(x):][:len(x)], scale*slope, x)
	}
}

// features end with the bias's 1, and last until the next call.
func (s *Site) features(cells []float64) []float64 {
	const far = 1e6 // deviations, so that no score overflows
	x := s.scratch[:0]
	for i, c := range s.plan.Schema.Columns {
		if n, cell := c.Numeric, cells[i]; n == nil {
			if x = append(x, make([]float64, len(c.Categories))...); cell >= 0 {
				x[len(x)-len(c.Categories)+int(cell)] = 1
			}
		} else {
			x = append(x, max(-far, min(far, n.Scaled(cell))))
		}
	}
	x = append(x, 1)
	s.scratch = x
	return x
}
