package reduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// people differ in 12 of their 16 dimensions. The other 4 vary more, but from row to row, so they mislead PCA.
func people(count, each int, seed uint64) (vectors [][]float32, labels []string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for p := range count {
		person := randomMatrix(1, 16, rng).Data
		for range each {
			vector := randomMatrix(1, 16, rng).Data
			tensor.Scale(vector[:4], 1.2)
			tensor.Scale(vector[4:], 0.05)
			tensor.AddScaled(vector[4:], person[4:], 1)
			vectors, labels = append(vectors, vector), append(labels, fmt.Sprint("p", p))
		}
	}
	return vectors, labels
}

// rank1 is the share of rows whose nearest other, once reduced, has the same label.
func rank1(m *Model, vectors [][]float32, labels []string) (share float64) {
	reduced := tensor.Of(m.Apply(slices.Concat(vectors...)), len(vectors), m.To())
	for i := range vectors {
		best, nearest := farthest, 0
		for j := range vectors {
			if s := nearness(m.Metric(), reduced.Row(i), reduced.Row(j)); j != i && s > best {
				best, nearest = s, j
			}
		}
		if labels[nearest] == labels[i] {
			share += 1 / float64(len(vectors))
		}
	}
	return share
}

func TestTheNetworkDiscountsWhatVariesWithinAPerson(t *testing.T) {
	t.Parallel()
	for _, m := range metrics {
		vectors, labels := people(80, 5, 1)
		unseen, theirLabels := people(80, 5, 2)
		if m == metric.L2 {
			for _, vector := range slices.Concat(vectors, unseen) {
				tensor.Scale(vector, 50)
				vector[0], vector[9] = vector[0]+1e6, vector[9]-1e6
			}
		}
		chosen, report := train(t, vectors, labels, Options{Dimension: 6, Metric: m})
		pca, _ := train(t, vectors, labels, Options{Dimension: 6, Metric: m, Method: PCA})
		got, baseline := rank1(chosen, unseen, theirLabels), rank1(pca, unseen, theirLabels)
		if chosen.Method() != Network || got < baseline+0.2 {
			t.Errorf("metric %d: %s finds %.2f of unseen people, and PCA %.2f", m, chosen.Method(), got, baseline)
		}
		if report.Method != Network || report.Rows != 400 || report.HeldOut != 400 || !(0 < report.PCA && report.PCA < report.Network && report.Network <= 1) {
			t.Errorf("metric %d: %+v", m, report)
		}
	}
}

func TestPCAIsChosenWhereItLosesNothing(t *testing.T) {
	t.Parallel()
	m, report := train(t, flat(300, 20, 4, 0), nil, Options{Dimension: 4, Metric: metric.L2})
	if m.Method() != PCA || report.Method != PCA || report.PCA < 0.99 || report.HeldOut != 300 {
		t.Errorf("learned %s: %+v", m.Method(), report)
	}
	if _, report := train(t, flat(100, 20, 9, 0), nil, Options{Dimension: 4}); report != (Report{Method: PCA, Rows: 100}) {
		t.Errorf("too few rows to compare on gave %+v", report)
	}
}

func TestLabelsThatAreNotPeopleAreSetAside(t *testing.T) {
	vectors, labels := people(60, 5, 1)
	shuffled, classes := slices.Clone(labels), make([]string, len(labels))
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(labels), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for i := range classes {
		classes[i] = fmt.Sprint(i / 30)
	}
	for name, labels := range map[string][]string{"people": labels, "shuffled": shuffled, "classes": classes, "none": nil} {
		s, err := newSample(vectors, labels, metric.Cosine, rand.New(rand.NewPCG(0, 0)))
		if err != nil {
			t.Fatal(err)
		}
		if k, err := findKin(t.Context(), s); err != nil || (len(k.people) == 60) != (name == "people") {
			t.Errorf("%s: found %d people, %v", name, len(k.people), err)
		}
	}
}

func TestASampleKeepsPeopleTogether(t *testing.T) {
	vectors, labels := people(3*MaxRows, 2, 1)
	s, err := newSample(vectors, labels, metric.Cosine, rand.New(rand.NewPCG(0, 0)))
	if err != nil || s.rows.Rows != MaxRows || len(byLabel(s.labels)) != MaxRows/2 {
		t.Fatalf("%d rows of %d people, %v", s.rows.Rows, len(byLabel(s.labels)), err)
	}
}

