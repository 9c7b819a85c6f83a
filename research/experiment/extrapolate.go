package experiment

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/research/projection"
)

// A Fit is a polynomial in the keys K and the SVRs L. It is quadratic in K, as an SVR's
// unknowns are. It is linear in L, since a square would bend the slow rise of a maximum back down.
type Fit struct {
	// Coefficients multiply 1, K, K² and, if L was varied, L, K·L and K²·L.
	Coefficients []float64 `json:"coefficients"`
	// RMSE is that over the measured cells.
	RMSE float64 `json:"rmse"`
}

func (f *Fit) terms(c Cell) []float64 {
	k, l := float64(c.Keys), float64(c.SVRs)
	return []float64{1, k, k * k, l, k * l, k * k * l}[:len(f.Coefficients)]
}

func (f *Fit) at(c Cell) float64 { return floats.Dot(f.Coefficients, f.terms(c)) }

func (f *Fit) String() string {
	var sum []string
	for i, c := range f.Coefficients {
		sum = append(sum, fmt.Sprintf("%.3g%s", c, []string{"", "·K", "·K²", "·L", "·K·L", "·K²·L"}[i]))
	}
	return strings.ReplaceAll(strings.Join(sum, " + "), "+ -", "− ")
}

// Extrapolate is the third experiment: it fills every cell up to 16 keys and 16 SVRs.
func (s *Sizes) Extrapolate() (*Sizes, error) {
	fit := &Fit{Coefficients: make([]float64, 3)}
	if slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.SVRs != s.Cells[0].SVRs }) {
		fit.Coefficients = make([]float64, 6)
	}
	errFew := errors.New("too few sizes to fit: it takes three numbers of keys, with the same numbers of SVRs")
	if len(s.Cells) < len(fit.Coefficients) {
		return nil, errFew
	}
	terms, sizes := mat.NewDense(len(s.Cells), len(fit.Coefficients), nil), mat.NewVecDense(len(s.Cells), nil)
	measured := map[[2]int]Cell{}
	for i, c := range s.Cells {
		terms.SetRow(i, fit.terms(c))
		sizes.SetVec(i, float64(c.Examples))
		measured[[2]int{c.Keys, c.SVRs}] = c
	}
	if mat.Cond(terms, 2) > 1e10 || mat.NewVecDense(len(fit.Coefficients), fit.Coefficients).SolveVec(terms, sizes) != nil {
		return nil, errFew
	}
	for _, c := range s.Cells {
		fit.RMSE = math.Hypot(fit.RMSE, (fit.at(c)-float64(c.Examples))/math.Sqrt(float64(len(s.Cells))))
	}
	all := &Sizes{Fit: fit}
	for keys := 1; keys <= projection.MaxKeys; keys++ {
		for svrs := 1; svrs <= projection.MaxSVRs; svrs++ {
			c, ok := measured[[2]int{keys, svrs}]
			if !ok {
				c = Cell{Keys: keys, SVRs: svrs, Extrapolated: true}
				c.Examples = max(1, int(math.Round(fit.at(c))))
			}
			all.Cells = append(all.Cells, c)
		}
	}
	return all, nil
}
