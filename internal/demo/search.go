package demo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sottodb/sotto"
)

const (
	k = 4
	// tolerance is several times the fixed-point error of a cosine.
	tolerance = 1e-4
)

func (d *demo) add(ctx context.Context) error {
	return d.asClient(func(c *sotto.Collection) error {
		if err := c.Create(ctx, sotto.Settings{Encoder: d.encoder.Sealed()}); err != nil {
			return err
		}
		if _, err := c.Add(ctx, d.records...); err != nil {
			return err
		}
		// So few records would wait among the recent writes, which the client scores itself.
		if err := c.Compact(ctx); err != nil {
			return err
		}
		info, err := c.Info(ctx)
		if err != nil {
			return err
		}
		d.out.line("Encrypted and uploaded %d records, and the encoder's weights.", info.Count)
		d.out.line("%d of them are in the index that the server scans.", info.Indexed)
		return nil
	})
}

func (d *demo) search(ctx context.Context) error {
	return d.searchAndCompare(ctx, sotto.Query{Vector: d.query, K: k, Documents: true}, d.records)
}

func (d *demo) searchWithFilter(ctx context.Context) error {
	passing := slices.DeleteFunc(slices.Clone(d.records), func(r sotto.Record) bool { return r.Metadata["ward"] != filterWard })
	d.out.line(`The filter {"ward": %q} passes %d records.`, filterWard, len(passing))
	return d.searchAndCompare(ctx, sotto.Query{Vector: d.query, K: k, Where: sotto.Filter{"ward": filterWard}, Documents: true}, passing)
}

func (d *demo) searchAndCompare(ctx context.Context, query sotto.Query, candidates []sotto.Record) error {
	return d.asClient(func(c *sotto.Collection) error {
		start := time.Now()
		hits, err := c.Search(ctx, query)
		if err != nil {
			return err
		}
		first := time.Since(start)
		if _, err := c.Search(ctx, query); err != nil {
			return err
		}
		again := time.Since(start) - first

		originals, worst, err := compare(query, hits, candidates)
		if err != nil {
			return fmt.Errorf("the encrypted and plaintext searches disagree: %w", err)
		}
		d.shown = append(d.shown, originals...)
		for i, hit := range hits {
			d.out.line("%s, %s: %.6f encrypted, %.6f on plaintext", hit.ID, hit.Metadata["ward"], hit.Score, cosine(query.Vector, originals[i].Vector))
			d.out.line("   %s", hit.Document)
		}
		d.out.line("A float64 search of the plaintext agrees, with scores within %.1e.", worst)
		d.out.line("It took %v, and %v when repeated.", first.Round(100*time.Microsecond), again.Round(100*time.Microsecond))
		return nil
	})
}

// compare checks hits against a plaintext search, in which only near-ties may be
// in another order. It returns the hits' records and their scores' largest error.
func compare(query sotto.Query, hits []sotto.Hit, candidates []sotto.Record) (originals []sotto.Record, worst float64, err error) {
	if want := min(query.K, len(candidates)); len(hits) != want {
		return nil, 0, fmt.Errorf("there are %d hits, not %d", len(hits), want)
	}
	unused := map[string]sotto.Record{}
	var scores []float64
	for _, r := range candidates {
		unused[r.ID], scores = r, append(scores, cosine(query.Vector, r.Vector))
	}
	slices.Sort(scores)
	slices.Reverse(scores)
	for rank, hit := range hits {
		original, ok := unused[hit.ID]
		if !ok {
			return nil, 0, fmt.Errorf("%s is repeated, or should not be there", hit.ID)
		}
		delete(unused, hit.ID)
		exact := cosine(query.Vector, original.Vector)
		worst = max(worst, math.Abs(hit.Score-exact))
		switch {
		case !(worst <= tolerance): // NaN too
			return nil, 0, fmt.Errorf("%s scores %f, not %f", hit.ID, hit.Score, exact)
		case math.Abs(exact-scores[rank]) > 2*tolerance:
			return nil, 0, fmt.Errorf("%s does not belong in place %d", hit.ID, rank+1)
		case query.Documents && hit.Document != original.Document:
			return nil, 0, fmt.Errorf("%s has another document", hit.ID)
		}
		originals = append(originals, original)
	}
	return originals, worst, nil
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}
