package model

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"strings"

	"github.com/sottodb/sotto/internal/table"
)

const (
	// maxItems bounds every list but a tree's nodes: no model has more trees or classes.
	maxItems = max(table.MaxFeatures, MaxTrees, MaxClasses)
	maxNodes = 2*MaxSplits + MaxTrees
	// minNodeBytes is the size of the shortest test, and of the shortest leaf.
	minNodeBytes = len(`{"yes":1,"no":2}`)
)

// CheckLengths refuses JSON with lists that no model could have, and keeps none of it. It comes
// before decoding, which makes a whole node or column of as little as "0,", and so could take
// over a hundred times a file's size. Faults of syntax are left to the decoder.
func CheckLengths(data []byte) error {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for field, nodes := "", 0; ; {
		depth := d.StackDepth()
		within, count := d.StackIndex(depth)
		token, err := d.ReadToken()
		switch {
		case err != nil || d.StackDepth() == 0:
			return nil //nolint:nilerr // The decoder says more about it.
		case depth == 1 && within == jsontext.KindBeginObject && count%2 == 0:
			field = token.String()
		case within != jsontext.KindBeginArray || token.Kind() == jsontext.KindEndArray:
		case depth == 3 && strings.EqualFold(field, "trees"): // as the decoder matches names
			if nodes++; nodes > maxNodes {
				return errTooManySplits
			} else if nodes*minNodeBytes > len(data) {
				return fmt.Errorf("the model is damaged: its trees have more nodes than %d bytes can describe", len(data))
			}
		case count == maxItems:
			return fmt.Errorf("a list has more than %d items, which is too many for a model, at %.80q", maxItems, d.StackPointer().Parent())
		}
	}
}
