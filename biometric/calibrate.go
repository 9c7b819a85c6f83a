package biometric

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sottodb/sotto"
)

// evidence is how many false matches a rate must lead us to expect among the pairs of
// people. With none seen, three is the most that is plausible at 95%.
const evidence = 3

// A Point is a threshold, and the errors that the gallery's own templates show there.
type Point struct {
	Threshold float64 `json:"threshold"`
	// FalseMatchRate is the share of claims to be someone else that pass.
	FalseMatchRate float64 `json:"false_match_rate"`
	// FalseNonMatchRate is the share of true claims that fail. It is nil if nobody has two templates.
	FalseNonMatchRate *float64 `json:"false_non_match_rate"`
}

// A Report is the outcome of [Measure].
type Report struct {
	// Point is at the loosest threshold that keeps the rate asked for.
	Point
	// IdentifyRate is the chance that a stranger matches one of all the People at the
	// rate asked for, if the comparisons are independent.
	IdentifyRate float64 `json:"false_identification_rate"`
	People       int     `json:"people"`
	// A large gallery is measured on a sample.
	SampledPeople    int `json:"sampled_people"`
	SampledTemplates int `json:"sampled_templates"`
	// Curve has ten points for each tenfold rate that the sample supports, from 0.1 down.
	Curve []Point `json:"curve"`

	calibration sotto.Calibration
}

// Calibrate measures a gallery, and stores the threshold with it.
func Calibrate(ctx context.Context, c *sotto.Collection, falseMatchRate float64) (Report, error) {
	d, err := c.Describe(ctx)
	if err != nil {
		return Report{}, err
	}
	c = c.Pin(d.ID)
	r, err := Measure(ctx, c, falseMatchRate)
	if err != nil {
		return r, err
	}
	return r, c.EditGallery(ctx, func(g *sotto.Gallery) error {
		g.Calibration = &r.calibration
		return nil
	})
}

// Measure finds the threshold for a false match rate. It downloads the gallery, and takes
// each template in turn as a probe against every person's other templates. It refuses
// a rate that the gallery has too few people to show.
func Measure(ctx context.Context, c *sotto.Collection, falseMatchRate float64) (Report, error) {
	if !(falseMatchRate > 0 && falseMatchRate < 1) {
		return Report{}, fmt.Errorf("the false match rate is %v, and must be between 0 and 1", falseMatchRate)
	}
	d, err := describe(ctx, c)
	if err != nil {
		return Report{}, err
	}
	s, err := drawSample(c.Export(ctx), d.Metric)
	if err != nil {
		return Report{}, err
	}
	// Comparisons of the same two people rise and fall together, so each pair counts once.
	sampled := float64(len(s.people))
	least := evidence / (sampled * (sampled - 1) / 2)
	if len(s.people) < 2 || falseMatchRate < least {
		return Report{}, s.tooFew(falseMatchRate, least)
	}
	t, err := compareAll(ctx, s, d.Metric)
	if err != nil {
		return Report{}, err
	}
	r := Report{People: s.everyone, SampledPeople: len(s.people), SampledTemplates: s.templates}
	var ok bool
	if r.Point, ok = t.at(falseMatchRate); !ok {
		return Report{}, errors.New("no threshold gives that rate: too many templates stand under more than one label")
	}
	if r.calibration = (sotto.Calibration{Threshold: r.Threshold, FalseMatchRate: falseMatchRate}); d.Metric == sotto.L2 {
		r.calibration.Length, r.calibration.Normalised = s.length(r.Threshold)
	}
	r.IdentifyRate = -math.Expm1(float64(r.People) * math.Log1p(-falseMatchRate))
	for step := 10; math.Pow(10, -float64(step)/10) >= least; step++ {
		if p, ok := t.at(math.Pow(10, -float64(step)/10)); ok {
			r.Curve = append(r.Curve, p)
		}
	}
	return r, nil
}

func (s *sample) tooFew(rate, least float64) error {
	needed := math.Ceil(0.5 + math.Sqrt(0.25+2*evidence/rate))
	switch {
	case len(s.people) < s.everyone:
		return fmt.Errorf("a false match rate of %g is too low to measure: the least is %.2g, on a sample of %d people", rate, least, len(s.people))
	case len(s.people) < 4:
		return fmt.Errorf("a false match rate of %g takes %.0f labelled people to measure, and the gallery has %d", rate, needed, len(s.people))
	}
	return fmt.Errorf("a false match rate of %g takes %.0f labelled people to measure, and the gallery's %d support %.2g at the least",
		rate, needed, len(s.people), least)
}
