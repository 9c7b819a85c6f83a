package quota

import (
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuotaRefillsEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ledger Ledger
		q := ledger.Of("a", 24)
		if q.Take(25) || q.Take(-1) || !q.Take(20) || q.Take(5) || ledger.Of("a", 99).Left() != 4 || ledger.Of("b", 7).Left() != 7 {
			t.Fatalf("%d are left", q.Left())
		}
		if wait := q.Until(6).Round(time.Second); wait != 2*time.Hour || q.Until(4) != 0 {
			t.Errorf("6 return in %v, and 4 in %v", wait, q.Until(4))
		}
		if time.Sleep(2*time.Hour + time.Second); q.Left() != 6 {
			t.Errorf("%d are left after two hours", q.Left())
		}
		if time.Sleep(3 * Day); q.Left() != 24 {
			t.Errorf("%d are left after three days", q.Left())
		}
	})
}

func TestExtremeQuotas(t *testing.T) {
	var ledger Ledger
	if q := ledger.Of("none", 0); q.Take(1) || !q.Take(0) || q.Left() != 0 {
		t.Errorf("an empty quota has %d left", q.Left())
	}
	if q := ledger.Of("all", math.MaxInt); !q.Take(1) || q.Left() < math.MaxInt/2 {
		t.Errorf("the largest quota has %d left", q.Left())
	}
}
