package classify

import (
	"math/rand/v2"
	"testing"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/verify"
)

// The whole circuits run on ideal schemes, at their real widths. Every model of a kind has
// the same terms, so the client may learn only its class, and the owner nothing.
func TestClassifiersShowOnlyTheClass(t *testing.T) {
	for _, kind := range kinds {
		for classes := 2; classes <= 3; classes++ {
			m := maker{rand.New(rand.NewPCG(1, 3)), 1, 1, classes, 2, 2}
			var files []*model.File
			models := map[*model.File]*Model{}
			for range 6 {
				f := m.model(kind)
				files, models[f] = append(files, f), testkit.Must(Parse(testkit.Must(f.Encode())))
			}
			c := &Client{terms: models[files[0]].terms}
			if err := c.build(t.Context(), Options{}); err != nil {
				t.Fatal(err)
			}
			report, err := verify.Protocol[Row, *model.File]{
				Spec: func(row Row, f *model.File) verify.Outcome {
					return verify.Outcome{Client: modeltest.Predict(f, row), Owner: []int(nil)}
				},
				Client: func(e *verify.Env, row Row) any {
					return c.terms.labels(testkit.Must(c.circuit.classify(e.Party, []Row{row})))[0]
				},
				Owner: func(e *verify.Env, f *model.File) any {
					return testkit.Must(models[f].circuit.classify(e.Party, make([]Row, 1)))
				},
			}.Check(m.rows(6), files, verify.Bounds{Samples: 2})
			if err != nil || report.Pairs < 40 {
				t.Errorf("%s of %d classes: %+v, %.2000v", kind, classes, report, err)
			}
		}
	}
}
