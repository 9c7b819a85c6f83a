package reduce

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/internal/testkit"
)

func readVectors(t *testing.T, name string) (vectors [][]float32) {
	t.Helper()
	source, err := input.Open([]string{testkit.Data(t, name)}, input.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for row, err := range source.Rows() {
		if err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, slices.Clone(row.Vector))
	}
	return vectors
}

// faces are FaceNet's vectors of LFW, in two folds of people. Every fifth row is a probe.
type faces struct {
	vectors [][]float32
	labels  []string
	fold    []int
}

func readFaces(t *testing.T) faces {
	f := faces{vectors: readVectors(t, "lfw-facenet/embeddings.fvecs")}
	text, err := os.ReadFile(testkit.Data(t, "lfw-facenet/labels.txt"))
	if err != nil {
		t.Fatal(err)
	}
	f.labels, f.fold = strings.Fields(string(text)), make([]int, len(f.vectors))
	for i, person := range byLabel(f.labels) {
		for _, row := range person {
			f.fold[row] = i % 2
		}
	}
	return f
}

// hits count the probes whose person comes first: in their own fold's gallery, in the
// whole gallery, and there after the best 50 are rescored on the full vectors.
type hits struct{ own, whole, twoStages int }

// identify searches for each fold's probes with a reduction learned from the other fold.
func (f faces) identify(t *testing.T, o Options) (h hits, reports []Report) {
	for fold := range 2 {
		var vectors [][]float32
		var labels []string
		var gallery []int
		for row := range f.vectors {
			if f.fold[row] != fold {
				vectors, labels = append(vectors, f.vectors[row]), append(labels, f.labels[row])
			}
			if row%5 != 0 {
				gallery = append(gallery, row)
			}
		}
		m, report := train(t, vectors, labels, o)
		reports = append(reports, report)
		reduced, scores := tensor.Of(m.Apply(slices.Concat(f.vectors...)), len(f.vectors), m.To()), make([]float32, len(f.vectors))
		for probe := 0; probe < len(f.vectors); probe += 5 {
			if f.fold[probe] != fold {
				continue
			}
			count := func(hits *int, row int) {
				if f.labels[row] == f.labels[probe] {
					*hits++
				}
			}
			for _, row := range gallery {
				scores[row] = tensor.Dot(reduced.Row(probe), reduced.Row(row))
			}
			slices.SortFunc(gallery, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
			count(&h.whole, gallery[0])
			count(&h.own, gallery[slices.IndexFunc(gallery, func(row int) bool { return f.fold[row] == fold })])
			count(&h.twoStages, slices.MaxFunc(gallery[:50], func(a, b int) int {
				return cmp.Compare(tensor.Dot(f.vectors[probe], f.vectors[a]), tensor.Dot(f.vectors[probe], f.vectors[b]))
			}))
		}
	}
	return h, reports
}

func TestUnseenFacesAreIdentified(t *testing.T) {
	t.Parallel()
	const onFullVectors, probes = 584, 585
	f := readFaces(t)
	lost := func(hits int) float64 { return 100 * float64(onFullVectors-hits) / probes }
	if h, reports := f.identify(t, Options{Dimension: 32}); lost(h.own) > 1 || lost(h.whole) > 1 {
		t.Errorf("32 dimensions lose more than a point: %+v from %+v", h, reports)
	}
	if h, reports := f.identify(t, Options{Dimension: 16}); lost(h.twoStages) > 0.2 {
		t.Errorf("two stages from 16 dimensions lose more than 0.2 points: %+v from %+v", h, reports)
	}
	for dimension, gain := range map[int]int{8: 30, 16: 1} {
		pca, _ := f.identify(t, Options{Dimension: dimension, Method: PCA})
		network, _ := f.identify(t, Options{Dimension: dimension, Method: Network})
		if network.own < pca.own+gain || network.whole < pca.whole+gain {
			t.Errorf("at %d dimensions the network gets %+v, and PCA %+v", dimension, network, pca)
		}
	}
}
