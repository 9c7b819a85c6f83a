package mpc

import (
	"cmp"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/parallel"
)

// A PublicKey is for additively homomorphic encryption with ciphertexts of type C.
// Plaintexts and weights are little-endian words. It must be safe for concurrent use.
type PublicKey[C any] interface {
	// Capacity is the bits of the largest sum. If it is 1, sums wrap around as XOR does.
	Capacity() int
	// Encrypt is randomised, and adding its result hides how a ciphertext was computed.
	Encrypt(plain []uint64) C
	Add(a, b C) C
	// Dot returns the weighted sum of cs, where weights[i] is below 2^widths[i].
	Dot(cs []C, widths []int, weights [][]uint64) C
	// Size is the bytes that Append writes and Parse checks.
	Size() int
	Append(dst []byte, c C) []byte
	Parse(b []byte) (C, error)
}

// A PrivateKey also decrypts.
type PrivateKey[C any] interface {
	PublicKey[C]
	Decrypt(c C) []uint64
}

// Homomorphic is a Scheme on encryption. The right party encrypts its matrices. The left
// one multiplies, adds masks that become its shares, and returns the ciphertexts.
type Homomorphic[C any] struct {
	Mine   PrivateKey[C]
	Theirs PublicKey[C]
	// Hiding is how many bits longer a mask is than the sum under it. Zero means 64.
	Hiding int
}

// Dot implements Scheme.
func (h Homomorphic[C]) Dot(p *Party, s Shape, mine Numbers) (Numbers, error) {
	if p.side != s.Left {
		if err := h.Seal(p.channel, s, mine); err != nil {
			return Numbers{}, err
		}
		return h.open(p, s)
	}
	right, err := h.ReadSealed(p.channel, s)
	if err != nil {
		return Numbers{}, err
	}
	return h.evaluate(p, s, mine, right)
}

// Seal writes right matrices, encrypted under Mine. They serve any number of Rows, and can be
// left with a third party.
//
//secretflow:accepts right
func (h Homomorphic[C]) Seal(w io.Writer, s Shape, right Numbers) error {
	s.checkRight(right)
	k := h.packing(h.Mine, s)
	return encode(w, h.Mine, s.Count*len(s.Widths)*k.parts, func(i int) C { return h.Mine.Encrypt(k.pack(right, i)) })
}

// SealedSize returns the bytes that Seal would write under a key.
func (h Homomorphic[C]) SealedSize(key PublicKey[C], s Shape) int {
	return s.Count * len(s.Widths) * h.packing(key, s).parts * key.Size()
}

// ReadSealed reads and checks what the other party's Seal wrote.
func (h Homomorphic[C]) ReadSealed(r io.Reader, s Shape) ([]C, error) {
	return decode(r, h.Theirs, h.SealedSize(h.Theirs, s)/h.Theirs.Size())
}

// DotSealed is [Party.Dot] for right matrices that the left party already has sealed. The
// right party only decrypts, and its left and sealed are not read.
//
//secretflow:accepts left
func (h Homomorphic[C]) DotSealed(p *Party, s Shape, left Numbers, sealed []C) Numbers {
	return p.attempt(func() (Numbers, error) {
		if p.side != s.Left {
			return h.open(p, s)
		}
		s.checkLeft(left)
		return h.evaluate(p, s, left, sealed)
	}, s.Bits, s.lines()*s.Columns)
}

func (h Homomorphic[C]) evaluate(p *Party, s Shape, left Numbers, right []C) (Numbers, error) {
	k, inner := h.packing(h.Theirs, s), len(s.Widths)
	masks := Uniform(p.random, k.maskBits, s.lines()*s.Columns)
	err := encode(p.channel, h.Theirs, s.lines()*k.parts, func(i int) C {
		line, part := i/k.parts, i%k.parts
		terms, weights := make([]C, inner), make([][]uint64, inner)
		for j := range inner {
			terms[j], weights[j] = right[(line/s.Rows*inner+j)*k.parts+part], left.Words(line*inner+j)
		}
		//secretflow:declassify value: the masks hide the sum from the key's holder, and their fresh encryption hides the weights
		return h.Theirs.Add(h.Theirs.Dot(terms, s.Widths, weights), h.Theirs.Encrypt(k.pack(masks, i)))
	})
	low := Zeros(s.Bits, masks.Len())
	for i := range masks.Len() {
		low.SetWords(i, masks.Words(i)...)
	}
	return Zeros(s.Bits, masks.Len()).Sub(low), err
}

func (h Homomorphic[C]) open(p *Party, s Shape) (Numbers, error) {
	k := h.packing(h.Mine, s)
	sums, err := decode(p.channel, h.Mine, s.lines()*k.parts)
	share := Zeros(s.Bits, s.lines()*s.Columns)
	parallel.Each(len(sums), func(i int) { k.unpack(share, i, h.Mine.Decrypt(sums[i])) })
	return share, err
}

// A packing spreads each row of a matrix over parts plaintexts, in slots of whole words.
type packing struct{ columns, maskBits, slotWords, slots, parts int }

func (h Homomorphic[C]) packing(key PublicKey[C], s Shape) packing {
	k := packing{columns: s.Columns, maskBits: 1, slotWords: 1, slots: 1}
	if key.Capacity() > 1 || s.Bits > 1 {
		k.maskBits = s.Bits + slices.Max(s.Widths) + bits.Len(uint(len(s.Widths)-1)) + cmp.Or(h.Hiding, 64)
		k.slotWords = wordsFor(k.maskBits + 1)
		if k.slots = key.Capacity() / 64 / k.slotWords; k.slots == 0 {
			panic(fmt.Sprintf("mpc: a key for %d bits cannot hold a masked product of %d", key.Capacity(), k.maskBits+1))
		}
	}
	k.parts = (s.Columns + k.slots - 1) / k.slots
	return k
}

// part returns the numbers of a matrix that its i-th plaintext holds.
func (k packing) part(x Numbers, i int) Numbers {
	row, first := i/k.parts*k.columns, i%k.parts*k.slots
	return x.Slice(row+first, row+min(first+k.slots, k.columns))
}

func (k packing) pack(x Numbers, i int) []uint64 {
	x = k.part(x, i)
	plain := make([]uint64, x.Len()*k.slotWords)
	for slot := range x.Len() {
		copy(plain[slot*k.slotWords:], x.Words(slot))
	}
	return plain
}

func (k packing) unpack(x Numbers, i int, plain []uint64) {
	x = k.part(x, i)
	for slot := range x.Len() {
		x.SetWords(slot, plain[slot*k.slotWords:]...)
	}
}

// encode computes n ciphertexts on all cores. It writes a few at a time, so that it stops
// soon after the other party has left.
func encode[C any](w io.Writer, key PublicKey[C], n int, compute func(i int) C) error {
	const most = 128
	message := make([]byte, min(n, most)*key.Size())
	for first := 0; first < n; first += most {
		count := min(most, n-first)
		parallel.Each(count, func(i int) { copy(message[i*key.Size():], key.Append(nil, compute(first+i))) })
		if _, err := w.Write(message[:count*key.Size()]); err != nil {
			return err
		}
	}
	return nil
}

func decode[C any](r io.Reader, key PublicKey[C], n int) ([]C, error) {
	message := make([]byte, n*key.Size())
	if _, err := io.ReadFull(r, message); err != nil {
		return nil, err
	}
	cs, failures := make([]C, n), make([]error, n)
	parallel.Each(n, func(i int) { cs[i], failures[i] = key.Parse(message[i*key.Size():][:key.Size()]) })
	if err := cmp.Or(failures...); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return cs, nil
}
