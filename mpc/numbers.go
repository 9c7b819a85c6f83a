package mpc

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"slices"
)

// Numbers is a vector of integers modulo 2^Bits: a party's own values, or its shares
// of joint ones. Its methods work locally and, but for Set and Int, take a time that
// depends only on sizes. Vectors of different sizes make them panic.
type Numbers struct {
	//secretflow:declassify value: both parties know the sizes
	bits, size int      // of one number; size is in words
	words      []uint64 // little-endian, with zeros above bits
}

// Zeros returns n numbers of the given bits. It is also the share of a value that the
// other party holds whole.
func Zeros(bits, n int) Numbers {
	if bits < 1 {
		panic("mpc: a number needs at least one bit")
	}
	return Numbers{bits, wordsFor(bits), make([]uint64, n*wordsFor(bits))}
}

// Of returns numbers with the given values.
func Of(bits int, values ...int64) Numbers {
	x := Zeros(bits, len(values))
	for i, v := range values {
		for w := range x.size {
			x.words[i*x.size+w], v = uint64(v), v>>63
		}
	}
	return x.reduce()
}

func wordsFor(bits int) int { return (bits + 63) / 64 }

// Bits returns the size of each number.
func (x Numbers) Bits() int { return x.bits }

// Len returns how many numbers there are.
func (x Numbers) Len() int { return len(x.words) / max(1, x.size) }

func (x Numbers) bit(i, place int) uint64 { return x.words[i*x.size+place>>6] >> (place & 63) & 1 }

// Slice returns numbers i to j - 1, in the same memory.
func (x Numbers) Slice(i, j int) Numbers {
	return Numbers{x.bits, x.size, x.words[i*x.size : j*x.size : j*x.size]}
}

// reduce restores the zeros above each number's bits.
func (x Numbers) reduce() Numbers {
	if x.bits%64 != 0 {
		keep := uint64(1)<<(x.bits%64) - 1
		for i := x.size - 1; i < len(x.words); i += x.size {
			x.words[i] &= keep
		}
	}
	return x
}

// SetWords sets number i from little-endian words.
func (x Numbers) SetWords(i int, words ...uint64) {
	clear(x.Words(i)[copy(x.Words(i), words):])
	x.Slice(i, i+1).reduce()
}

// SetInt64 sets number i.
func (x Numbers) SetInt64(i int, v int64) {
	for w := range x.Words(i) {
		x.Words(i)[w], v = uint64(v), v>>63
	}
	x.Slice(i, i+1).reduce()
}

// Set sets number i, in variable time.
func (x Numbers) Set(i int, v *big.Int) {
	bytes := new(big.Int).Mod(v, x.modulus()).FillBytes(make([]byte, 8*x.size))
	for w := range x.Words(i) {
		x.Words(i)[w] = binary.BigEndian.Uint64(bytes[len(bytes)-8*(w+1):])
	}
}

// Words returns number i in little-endian words, in the same memory.
func (x Numbers) Words(i int) []uint64 { return x.words[i*x.size : (i+1)*x.size] }

// Uint64 returns the lowest 64 bits of number i.
func (x Numbers) Uint64(i int) uint64 { return x.words[i*x.size] }

// Int returns number i in variable time, negative if its highest bit is set.
func (x Numbers) Int(i int) *big.Int {
	var bytes []byte
	for _, word := range slices.Backward(x.Words(i)) {
		bytes = binary.BigEndian.AppendUint64(bytes, word)
	}
	v := new(big.Int).SetBytes(bytes)
	if x.bit(i, x.bits-1) == 1 {
		v.Sub(v, x.modulus())
	}
	return v
}

func (x Numbers) modulus() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(x.bits)) }

// Add returns x + y. On shares it adds the joint values, and on bits it is XOR.
func (x Numbers) Add(y Numbers) Numbers { return x.addOrSub(y, 0) }

// Sub returns x - y.
func (x Numbers) Sub(y Numbers) Numbers { return x.addOrSub(y, 1) }

func (x Numbers) addOrSub(y Numbers, subtract uint64) Numbers {
	y.mustBe(x.bits, x.Len())
	z := Zeros(x.bits, x.Len())
	for at := 0; at < len(z.words); {
		carry := subtract
		for end := at + z.size; at < end; at++ {
			z.words[at], carry = bits.Add64(x.words[at], y.words[at]^-subtract, carry)
		}
	}
	return z.reduce()
}

// Scale returns factor times x. On shares, both parties must know the factor.
func (x Numbers) Scale(factor uint64) Numbers {
	z := Zeros(x.bits, x.Len())
	for i := range x.Len() {
		addProduct(z.Words(i), x.Words(i), factor)
	}
	return z.reduce()
}

// addProduct adds factor times x to z, as far as z has words.
func addProduct(z, x []uint64, factor uint64) {
	var carry uint64
	for w := range z {
		high, low := bits.Mul64(x[w], factor)
		low, first := bits.Add64(low, carry, 0)
		sum, second := bits.Add64(z[w], low, 0)
		z[w], carry = sum, high+first+second
	}
}

// Gather returns n numbers, of which number i is x's at the public place from(i).
func (x Numbers) Gather(n int, from func(i int) int) Numbers {
	z := Zeros(x.bits, n)
	for i := range n {
		copy(z.Words(i), x.Words(from(i)))
	}
	return z
}

// Join returns x followed by y.
func (x Numbers) Join(y Numbers) Numbers {
	y.mustBe(x.bits, y.Len())
	return Numbers{x.bits, x.size, slices.Concat(x.words, y.words)}
}

func (x Numbers) mustBe(bits, n int) {
	if x.bits != bits || x.Len() != n {
		panic(fmt.Sprintf("mpc: got %d numbers of %d bits, want %d of %d", x.Len(), x.bits, n, bits))
	}
}

func bytesFor(bits int) int { return (bits + 7) / 8 }

// write sends each number in as few bytes as hold it.
func (x Numbers) write(w io.Writer) error {
	size := bytesFor(x.bits)
	message := make([]byte, 0, x.Len()*size+8)
	for i := range x.Len() {
		for _, word := range x.Words(i) {
			message = binary.LittleEndian.AppendUint64(message, word)
		}
		message = message[:(i+1)*size]
	}
	_, err := w.Write(message)
	return err
}

// read overwrites x with what the other party wrote.
func (x Numbers) read(r io.Reader) error {
	size := bytesFor(x.bits)
	message := make([]byte, x.Len()*size+8)
	_, err := io.ReadFull(r, message[:x.Len()*size])
	for i := range x.Len() {
		for w := range x.Words(i) {
			x.Words(i)[w] = binary.LittleEndian.Uint64(message[i*size+8*w:])
		}
	}
	x.reduce()
	return err
}
