package corpus

import (
	"context"
	"slices"
)

// textsAtOnce keeps the cores busy to nearly the end of each batch.
const textsAtOnce = 256

// IsText reports whether the item is a text that still needs its vector.
func (item Item) IsText() bool { return item.Vector == nil && !item.Delete }

// Encode gives the texts among some items their vectors, and keeps the order.
func Encode(ctx context.Context, items Items, vectorsOf func(context.Context, ...string) ([][]float32, error)) Items {
	return func(yield func(Item, error) bool) {
		var batch []Item
		var texts []string
		flush := func() bool {
			vectors, err := vectorsOf(ctx, texts...)
			if err != nil {
				yield(Item{}, err)
				return false
			}
			for _, item := range batch {
				if item.IsText() {
					item.Vector, vectors = vectors[0], vectors[1:]
				}
				if !yield(item, nil) {
					return false
				}
			}
			batch, texts = batch[:0], texts[:0]
			return true
		}
		for item, err := range items {
			if err != nil || len(batch) == 0 && !item.IsText() {
				if !yield(item, err) || err != nil {
					return
				}
				continue
			}
			if item.IsText() {
				texts = append(texts, item.Document)
			}
			item.Vector = slices.Clone(item.Vector)
			if batch = append(batch, item); len(batch) == textsAtOnce && !flush() {
				return
			}
		}
		if len(batch) > 0 {
			flush()
		}
	}
}
