package lattice

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A library is some shelves, as client and server hold them.
type library struct {
	*ShelfSecret
	shelves, hints [][]byte
	seeds          []Seed
	tag            Tag
}

func newLibrary(widths ...int) library {
	x := library{ShelfSecret: NewShelfSecret(testKey)}
	x.tag = x.NewTag()
	for i, width := range widths {
		shelf, hint := make([]byte, width*scan.SlotBytes), make([]byte, scan.HintBytes)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(shelf)
		x.shelves, x.hints, x.seeds = append(x.shelves, shelf), append(x.hints, hint), append(x.seeds, x.Shelve(hint, x.tag, shelf))
	}
	return x
}

// run plays a server that passes each answer through spoil.
func (x library) run(t testing.TB, reads []*Read, spoil func(shelf int, answer []byte)) error {
	var sent [][]byte
	for _, r := range reads {
		sent = append(sent, r.Bytes)
	}
	batch, err := scan.NewReads(sent)
	if err != nil {
		t.Fatal(err)
	}
	round := x.NewRound(reads, x.seeds, x.tag)
	for shelf := range x.shelves {
		answer := make([]byte, len(reads)*scan.SlotAnswerBytes)
		batch.AnswerShelf(answer, x.shelves[shelf], x.hints[shelf])
		spoil(shelf, answer)
		_ = round.Receive(shelf, answer)
	}
	return round.Finish()
}

func TestReadsReturnTheirSlots(t *testing.T) {
	x := newLibrary(scan.MaxColumns, scan.RunColumns, 17*scan.RunColumns)
	for _, columns := range [][]int{{0}, {127, 128, 17*128 - 1, scan.MaxColumns - 1}} {
		var reads []*Read
		for _, column := range columns {
			reads = append(reads, x.Read(column, []int{0, 1, 2}))
		}
		if err := x.run(t, reads, func(int, []byte) {}); err != nil {
			t.Fatal(err)
		}
		for shelf, data := range x.shelves {
			for n, slot := range x.Open(reads, shelf, x.seeds[shelf]) {
				want := make([]byte, scan.SlotBytes) // past a narrow shelf's edge
				copy(want, data[min(columns[n]*scan.SlotBytes, len(data)):])
				if !bytes.Equal(slot, want) {
					t.Fatalf("shelf %d, column %d is wrong", shelf, columns[n])
				}
			}
		}
	}
}

func TestEveryShelfAndEveryReadIsChecked(t *testing.T) {
	x := newLibrary(scan.RunColumns, scan.RunColumns)
	for spoiledShelf := range 2 {
		for spoiledRead := range 2 {
			err := x.run(t, []*Read{x.Read(3, []int{0}), x.Read(0, nil)}, func(shelf int, answer []byte) {
				if shelf == spoiledShelf {
					answer[(spoiledRead+1)*scan.SlotAnswerBytes-4] ^= 1 << 5 // the lowest bit of a word
				}
			})
			if !errors.Is(err, ErrForged) {
				t.Errorf("shelf %d, read %d: got %v", spoiledShelf, spoiledRead, err)
			}
		}
	}
}

func TestReadsAreMaskedAndFreshlyNoisy(t *testing.T) {
	const column = 300
	k := NewShelfSecret(testKey)
	eachTwin(t, func(w twin) {
		if w.limb != 0 {
			return
		}
		decrypt := func() (noise, z []int32) {
			words := make([]int32, scan.ReadWords)
			kernel.Unpack(words, k.Read(column, nil).Bytes)
			requireSpread(t, "a read", words, uniformVariance)
			z, noise = words[:scan.HintColumns], words[scan.HintColumns:]
			noise[column] -= byteScale
			for run := range 8 {
				mask := w.full.NewPoly()
				for i := range rank {
					w.addProduct(mask, w.subPoly(z, i, rank), w.subPoly(k.g, i*runs+run, rank*runs), groups)
				}
				for n, chunk := range slices.Collect(slices.Chunk(w.coefficients(mask), lanes)) {
					noise[run*groups+n] = scan.Moduli[0].Centre(int64(noise[run*groups+n] + chunk[0]))
				}
			}
			requireSpread(t, "a read's noise", noise[:8*groups], noiseVariance)
			return noise[:8*groups], z
		}
		noise, z := decrypt()
		otherNoise, otherZ := decrypt()
		requireUnrelated(t, "noise of two reads", noise, otherNoise)
		requireUnrelated(t, "z of two reads", z, otherZ)
	})
}

// A hint without its pad would be linear in g, and that of an empty shelf zero.
func TestHintsArePaddedAfresh(t *testing.T) {
	k := NewShelfSecret(testKey)
	var tiles [][]int32
	for range 2 {
		hint := make([]byte, scan.HintBytes)
		k.Shelve(hint, k.NewTag(), make([]byte, scan.RunColumns*scan.SlotBytes))
		for tile := range 2 {
			words := make([]int32, scan.HintColumns*lanes)
			kernel.Unpack(words, hint[tile*scan.HintTileBytes:][:scan.HintTileBytes])
			requireSpread(t, "a hint", words, uniformVariance)
			for _, other := range tiles {
				requireUnrelated(t, "two pads", words, other)
			}
			tiles = append(tiles, words)
		}
	}
}

// The stored fixture is too small to have shelves, so this pins their format:
// the secrets, what a seed gives, and a hint without its pad.
func TestShelfFormatIsPinned(t *testing.T) {
	x, digest := newLibrary(2*scan.RunColumns), sha256.New()
	pin := func(words []int32) { _ = binary.Write(digest, binary.LittleEndian, words) }
	words, pad := make([]int32, tileWords), make([]int32, tileWords)
	for _, tile := range []int{0, 5, groups - 1} {
		kernel.Unpack(words, x.hints[0][tile*scan.HintTileBytes:][:scan.HintTileBytes])
		drawPad(new(sampler), x.seeded(x.seeds[0]), tile, pad)
		scan.Moduli[0].AddScaled(words, pad, &limbs()[0].minusDigitWeights[0])
		pin(words)
		drawPad(new(sampler), x.seeded(Seed{1}), tile, pad)
		pin(pad)
	}
	pin(x.lambda[0])
	pin(expand(x.seeded(Seed{1}), labelRho, 0, checks))
	if got := hex.EncodeToString(digest.Sum(nil)[:16]); got != "e4a4b32550dedebb361d138c79966fa7" {
		t.Errorf("the digest is %s: stored shelves would no longer open", got)
	}
}

func BenchmarkShelf(b *testing.B) {
	x := newLibrary(scan.MaxColumns)
	var reads []*Read
	for column := range 10 {
		reads = append(reads, x.Read(column, []int{0}))
	}
	for name, work := range map[string]func(){
		"shelve":    func() { x.Shelve(make([]byte, scan.HintBytes), x.NewTag(), x.shelves[0]) },
		"ask":       func() { x.Read(0, nil) },
		"answer 10": func() { _ = x.run(b, reads, func(int, []byte) {}) },
		"open":      func() { x.Open(reads[:1], 0, x.seeds[0]) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
