package ot

import (
	"testing"

	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) { words.Test(t, swapTradesBits) }

func swapTradesBits(a, b, mask uint64) bool {
	for shift := uint(1); shift < 64; shift *= 2 {
		gotA, gotB := swap(a, b, shift, mask)
		if gotA != a&^(mask<<shift)|(b&mask)<<shift || gotB != b&^mask|a>>shift&mask {
			return false
		}
	}
	return true
}
