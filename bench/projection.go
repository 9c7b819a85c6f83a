package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sottodb/sotto/research/projection"
)

const projectionFeatures = 7

// keysOf returns the rows of a user's keys, which are the ciphertexts of the unit vectors.
// A generator with the same seed draws the same key.
func keysOf(user *projection.User) (rows [][]float32) {
	for seed := uint64(1); len(rows) < user.Params().Keys*projectionFeatures; seed++ {
		var key [][]float32
		for i := range projectionFeatures {
			unit := make([]float32, projectionFeatures)
			unit[i] = 1
			key = append(key, must(user.Project(nil, unit, projection.NewRand(seed))))
		}
		if !slices.ContainsFunc(rows, func(row []float32) bool { return slices.Equal(row, key[0]) }) {
			rows = append(rows, key...)
		}
	}
	return rows
}

func (b *bench) projection() {
	const rows = 1000
	rng := projection.NewRand(1)
	system := must(projection.Train(b.ctx, projection.Params{Examples: max(200, 5000/b.shrink)}, rng)).Deal(rng)
	// Only the keys of this one are used, so it needs no real training.
	eight := must(projection.Train(b.ctx, projection.Params{Basic: true, Keys: 8, Examples: 1}, rng)).Deal(rng).User
	model, width := system.Cloud.Bank()[0], system.User.Params().Width()
	vectors := projection.Synthetic(rows, projectionFeatures, rng)
	stored := must(system.Owner.Project(projection.Synthetic(rows, projectionFeatures, rng), rng))[0]
	out := must(system.User.Project(nil, vectors, rng))
	var joined, weights []float32
	for row := range rows {
		joined = append(append(joined, out[row*width:][:width]...), stored[row*width:][:width]...)
	}
	for _, weight := range append(slices.Clone(model.Terms().Weights), model.Terms().Bias) {
		weights = append(weights, float32(weight))
	}
	folder := must(os.MkdirTemp(b.folder, "projection"))
	split := func(values []float32, n int) [][]float32 { return slices.Collect(slices.Chunk(values, n)) }
	for name, matrix := range map[string][][]float32{
		"vectors": split(vectors, projectionFeatures), "keys1": keysOf(system.User), "keys8": keysOf(eight),
		"joined": split(joined, 2*width), "support": split(model.Terms().Vectors, 2*width), "weights": split(weights, 1),
	} {
		writeFvecs(filepath.Join(folder, name+".fvecs"), matrix)
	}
	p := b.startPeer("projection_peer.py", folder)
	defer p.stop()

	// against races a request with work, whose last value must be the peer's if that gives one.
	against := func(what, request string, count int, work func() []float32) {
		ours := work()
		if _, theirs := p.ask(request, count); len(theirs) > 0 && !(math.Abs(must(strconv.ParseFloat(theirs[0], 64))-float64(ours[len(ours)-1])) < 1e-4) {
			check(fmt.Errorf("%s: %g here, and %s there", what, ours[len(ours)-1], theirs[0]))
		}
		// OpenBLAS's idle threads spin for longer than a race's own pause.
		rest := func(n int) time.Duration {
			if n == 0 && b.shrink == 1 {
				time.Sleep(150 * time.Millisecond)
			}
			return 0
		}
		times := b.race(50, rest, whole(func(int) { work() }), func(int) time.Duration { return p.time(request, count) })[1:]
		b.figure(what, "%.4f ms, against %.4f ms", ms(times[0]), ms(times[1]))
		b.atLeast("  gain", ratio(times[1], times[0]), 2, "×")
	}
	b.heading("The projection scheme, with %d support vectors, beside %s", len(weights)-1, p.name)
	against("project 1,000 vectors one by one", "singly", rows, func() (last []float32) {
		for vector := range slices.Chunk(vectors, projectionFeatures) {
			last = must(system.User.Project(out[:0], vector, rng))
		}
		return last
	})
	against("project them at once", "batch", rows, func() []float32 { return must(system.User.Project(out[:0], vectors, rng)) })
	against("the same, each with one of 8 keys", "drawn", rows, func() []float32 { return must(eight.Project(out[:0], vectors, rng)) })
	for _, request := range []string{"sklearn", "numpy"} {
		for _, pairs := range []int{1, max(10, rows/b.shrink)} {
			against(fmt.Sprintf("predict %d, against %s", pairs, request), request, pairs, func() []float32 { return model.Predict(joined[:pairs*2*width]) })
		}
	}
}
