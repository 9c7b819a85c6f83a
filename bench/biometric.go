package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
)

const templatesEach = 2

func personOf(row int) string { return fmt.Sprint("p", row/templatesEach) }

// addGallery adds templates with the command, and returns its time and peak memory.
func (b *bench) addGallery(c *sotto.Collection, name string, templates [][]float32, flags ...string) (time.Duration, float64) {
	data := writeFvecs(filepath.Join(b.folder, "gallery.fvecs"), templates)
	defer os.Remove(data)
	labels := writeFile(filepath.Join(b.folder, "people.txt"), func(w *bufio.Writer) {
		for row := range templates {
			fmt.Fprintln(w, personOf(row))
		}
	})
	elapsed, memory := b.sotto(append([]string{"add", name, data, "--labels", labels}, flags...)...)
	b.mustBeIndexed(c, len(templates))
	return elapsed, memory
}

func mustMatch(row int, decisions []biometric.Decision, err error) {
	if check(err); decisions[0].Label != personOf(row) {
		check(fmt.Errorf("template %d gave %+v", row, decisions[0]))
	}
}

func (b *bench) verify() {
	size, client := shape{2000, 512}, b.newClient(false)
	defer client.Close()
	b.heading("Verifying one to one, among %v, through a server on loopback", size)
	templates, c := unitVectors(1, size), client.Collection("verify")
	b.addGallery(c, "verify", templates)
	matcher, peer := must(biometric.New(b.ctx, c, biometric.Options{Threshold: new(0.5)})), newStockBFV()
	stored := peer.encryptTemplate(templates[0])
	times := b.race(max(2, 40/b.shrink), whole(func(row int) {
		decisions, err := matcher.Verify(b.ctx, biometric.Claim{Label: personOf(row), Probe: templates[row]})
		mustMatch(row, decisions, err)
	}), whole(func(int) {
		if cosine := peer.verify(stored, templates[0]); math.Abs(cosine-1) > 0.05 {
			check(fmt.Errorf("BFV gave a template a cosine of %v with itself", cosine))
		}
	}))
	b.figure("Sotto", "%.2f ms", ms(times[0]))
	b.figure("Boddeti's method on Lattigo, in memory", "%.2f ms, %.0f KB a template", ms(times[1]), float64(stored.BinarySize())/1000)
	b.atLeast("Sotto's gain", ratio(times[1], times[0]), 2, "×")
	b.atMost("stored for each template", float64(b.storedBytes("verify"))/float64(size.rows)/1000, 8, " KB")
	check(c.Drop(b.ctx))
}

func (b *bench) identify() {
	size, client := shape{max(10_000_000/b.shrink, 2*bfvSlots), 32}, b.newClient(false)
	defer client.Close()
	b.heading("Identifying among %v, through a server on loopback", size)
	templates, c := unitVectors(1, size), client.Collection("identify")
	adding, addMemory := b.addGallery(c, "identify", templates)
	b.figure("sotto add", "%.0f s, with %.0f MB at the peak", adding.Seconds(), addMemory)

	// HERS's time is proportional to the blocks, apart from the probe's encryption, which is left out.
	peer, peerRows := newStockBFV(), min(size.rows/bfvSlots, 8*runtime.GOMAXPROCS(0))*bfvSlots
	templates = unitVectors(1, shape{peerRows, size.dimension})
	debug.FreeOSMemory()
	blocks, probe := peer.encryptGallery(templates), peer.encryptProbe(templates[7])
	matcher := must(biometric.New(b.ctx, c, biometric.Options{Threshold: new(0.99)}))
	times := b.race(2, whole(func(row int) {
		decisions, err := matcher.Identify(b.ctx, templates[row])
		mustMatch(row, decisions, err)
	}), whole(func(int) {
		if peer.identify(blocks, probe) != 7 {
			check(errors.New("HERS did not find a stored template"))
		}
	}))
	theirs := times[1] * time.Duration(size.rows) / time.Duration(peerRows)
	b.figure("Sotto", "%.0f ms; %.1f s for 100M, by extrapolation", ms(times[0]), times[0].Seconds()*1e8/float64(size.rows))
	b.figure("HERS's method on Lattigo, in memory", "%.0f ms for %d; %.1f s for all, by extrapolation", ms(times[1]), peerRows, theirs.Seconds())
	b.atLeast("Sotto's gain", ratio(theirs, times[0]), 200, "×")

	one := writeFvecs(filepath.Join(b.folder, "one.fvecs"), templates[:1])
	b.sotto("identify", "identify", "--queries", one, "--threshold", "0.99") // which fills its cache
	elapsed, memory := b.sotto("identify", "identify", "--queries", one, "--threshold", "0.99")
	b.figure("sotto identify as a new process", "%.1f s, with %.0f MB at the peak", elapsed.Seconds(), memory)
	b.figure("the index, which the server maps", "%.0f MB", float64(must(c.Info(b.ctx)).IndexBytes)/1e6)
	check(c.Drop(b.ctx))
}

// stages times each way to search templates of 512 dimensions.
func (b *bench) stages() {
	private, revealing := b.newClient(false), b.newClient(true)
	defer private.Close()
	defer revealing.Close()
	b.heading("One search of 512 dimensions, in full and reduced to 32, with a shortlist of 50")
	for _, rows := range []int{4000, 50_000, 500_000} {
		if b.shrink > 1 && rows > 4000 {
			break
		}
		templates := unitVectors(1, shape{rows, 512})
		full, reduced := private.Collection("full"), private.Collection("reduced")
		b.addGallery(full, "full", templates)
		b.addGallery(reduced, "reduced", templates, "--reduce", "32", "--reduce-by", "pca")
		searching := func(c *sotto.Collection, oneStage bool) contender {
			return whole(func(row int) {
				if hits := must(c.Search(b.ctx, sotto.Query{Vector: templates[row], K: 1, OneStage: oneStage})); hits[0].ID != fmt.Sprint(row) {
					check(fmt.Errorf("row %d found %s", row, hits[0].ID))
				}
			})
		}
		times := b.race(2, searching(full, false), searching(reduced, true), searching(reduced, false), searching(revealing.Collection("reduced"), false))
		b.figure(fmt.Sprint(rows, " templates"), "full %.1f ms; one stage %.1f; two, private %.1f; two, revealed %.1f; stored %.0f and %.0f MB",
			ms(times[0]), ms(times[1]), ms(times[2]), ms(times[3]), float64(b.storedBytes("full"))/1e6, float64(b.storedBytes("reduced"))/1e6)
		for _, name := range []string{"full", "reduced"} {
			b.sotto("drop", name)
			for _, client := range []*client{private, revealing} {
				_ = client.Collection(name).Accept(b.ctx) // which fails for one that never saw it
			}
		}
	}
}
