package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sottodb/sotto/verify/timing"
)

// Nothing is timed here: each operation runs once in each class, and its t is given.
func TestEveryOperationRunsAndIsJudged(t *testing.T) {
	giving := func(value float64) func(timing.Case) timing.Result {
		return func(c timing.Case) timing.Result {
			c(false)()
			c(true)()
			return timing.Result{T: value}
		}
	}
	var out strings.Builder
	err := run(&out, "", giving(1))
	if !strings.HasPrefix(fmt.Sprint(err), "the planted leak was missed") || strings.Count(out.String(), "no difference") != len(operations) {
		t.Errorf("got %v after\n%s", err, &out)
	}
	if err := run(&out, "planted", giving(9)); err != nil {
		t.Error(err)
	}
	if err := run(&out, "power", giving(9)); !strings.Contains(fmt.Sprint(err), "exponent: the time depends") {
		t.Errorf("got %v", err)
	}
	if err := run(&out, "nothing", giving(1)); err == nil {
		t.Error("testing nothing passed")
	}
}
