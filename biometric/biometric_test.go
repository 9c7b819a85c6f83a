package biometric

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/testkit"
)

// indexed returns a collection whose records are all in the server's index.
func indexed(t *testing.T, settings sotto.Settings, records []sotto.Record) *sotto.Collection {
	db := testkit.Need(sotto.Open(filepath.Join(t.TempDir(), "store"), testkit.Need(sotto.NewKey())(t), &sotto.Options{StateDir: t.TempDir()}))(t)
	t.Cleanup(func() { testkit.Need(0, db.Close())(t) })
	c := db.Collection("gallery")
	testkit.Need(0, c.Create(t.Context(), settings))(t)
	testkit.Need(c.Add(t.Context(), records...))(t)
	testkit.Need(0, c.Compact(t.Context()))(t)
	if info := testkit.Need(c.Info(t.Context()))(t); info.Indexed != len(records) {
		t.Fatalf("%d of %d records are indexed", info.Indexed, len(records))
	}
	return c
}

func template(label any, vector ...float32) sotto.Record {
	return sotto.Record{Vector: vector, Metadata: map[string]any{sotto.LabelField: label}}
}

// crowd has one to four templates of each person, around an origin.
func crowd(people int, origin float32) (records []sotto.Record) {
	rng := rand.New(rand.NewPCG(1, 2))
	for person := range people {
		var face [8]float64
		for i := range face {
			face[i] = rng.NormFloat64()
		}
		for range 1 + person%4 {
			r := template(fmt.Sprint("p", person), make([]float32, len(face))...)
			for i := range face {
				r.Vector[i] = origin + float32(face[i]+0.4*rng.NormFloat64())
			}
			records = append(records, r)
		}
	}
	return records
}

func TestDecisions(t *testing.T) {
	ctx := t.Context()
	for m, threshold := range map[sotto.Metric]float64{sotto.Cosine: 0.9, sotto.L2: 1.1} {
		c := indexed(t, sotto.Settings{Metric: m}, []sotto.Record{
			template("a", 1, 0, 0), template("a", 0, 2, 0), template(7, 0, 0, 2), template(nil, 0, 2, 0.1), {Vector: []float32{0, 2, 0.1}},
		})
		if _, err := New(ctx, c, Options{}); !errors.Is(err, ErrUncalibrated) {
			t.Errorf("with no threshold: %v", err)
		}
		matcher := testkit.Need(New(ctx, c, Options{Threshold: &threshold}))(t)
		second, seven := []float32{0, 2, 0.1}, []float32{0, 0, 2}
		brief := func(decisions []Decision, err error) (text string) {
			for _, d := range testkit.Need(decisions, err)(t) {
				text += fmt.Sprintf("%v %q %q; ", d.Match, d.Label, d.Nearest)
			}
			return text
		}
		got := brief(matcher.Verify(ctx, Claim{"a", second}, Claim{"7", second}, Claim{"7", seven}, Claim{"7.0", seven},
			Claim{"A", second}, Claim{"", second}, Claim{"a", []float32{0, 0, 0}}))
		if want := `true "a" "a"; false "" "7"; true "7" "7"; false "" ""; false "" ""; false "" ""; false "" "a"; `; got != want {
			t.Errorf("%s: verified %s", m, got)
		}
		if got, want := brief(matcher.Identify(ctx, second, seven, []float32{-3, -2, 1})), `true "a" "a"; true "7" "7"; false "" "7"; `; got != want {
			t.Errorf("%s: identified %s", m, got)
		}
		matcher = testkit.Need(New(ctx, c, Options{Threshold: &threshold, Where: sotto.Filter{"label": sotto.Filter{"$ne": "a"}}}))(t)
		if got := brief(matcher.Verify(ctx, Claim{"a", second})); got != `false "" ""; ` {
			t.Errorf("%s: with a filter, verified %s", m, got)
		}
	}
}

func TestClaimsLookAlike(t *testing.T) {
	records := crowd(40, 0)
	matcher, first := testkit.Need(New(t.Context(), indexed(t, sotto.Settings{}, records), Options{Threshold: new(0.5)}))(t), ""
	testkit.Need(matcher.Identify(t.Context(), records[0].Vector))(t) // which syncs the tag
	for _, label := range []string{"p0", "p3", "nobody at all"} {
		ctx, watch := link.NewWatch(t.Context())
		testkit.Need(matcher.Verify(ctx, Claim{label, records[0].Vector}))(t)
		seen := ""
		for _, call := range watch.Calls(ctx) {
			seen += fmt.Sprintln(call.Method, call.Up.Bytes, call.Down.Bytes)
		}
		if first == "" {
			first = seen
		}
		if seen != first || !strings.Contains(seen, "Scan") {
			t.Errorf("%s sent\n%sand p0 sent\n%s", label, seen, first)
		}
	}
}

// plainRates tries every template against every person, one number at a time.
func plainRates(records []sotto.Record, m metric.Metric, threshold float64) (falseMatches, falseNonMatches float64) {
	var impostors, genuine float64
	for i, probe := range records {
		passed := map[any]bool{}
		for j, r := range records {
			if label := r.Metadata[sotto.LabelField]; i != j {
				passed[label] = passed[label] || m.Compare(m.Score(probe.Vector, r.Vector), threshold) <= 0
			}
		}
		for label, pass := range passed {
			if label != probe.Metadata[sotto.LabelField] {
				if impostors++; pass {
					falseMatches++
				}
			} else if genuine++; !pass {
				falseNonMatches++
			}
		}
	}
	return falseMatches / impostors, falseNonMatches / genuine
}