func TestTheSeedAloneDecidesTheModel(t *testing.T) {
	vectors, labels := people(40, 5, 1)
	var progress []int
	o := Options{Dimension: 6, Progress: func(done, total int) { progress = append(progress, total-done) }}
	first, _ := train(t, vectors, labels, o)
	if slices.Reverse(progress); len(progress) < 50 || progress[0] != 0 || !slices.IsSorted(progress) {
		t.Errorf("the work left, last first: %v", progress)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	o.Method = Network
	again, _ := train(t, vectors, labels, o)
	o.Seed++
	other, _ := train(t, vectors, labels, o)
	if !bytes.Equal(first.Bytes(), again.Bytes()) || bytes.Equal(first.Bytes(), other.Bytes()) {
		t.Error("want the same model from the same seed, and another from another")
	}
}

func TestTrainingStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	vectors, labels := people(40, 5, 1)
	for _, at := range []int{0, 30, 80} {
		ctx, cancel := context.WithCancel(t.Context())
		_, _, err := Train(ctx, vectors, labels, Options{Dimension: 6, Progress: func(done, _ int) {
			if done >= at {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled at %d%%: %v", at, err)
		}
	}
}

func TestDegenerateDataGivesFiniteResults(t *testing.T) {
	t.Parallel()
	each := func(change func(i int, vector []float32)) [][]float32 {
		vectors := flat(40, 6, 5, 0)
		for i, vector := range vectors {
			change(i, vector)
		}
		return vectors
	}
	for name, vectors := range map[string][][]float32{
		"two points":    each(func(i int, v []float32) { clear(v); v[i%2] = 1 }),
		"all but one 0": each(func(i int, v []float32) { clear(v[min(i, 1)^1:]) }),
		"tiny":          each(func(_ int, v []float32) { tensor.Scale(v, 1e-42) }),
		"extremes":      slices.Collect(slices.Chunk(slices.Repeat(extremes(6), 2), 6)),
	} {
		for _, m := range metrics {
			model, _ := train(t, vectors, nil, Options{Dimension: 3, Metric: m, Method: Network})
			if out := model.Apply(slices.Concat(vectors...)); !finite(out) || slices.Max(out) == slices.Min(out) {
				t.Errorf("%s, metric %d: %v", name, m, out)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good := flat(40, 8, 8, 0)
	with := func(vector []float32) [][]float32 { return append(slices.Clone(good), vector) }
	for _, c := range []struct {
		want    string
		vectors [][]float32
		labels  []string
		o       Options
	}{
		{"unknown method", good, nil, Options{Dimension: 2, Method: "umap"}},
		{"unknown metric", good, nil, Options{Dimension: 2, Metric: 3}},
		{"the least is 1", good, nil, Options{}},
		{"have only 8", good, nil, Options{Dimension: 8}},
		{"1 labels for 40", good, []string{"a"}, Options{Dimension: 2}},
		{"no vectors", nil, nil, Options{Dimension: 2}},
		{"at least 16 vectors, and there are 15", good[:15], nil, Options{Dimension: 2}},
		{"at least 60 vectors", flat(59, 40, 3, 0), nil, Options{Dimension: 30}},
		{"vector 41 has 3 dimensions", with(make([]float32, 3)), nil, Options{Dimension: 2}},
		{"vector 41 has a value that is not finite", with([]float32{7: float32(math.NaN())}), nil, Options{Dimension: 2}},
		{"the most is 8192", flat(1, 8193, 1, 0), nil, Options{Dimension: 2}},
		{"the most is 1023", flat(1, 8192, 1, 0), nil, Options{Dimension: 1024}},
		{"all alike", slices.Repeat(good[:1], 40), nil, Options{Dimension: 2, Metric: metric.L2}},
		{"all alike", flat(40, 8, 0, 0), nil, Options{Dimension: 2}},
	} {
		if _, _, err := Train(t.Context(), c.vectors, c.labels, c.o); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
