package dose

import (
	"testing"

	"github.com/sottodb/sotto/verify"
	"github.com/sottodb/sotto/verify/words"
)

func protocol(bits int) verify.Protocol[int64, Range] {
	return verify.Protocol[int64, Range]{
		Spec: func(dose int64, safe Range) verify.Outcome {
			return verify.Outcome{Client: safe.Low <= dose && dose < safe.High}
		},
		Client: func(e *verify.Env, dose int64) any { return Ask(e.Party, bits, dose) },
		Owner:  func(e *verify.Env, safe Range) any { Answer(e.Party, bits, safe); return nil },
	}
}

func TestSpecification(t *testing.T) {
	if err := protocol(32).Test([]int64{0, 250, 500, 1<<31 - 1}, []Range{{0, 0}, {250, 500}}); err != nil {
		t.Error(err)
	}
}

func TestLeaks(t *testing.T) {
	ranges := []Range{{0, 1}, {1, 2}, {2, 3}, {1, 3}}
	if _, err := protocol(3).Check([]int64{0, 1, 2, 3}, ranges, verify.Bounds{}); err != nil {
		t.Error(err)
	}
}

func signsTellTheRange(dose, low, high int32) bool {
	if dose < 0 || low < 0 || high < low {
		return true
	}
	return ((dose-low)^(dose-high) < 0) == (low <= dose && dose < high)
}

func TestWords(t *testing.T) { words.Test(t, signsTellTheRange) }