func TestCalibrationAgreesWithItsPlainTwin(t *testing.T) {
	for m, origin := range map[sotto.Metric]float32{sotto.Cosine: 0, sotto.L2: 1e4} {
		ctx, records := t.Context(), crowd(120, origin)
		c := indexed(t, sotto.Settings{Metric: m}, records)
		r := testkit.Need(Calibrate(ctx, c, 0.002))(t)
		for _, p := range []Point{r.Point, r.Curve[0], r.Curve[len(r.Curve)-1]} {
			matches, nonMatches := plainRates(records, testkit.Need(metric.Parse(string(m)))(t), p.Threshold)
			if math.Abs(matches-p.FalseMatchRate) > 6e-5 || math.Abs(nonMatches-*p.FalseNonMatchRate) > 0.008 {
				t.Errorf("%s at %v: got %v and %v, want %v and %v", m, p.Threshold, p.FalseMatchRate, *p.FalseNonMatchRate, matches, nonMatches)
			}
		}
		if r.FalseMatchRate > 0.002 || r.FalseMatchRate < 0.0018 || r.People != 120 || math.Abs(r.IdentifyRate-0.2136) > 1e-4 {
			t.Errorf("%s: got %+v", m, r)
		}
		_, err := Calibrate(ctx, c, 0.0004)
		testkit.WantError(t, err, "takes 123 labelled people to measure, and the gallery's 120 support 0.00042")
		if got := testkit.Need(New(ctx, c, Options{}))(t).threshold; got != r.Threshold {
			t.Errorf("the stored threshold is %v, want %v", got, r.Threshold)
		}
	}
}

func TestGalleriesThatAreRefused(t *testing.T) {
	var twins []sotto.Record
	for person := range 20 {
		twins = append(twins, template(person, 1, float32(person%2)))
	}
	for want, c := range map[string]*sotto.Collection{
		"under dot":           indexed(t, sotto.Settings{Metric: sotto.Dot}, twins),
		"to be filterable":    indexed(t, sotto.Settings{Filterable: []string{}}, twins),
		"more than one label": indexed(t, sotto.Settings{}, twins),
		"the gallery has 0":   indexed(t, sotto.Settings{}, nil),
	} {
		_, err := Calibrate(t.Context(), c, 0.1)
		testkit.WantError(t, err, want)
	}
}

func TestALargeGalleryIsSampledByPerson(t *testing.T) {
	s := testkit.Need(drawSample(func(yield func(sotto.Record, error) bool) {
		for i := range 90_000 {
			yield(template(fmt.Sprint(i%30_000), 1), nil)
		}
	}, sotto.Cosine))(t)
	if s.everyone != 30_000 || s.templates != 3*len(s.people) || s.templates > maxTemplates || s.templates < maxTemplates*9/10 {
		t.Errorf("%d templates of %d of %d people", s.templates, len(s.people), s.everyone)
	}
}

func TestLFW(t *testing.T) {
	folder := testkit.Data(t, "lfw-facenet") + "/"
	var gallery []sotto.Record
	var probes [][]float32
	var own, others []Claim
	for row, err := range testkit.Need(input.Open([]string{folder + "embeddings.fvecs"}, input.Options{Labels: folder + "labels.txt"}))(t).Rows() {
		r := template(testkit.Need(row, err)(t).Metadata[sotto.LabelField], append([]float32(nil), row.Vector...)...)
		if (len(gallery)+len(probes))%5 != 0 {
			gallery = append(gallery, r)
			continue
		}
		probes, own = append(probes, r.Vector), append(own, Claim{r.Metadata[sotto.LabelField].(string), r.Vector})
	}
	for i, claim := range own {
		others = append(others, Claim{own[(i+100)%len(own)].Label, claim.Probe})
	}
	ctx, c := t.Context(), indexed(t, sotto.Settings{}, gallery)
	testkit.Need(Calibrate(ctx, c, 0.01))(t)
	matcher := testkit.Need(New(ctx, c, Options{}))(t)
	count := func(decisions []Decision, right func(int, Decision) bool) (n int) {
		for i, d := range decisions {
			if right(i, d) {
				n++
			}
		}
		return n
	}
	if right := count(testkit.Need(matcher.Identify(ctx, probes...))(t), func(i int, d Decision) bool { return d.Label == own[i].Label }); right != 584 {
		t.Errorf("%d of %d were identified, want 584", right, len(probes))
	}
	// The probes had no part in the calibration. Of 585, about 6 impostors should pass.
	passes := func(_ int, d Decision) bool { return d.Match }
	if genuine, impostors := count(testkit.Need(matcher.Verify(ctx, own...))(t), passes), count(testkit.Need(matcher.Verify(ctx, others...))(t), passes); genuine < 582 || impostors > 14 {
		t.Errorf("%d true and %d false claims passed", genuine, impostors)
	}
}

func TestFarTemplatesLetNoStrangerIn(t *testing.T) {
	records := crowd(20, 0)
	stranger := crowd(21, 0)[len(records)].Vector
	for range 2 * len(records) {
		records = append(records, template("far", 1e6, -1e6, 1e6, 1e6, 1e6, -1e6, 1e6, 1e6))
	}
	ctx, c := t.Context(), indexed(t, sotto.Settings{Metric: sotto.L2}, records)
	if blurred := testkit.Need(c.Search(ctx, sotto.Query{Vector: stranger, K: 1}))(t)[0]; blurred.Score > 1 {
		t.Fatalf("the far templates blur nothing: the distance is %v", blurred.Score)
	}
	if d := testkit.Need(testkit.Need(New(ctx, c, Options{Threshold: new(1.0)}))(t).Identify(ctx, stranger))(t)[0]; d.Match {
		t.Errorf("got %+v", d)
	}
}
