package sotto

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/segment"
)

// A Report is the outcome of [Collection.Check].
type Report struct {
	// Objects is how many stored objects were checked.
	Objects int
	// Damaged has a line for each one that is missing or changed.
	Damaged []string
	// Repairable is set if there is damage, and [Collection.Compact] mends all of it.
	Repairable bool
}

// Check verifies every stored object, and the index by a checked scan. If it
// finds damage, it returns the report together with [ErrIntegrity].
func (c *Collection) Check(ctx context.Context) (Report, error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return Report{}, err
	}
	defer w.end()
	var report Report
	lost := false
	for _, part := range []string{encoderPart, reductionPart} {
		stored := map[string]*format.Attachment{encoderPart: w.manifest.Encoder, reductionPart: w.manifest.Reduction}[part]
		if part == reductionPart && stored == nil {
			continue
		}
		report.Objects++
		if _, err := getWhole(ctx, w.lease.Get, w.scheme.Keys, part, stored); errors.Is(err, ErrIntegrity) {
			report.Damaged, lost = append(report.Damaged, part+" "+hex.EncodeToString(stored.GetObject())), true
		} else if err != nil {
			return Report{}, err
		}
	}
	for _, described := range w.manifest.Segments {
		objects, err := segment.Audit(ctx, w.lease, w.scheme, described)
		if err != nil {
			return Report{}, err
		}
		for _, o := range objects {
			if report.Objects++; o.Damaged {
				report.Damaged, lost = append(report.Damaged, o.Kind+" "+hex.EncodeToString(o.Name)), lost || !o.Derived
			}
		}
	}
	if len(report.Damaged) == 0 {
		if err := w.probe(ctx); errors.Is(err, ErrIntegrity) {
			report.Damaged = []string{"index or hints: the store's answer is wrong"}
		} else {
			return report, err
		}
	}
	report.Repairable = !lost
	return report, fmt.Errorf("%w: %d of %d objects", ErrIntegrity, len(report.Damaged), report.Objects)
}

// probe runs a query over every block and shelf, since a store can lie about hashes.
func (w *work) probe(ctx context.Context) error {
	v, err := w.load(ctx)
	if err != nil {
		return err
	}
	if _, err := w.scan(ctx, v, []probe{{fixed: make([]int32, kernel.Padded(v.scheme.IndexDimension()))}}); err != nil {
		return err
	}
	return segment.ProbeShelves(ctx, w.lease, v.scheme, v.Segments)
}
