package biometric

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/testkit"
)

// unitCrowd has one template of length 1 for each person, as many face models give them.
func unitCrowd(people int) (records []sotto.Record) {
	rng := rand.New(rand.NewPCG(3, 4))
	for person := range people {
		vector := make([]float32, 64)
		for i := range vector {
			vector[i] = float32(rng.IntN(2)*2-1) / 8
		}
		records = append(records, template(fmt.Sprint("p", person), vector...))
	}
	return records
}

func TestAShortProbeIsNotEveryone(t *testing.T) {
	ctx, records := t.Context(), unitCrowd(60)
	c := indexed(t, sotto.Settings{Metric: sotto.L2}, records)
	testkit.Need(Calibrate(ctx, c, 0.01))(t)
	short := slices.Clone(records[0].Vector)
	for i := range short {
		short[i] *= 1e-9
	}
	decisions := testkit.Need(testkit.Need(New(ctx, c, Options{}))(t).Verify(ctx, Claim{"p0", records[0].Vector}, Claim{"p1", short}, Claim{"p2", short}))(t)
	if !decisions[0].Match || decisions[1].Match || decisions[2].Match {
		t.Errorf("got %+v", decisions)
	}
}

func TestADeviceCannotMakeStrangersMatch(t *testing.T) {
	ctx, store, owner, device := t.Context(), filepath.Join(t.TempDir(), "store"), testkit.Need(sotto.NewKey())(t), testkit.Need(sotto.NewKey())(t)
	open := func(key *sotto.Key, name string) *sotto.Collection {
		db := testkit.Need(sotto.Open(store, key, &sotto.Options{StateDir: t.TempDir(), Owners: []string{owner.Fingerprint()}}))(t)
		t.Cleanup(func() { testkit.Need(0, db.Close())(t) })
		return db.Collection(name)
	}
	for name, records := range map[string][]sotto.Record{"unit": unitCrowd(21), "free": crowd(21, 0)} {
		c, stranger := open(owner, name), records[len(records)-1].Vector
		testkit.Need(0, c.Create(ctx, sotto.Settings{Metric: sotto.L2}))(t)
		testkit.Need(c.Add(ctx, records[:len(records)-1]...))(t)
		testkit.Need(Calibrate(ctx, c, 0.02))(t)
		testkit.Need(0, c.EditGallery(ctx, func(g *sotto.Gallery) error {
			g.Devices["door"] = sotto.Device{Fingerprint: device.Fingerprint()}
			return nil
		}))(t)
		matcher := testkit.Need(New(ctx, c, Options{}))(t)
		before := testkit.Need(matcher.Identify(ctx, stranger))(t)[0]

		// Enough far templates move the centre that scores are precise around.
		far, short := make([]float32, len(stranger)), make([]float32, len(stranger))
		far[0], short[0] = 1e9, 1e-9
		people := []sotto.Person{{Label: "far", Templates: slices.Repeat([][]float32{far}, sotto.MaxTemplates)}}
		if name == "unit" {
			people = append(people, sotto.Person{Label: "short", Templates: [][]float32{short}})
		}
		testkit.Need(open(device, name).Enrol(ctx, people...))(t)
		testkit.Need(c.TakeIn(ctx))(t)
		if after := testkit.Need(matcher.Identify(ctx, stranger))(t)[0]; after != before {
			t.Errorf("%s: a stranger was %+v, and is %+v", name, before, after)
		}
		testkit.Need(open(device, name).Enrol(ctx, sotto.Person{Label: "new", Templates: [][]float32{stranger}}))(t)
		testkit.Need(0, testkit.Need(c.TakeIn(ctx))(t)[0].Refusal)(t)
	}
}

func TestOddTemplatesLeaveTheRatesRight(t *testing.T) {
	for m, odd := range map[sotto.Metric][]float32{sotto.L2: {1e5, 3e38}, sotto.Cosine: make([]float32, 8)} {
		records := crowd(60, 0)
		for i, x := range odd {
			records = append(records, template(fmt.Sprint("odd", i), slices.Repeat([]float32{x}, 8)...))
		}
		r := testkit.Need(Measure(t.Context(), indexed(t, sotto.Settings{Metric: m}, records), 0.005))(t)
		if m == sotto.Cosine {
			records = records[:len(records)-len(odd)]
		}
		if rate, _ := plainRates(records, testkit.Need(metric.Parse(string(m)))(t), r.Threshold); math.Abs(rate-r.FalseMatchRate) > 3e-4 || rate < 0.004 {
			t.Errorf("%s: at %v the rate is %v, and is given as %v", m, r.Threshold, rate, r.FalseMatchRate)
		}
	}
}
