package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/federation"
)

// sums times the federation's schemes, for two sites that encrypt one after the other.
func (b *bench) sums() {
	// python-paillier gets a part of the weights, since its time is in proportion to them.
	const part = 20
	length := max(100_000/b.shrink, 10*part) / (10 * part) * (10 * part)
	python := b.startPeer("sums_peer.py")
	defer python.stop()
	b.heading("Summing %d weights, nine in ten of them zero, beside %s", length, python.name)

	var encryption, all time.Duration
	rounds := 0
	times := b.race(3, func(int) time.Duration {
		var round time.Duration
		encryption, round = b.sum(federate.Threshold, length, 3)
		all, rounds = all+round, rounds+1
		return encryption
	}, func(int) time.Duration { return python.time("dense4096", length) }, func(int) time.Duration { return python.time("dense8192", length) })
	b.figure("threshold", "a site %.1f ms; a whole sum %.0f ms", ms(times[0]), ms(all)/float64(rounds))
	b.figure("TenSEAL's CKKS, a site", "%.1f ms at degree 4,096; %.1f ms at 8,192", ms(times[1]), ms(times[2]))
	b.atLeast("gain on TenSEAL's best", ratio(slices.Min(times[1:]), times[0]), 1, "×")

	encryption, all = b.sum(federate.DoublyPermuted, length, 1)
	theirs := part * python.time("permuted", length/part)
	opening, total := python.ask("sum", length/part)
	if want := fmt.Sprint(2 * length / part / 10); total[0] != want {
		check(fmt.Errorf("python-paillier's sum is %s, want %s", total[0], want))
	}
	b.figure("doubly permuted", "a site %.1f s; a whole sum %.0f s", encryption.Seconds(), all.Seconds())
	b.figure("on python-paillier, by extrapolation", "a site %.1f s; a whole sum %.0f s", theirs.Seconds(), (2*theirs + part*opening).Seconds())
	b.atLeast("gain for a site", ratio(theirs, encryption), 2, "×")
	b.atLeast("gain for a whole sum", ratio(2*theirs+part*opening, all), 2, "×")
	b.atLeast("threshold's gain on doubly permuted, a site", ratio(encryption, times[0]), 100, "×")
}

// sum returns the times of the last of some rounds: a site's encryption with its pledge, and the whole.
func (b *bench) sum(scheme federate.Scheme, length, rounds int) (encryption, all time.Duration) {
	update := make([]float64, length)
	for i := 0; i < length; i += 10 {
		update[i] = 0.5
	}
	turn := make(chan struct{}, 1)
	logger := slog.New(sealings{slog.DiscardHandler, func(elapsed time.Duration) { encryption = elapsed; <-turn }})
	answer := func(context.Context, []byte) ([]float64, error) { turn <- struct{}{}; return update, nil }
	o := federate.Options{Scheme: scheme, MinSites: 2, Wait: time.Hour, Logger: logger}
	check(federation.Simulate(b.ctx, o, []federation.Answerer{answer, answer}, func(ctx context.Context, sum federation.Summer) error {
		for range rounds {
			start := time.Now()
			total, err := sum(ctx, nil, length)
			if all = time.Since(start); err != nil {
				return err
			}
			if !slices.EqualFunc(total.Values, update, func(got, each float64) bool { return got == 2*each }) {
				return fmt.Errorf("the sum under %s is wrong", scheme)
			}
		}
		return nil
	}))
	return encryption, all
}

// sealings is a log that passes on how long each site took to encrypt.
type sealings struct {
	slog.Handler
	report func(time.Duration)
}

func (sealings) Enabled(context.Context, slog.Level) bool { return true }

func (s sealings) Handle(_ context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if a.Key == "elapsed" {
			s.report(a.Value.Duration())
		}
	}
	return nil
}
