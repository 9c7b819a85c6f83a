package experiment

import (
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/research/projection"
	"github.com/sottodb/sotto/research/svr"
)

func TestRetrievalOnCOREL(t *testing.T) {
	folder := testkit.Data(t, "corel1k")
	quiet := Watcher{Progress: func(encode.Task) func() { return func() {} }, Warn: func(err error) { t.Error(err) }}
	pictures, rng := testkit.Must(ReadPictures(t.Context(), folder, 7, quiet)), projection.NewRand(1)
	r := testkit.Must(Retrieve(t.Context(), pictures, testkit.Must(projection.Train(t.Context(), projection.Params{}, rng)).Deal(rng), rng))
	if r.Queries != 500 || r.Accuracy < 0.62 || r.F1 < 0.62 || r.Agreement < 0.99 || r.Cloud > 1e-6 || r.User > 1e-5 {
		t.Error(r.Table())
	}
}

// onALine has twelve stored points, the first six labelled a. One query of each label lies among the other's.
func onALine() *Pictures {
	p := &Pictures{queries: []float32{-0.52, -0.31, 0.33, 0.21, 0.42, 0.53, -0.12}, queryLabels: strings.Fields("a a a b b b b")}
	for i := range 12 {
		p.stored, p.storedLabels = append(p.stored, float32(i-6)/10), append(p.storedLabels, string(rune('a'+i/6)))
	}
	return p
}

func TestMeasuresOfRetrieval(t *testing.T) {
	retrieve := func(p projection.Params) *Retrieval {
		rng := projection.NewRand(1)
		p.Features, p.Keys = 1, 2
		return testkit.Must(Retrieve(t.Context(), onALine(), testkit.Must(projection.Train(t.Context(), p, rng)).Deal(rng), rng))
	}
	r := retrieve(projection.Params{Examples: 100})
	for name, pair := range map[string][2]float64{
		"accuracy": {r.Accuracy, 5. / 7}, "accuracy in the clear": {r.ClearAccuracy, 5. / 7}, "specificity": {r.Specificity, (3./4 + 2./3) / 2},
		"agreement": {r.AgreementAll, 1}, "last precision": {r.projected[11].precision, 0.5}, "first recall": {r.projected[0].recall, 5. / 7 / 6},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("the %s is %g, want %g", name, pair[0], pair[1])
		}
	}
	if r := retrieve(projection.Params{Examples: 100, Operation: projection.Dot}); r.Agreement != 1 || math.Abs(r.Accuracy-5./7) > 1e-9 {
		t.Errorf("by dot products: %v", r.Table())
	}
	if r := retrieve(projection.Params{Examples: 3}); r.Agreement > 0.7 || r.PictureMSE < 1e-3 {
		t.Errorf("an untrained system: %v", r.Table())
	}
}

func TestLeastSizeFindsAThresholdFromAnyGuess(t *testing.T) {
	for _, threshold := range []int{1, 2, 107, 4000, svr.MaxExamples, svr.MaxExamples + 1} {
		for _, guess := range []int{1, 100, 5000, 1 << 20} {
			got, err := leastSize(guess, func(size int) (bool, error) { return size >= threshold, nil })
			if threshold > svr.MaxExamples != (err != nil) || err == nil && (got < threshold || float64(got) > sizeStep*float64(threshold)+1) {
				t.Errorf("from %d: got %d and %v, want %d", guess, got, err, threshold)
			}
		}
	}
}

func TestSizesFollowTheUnknowns(t *testing.T) {
	sweep := Sweep{Params: projection.Params{Features: 3, Expansion: 8, Keys: 3, SVRs: 2}, Done: func(int, []int) {}}
	sizes := testkit.Must(sweep.Run(t.Context(), projection.NewRand(1)))
	for _, c := range sizes.Cells {
		if share := float64(c.Examples) / float64(projection.Params{Features: 3, Keys: c.Keys}.Unknowns()); share < 0.8 || share > 1.6 {
			t.Errorf("%+v is %.2f of the unknowns", c, share)
		}
	}
	folder := t.TempDir()
	if err := testkit.Must(sizes.Extrapolate()).Save(folder); err != nil {
		t.Fatal(err)
	}
	if read := testkit.Must(ReadSizes(filepath.Join(folder, "extrapolation.csv"))); len(read.Cells) != 6 || !reflect.DeepEqual(read, sizes) {
		t.Errorf("read %v, want %v", read, sizes)
	}

	sweep.Pictures = onALine()
	sweep.Pictures.queryLabels[0] = "c"
	if _, err := sweep.Run(t.Context(), projection.NewRand(1)); err == nil || !strings.Contains(err.Error(), "only 0.571 in the clear") {
		t.Errorf("hopeless pictures gave %v", err)
	}
}

func TestExtrapolationContinuesAPolynomial(t *testing.T) {
	size := func(keys, svrs int) int { return 40 + 50*keys*keys + 3*keys*svrs }
	measured := new(Sizes)
	for i := range 9 {
		if _, err := measured.Extrapolate(); err == nil && i < 8 {
			t.Errorf("%d cells were enough", i)
		}
		measured.Cells = append(measured.Cells, Cell{Keys: 1 + i/3, SVRs: 1 + i%3, Examples: size(1+i/3, 1+i%3)})
	}
	all := testkit.Must(measured.Extrapolate())
	for _, c := range all.Cells {
		if c.Examples != size(c.Keys, c.SVRs) || c.Extrapolated != (max(c.Keys, c.SVRs) > 3) || len(all.Cells) != 256 {
			t.Fatalf("%+v among %d, by %v", c, len(all.Cells), all.Fit)
		}
	}
}

func TestEverySchemeComputesTheDistances(t *testing.T) {
	costs := testkit.Must(Compare(t.Context(), 1, projection.NewRand(1)))
	for i, c := range costs.columns() {
		if !(0 < c.WorstError && c.WorstError < 0.005) {
			t.Errorf("%s is off by %g", schemeNames[i], c.WorstError)
		}
	}
	if costs.Projection.Expansion != 60 || costs.BFV.Expansion < 2*bfvSlots*2*8/28 {
		t.Error(costs.Table())
	}
	if err := costs.Save(t.TempDir()); err != nil {
		t.Error(err)
	}
}
