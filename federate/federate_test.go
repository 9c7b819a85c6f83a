package federate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSumsEqualThoseInTheClear(t *testing.T) {
	for _, c := range []struct {
		scheme              Scheme
		keyServices, length int
	}{{Threshold, 1, degree - 1}, {Threshold, 3, 2*degree + 5}, {DoublyPermuted, 1, 40}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			const sites = 4
			r := newRig(t, Options{Scheme: c.scheme, Sites: sites}, c.keyServices)
			updates := map[string]func(random *rand.Rand, site int) float64{
				"zeros":    func(*rand.Rand, int) float64 { return 0 },
				"negative": func(random *rand.Rand, _ int) float64 { return -random.ExpFloat64() },
				"maximal":  func(*rand.Rand, int) float64 { return MaxValue },
				"minimal":  func(*rand.Rand, int) float64 { return -MaxValue },
				"unequally sparse": func(random *rand.Rand, site int) float64 {
					return random.NormFloat64() * float64(1-min(1, random.IntN(1+site*site*3)))
				},
			}
			update := func(kind string, site int) (values []float64) {
				random := rand.New(rand.NewPCG(1, uint64(site)))
				for range c.length {
					values = append(values, updates[kind](random, site))
				}
				return values
			}
			var ends []func() ([]byte, error)
			for site := range sites {
				ends = append(ends, r.join(site, func(_ context.Context, kind []byte) ([]float64, error) { return update(string(kind), site), nil }))
			}
			for kind := range updates {
				sum := must(r.Sum(t.Context(), []byte(kind), c.length))
				for site := range sites {
					for i, v := range update(kind, site) {
						sum.Values[i] -= v
					}
				}
				if worst := max(slices.Max(sum.Values), -slices.Min(sum.Values)); worst > sites*Step/2 || sum.Sites != sites {
					t.Errorf("%s updates of %d sites are off by %g", kind, sum.Sites, worst)
				}
			}
			if err := r.Finish(t.Context(), []byte("done")); err != nil {
				t.Fatal(err)
			}
			for _, end := range ends {
				if result, err := end(); string(result) != "done" {
					t.Errorf("a site ended with %q and %v", result, err)
				}
			}
		})
	}
}

func TestASiteRefusesABadUpdate(t *testing.T) {
	r := newRig(t, Options{}, 1)
	var ends []func() ([]byte, error)
	for site, values := range [][]float64{{math.NaN()}, {math.Inf(-1)}, {MaxValue + 1}, {1, 2}} {
		ends = append(ends, r.join(site, always(values...)))
	}
	r.Wait = time.Millisecond
	for site := range 3 {
		r.join(10+site, func(context.Context, []byte) ([]float64, error) {
			for _, end := range ends {
				_, _ = end()
			}
			return []float64{1}, nil
		})
	}
	r.expectSum("", 3, 3)
	for i, want := range []string{"not finite", "not finite", "could wrap", "has 2 values"} {
		if _, err := ends[i](); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSitesThatDropOutOrAreLateSpoilNothing(t *testing.T) {
	r := newRig(t, Options{Sites: 5}, 1)
	for site := range 3 {
		r.join(site, always(1))
	}
	gone, resume, back := errors.New("gone"), make(chan struct{}), make(chan struct{})
	dropped := r.join(3, func(_ context.Context, question []byte) ([]float64, error) {
		return []float64{10}, map[bool]error{true: gone}[len(question) > 0]
	})
	r.join(4, func(_ context.Context, question []byte) ([]float64, error) {
		if string(question) == "late" {
			close(back)
			<-resume
			return []float64{1000}, nil
		}
		return []float64{100}, nil
	})
	r.expectSum("", 5, 113)

	// This site holds the round open until those two have their question.
	r.join(5, func(context.Context, []byte) ([]float64, error) {
		<-back
		_, _ = dropped()
		return []float64{0}, nil
	})
	r.Wait, r.MinSites = time.Millisecond, 4
	r.expectSum("late", 4, 3)
	if _, err := dropped(); !errors.Is(err, gone) {
		t.Errorf("got %v", err)
	}
	// Neither is waited for again, and the late update is in no sum.
	r.Wait = time.Hour
	r.expectSum("without them", 4, 3)
	close(resume)
	r.MinSites = 5
	r.expectSum("back", 5, 103)
}

func TestServersMayRestart(t *testing.T) {
	r := newRig(t, Options{}, 2)
	restart := make(chan struct{}, 1)
	var end func() ([]byte, error)
	for site := range 3 {
		end = r.join(site, func(context.Context, []byte) ([]float64, error) {
			select {
			case <-restart:
				r.keys[1].stop()
				r.keys[1].start(must(KeyService(r.o)))
			default:
			}
			return []float64{float64(site)}, nil
		})
	}
	r.expectSum("", 3, 3)
	restart <- struct{}{}
	r.expectSum("while a key service restarts", 3, 3)
	r.host.stop()
	r.startAggregator()
	r.expectSum("for a new aggregator", 3, 3)
	r.host.stop()
	r.startAggregator()
	must(0, r.Finish(t.Context(), []byte("from one with no sum")))
	r.host.stop()
	if result := must(end()); string(result) != "from one with no sum" {
		t.Errorf("got %q", result)
	}
}

func TestTooFewSitesGiveNoSum(t *testing.T) {
	r := newRig(t, Options{Wait: time.Millisecond}, 1)
	r.MinSites = 2 // The key service's own is 3.
	r.join(0, always(1))
	r.join(1, always(1))
	r.join(1, always(1))
	unpledged := r.optionsOf(2)
	unpledged.KeyServices = r.optionsOf(-1).KeyServices
	refused := r.joinWith(r.host.as(2), unpledged, always(1))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = refused()
		time.AfterFunc(300*time.Millisecond, cancel)
	}()
	if sum, err := r.Sum(ctx, nil, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", sum, err)
	}
	if _, err := refused(); !strings.Contains(fmt.Sprint(err), "a read token of its own") {
		t.Errorf("the aggregator's token pledged with %v", err)
	}
}

func TestASiteMustNameTheSchemeAndEveryKeyService(t *testing.T) {
	r := newRig(t, Options{}, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = r.Sum(ctx, nil, 1) }()
	site := 0
	for want, change := range map[string]func(*Options){
		"not pledged at key service 2 of 2": func(o *Options) { o.KeyServices = o.KeyServices[:1] },
		"does not use this key service": func(o *Options) {
			o.Patience, o.KeyServices = time.Millisecond, []Server{newHost(t).start(must(KeyService(r.o))).as(0)}
		},
		"serves federation/1/threshold": func(o *Options) { o.Scheme, o.KeyServices = DoublyPermuted, o.KeyServices[:1] },
	} {
		site++
		o := r.optionsOf(site)
		change(&o)
		if _, err := r.joinWith(r.host.as(site), o, always(1))(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
