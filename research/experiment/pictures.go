package experiment

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/research/projection"
)

// maxPictures bounds the pairs, all of which are computed and ranked.
const maxPictures = 10_000

// A Watcher hears how long work goes. Both fields are needed.
type Watcher struct {
	// Progress is called as a task starts, and stop as it ends.
	Progress func(encode.Task) (stop func())
	// Warn is told of each file that is left out.
	Warn func(error)
}

// Pictures are the features of a folder, dealt in turn to a database and to queries.
type Pictures struct {
	stored, queries           []float32
	storedLabels, queryLabels []string
}

// ReadPictures describes a folder's pictures by the histogram encoder and a PCA of the
// database's half. A picture's label is the name of the folder that holds it.
func ReadPictures(ctx context.Context, folder string, features int, w Watcher) (*Pictures, error) {
	records, err := histograms(ctx, folder, w)
	if err != nil {
		return nil, err
	} else if least := 2 * max(16, 2*features); len(records) < least {
		return nil, fmt.Errorf("retrieval needs at least %d readable pictures, and %s has %d", least, folder, len(records))
	}
	var p Pictures
	var stored, queries [][]float32
	for i, r := range records {
		if label := fmt.Sprint(r.Metadata[sotto.LabelField]); i%2 == 0 {
			stored, p.storedLabels = append(stored, r.Vector), append(p.storedLabels, label)
		} else {
			queries, p.queryLabels = append(queries, r.Vector), append(p.queryLabels, label)
		}
	}
	pca, _, err := reduce.Train(ctx, stored, nil, reduce.Options{Dimension: features, Metric: metric.L2, Method: reduce.PCA})
	if err != nil {
		return nil, err
	}
	all := pca.Apply(slices.Concat(slices.Concat(stored...), slices.Concat(queries...)))
	// One factor brings every vector within length 1, and changes no ranking.
	var longest float64
	for vector := range slices.Chunk(all, features) {
		longest = max(longest, math.Sqrt(projection.Dot.Of(vector, vector)))
	}
	if longest < 1e-6 {
		return nil, fmt.Errorf("the pictures in %s all have the same colours and textures", folder)
	}
	tensor.Scale(all, float32(1/longest))
	p.stored, p.queries = all[:len(stored)*features], all[len(stored)*features:]
	return &p, nil
}

// histograms returns a record for each picture, in the order of their paths.
func histograms(ctx context.Context, folder string, w Watcher) (records []sotto.Record, _ error) {
	if info, err := os.Stat(folder); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	listing, err := corpus.Find(ctx, []string{folder})
	if err != nil {
		return nil, err
	} else if len(listing.Pictures) > maxPictures {
		return nil, fmt.Errorf("retrieval takes at most %d pictures, and %s has %d", maxPictures, folder, len(listing.Pictures))
	}
	for _, err := range listing.Unreadable {
		w.Warn(err)
	}
	encoder, err := encode.New(ctx, encode.Spec{Name: encode.Histogram}, nil)
	if err != nil {
		return nil, err
	}
	files := corpus.NewSync(listing, encoder, nil, "")
	files.Warn, files.NoThumbnails = w.Warn, true
	defer w.Progress(encode.Task{Name: "Reading", InBytes: true, Done: files.Progress})()
	for item, err := range files.Items(ctx) {
		if err != nil {
			return nil, err
		}
		records = append(records, item.Record)
	}
	slices.SortFunc(records, func(a, b sotto.Record) int { return strings.Compare(a.ID, b.ID) })
	return records, nil
}

// inTheClear returns, query by query, the result with each stored picture.
func (p *Pictures) inTheClear(o projection.Operation) []float32 {
	return o.All(p.queries, p.stored, len(p.stored)/len(p.storedLabels))
}
