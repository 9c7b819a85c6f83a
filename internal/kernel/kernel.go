// Package kernel is vector arithmetic modulo a prime just below 2^27.
//
// Words are int32 and come in rows of [Lanes]. A word is centred if it lies in
// (−q/2, q/2). Every kernel exists in plain Go and, from one description in
// simdgen, for AVX-512, AVX2 and NEON. The vector kernels have no branch or
// address that depends on a word's value.
//
// Lengths that do not fit together are a bug in the caller, and panic.
package kernel

//go:generate go run ../simdgen kernel

const (
	// Lanes is the number of words in a row.
	Lanes = 16

	wordBits  = 27
	spareBits = 32 - wordBits
	// bundleRows rows pack into one row fewer.
	bundleRows = 7
	// maxTerms products of 27-bit words fit in an int64. It is a whole number of bundles.
	maxTerms = 2047 / bundleRows * bundleRows
)

// A set is one implementation of every kernel.
type set struct {
	name             string
	mulAdd           func(m *Modulus, dst, weights, matrix []int32)                                          //secretflow:writes dst
	mulAddPacked     func(m *Modulus, dst, weights []int32, packed []byte)                                   //secretflow:writes dst
	mulAddFour       func(m *Modulus, dst []int32, stride int, w0, w1, w2, w3, matrix []int32, ahead []byte) //secretflow:writes dst
	addScaled        func(m *Modulus, dst, x []int32, w *Factor)                                             //secretflow:writes dst
	forward, inverse func(m *Modulus, data []int32, roots []Factor, run int)                                 //secretflow:writes data
	dot              func(a, b []int32) int64                                                                //secretflow:writes
	pack             func(packed []byte, words []int32)                                                      //secretflow:writes packed
	unpack           func(words []int32, packed []byte)                                                      //secretflow:writes words
	widen            func(words []int32, bytes []byte, stride int)                                           //secretflow:writes words
	pairUp           func(pairs []int32, bytes []byte, stride int, ahead []byte)                             //secretflow:writes pairs
	mulPairs         func(low, high, weights, pairs []int32)                                                 //secretflow:writes low, high
}

// active is the fastest set that this processor runs.
var active = supported()[0]

// Name names the instruction set in use.
func Name() string { return active.name }

func require(ok bool) {
	if !ok {
		panic("kernel: mismatched lengths")
	}
}

// MulAdd adds weights × matrix to dst, and centres it. The matrix has one line
// as long as dst for each weight. Weights and matrix are 27-bit words, and dst
// starts within 12q of zero.
func (m *Modulus) MulAdd(dst, weights, matrix []int32) {
	width := len(dst)
	require(width%Lanes == 0 && len(matrix) == len(weights)*width)
	for ; len(weights) > maxTerms; weights, matrix = weights[maxTerms:], matrix[maxTerms*width:] {
		active.mulAdd(m, dst, weights[:maxTerms], matrix)
	}
	active.mulAdd(m, dst, weights, matrix)
}

// MulAddPacked is MulAdd for one row of dst and a packed matrix.
func (m *Modulus) MulAddPacked(dst, weights []int32, packed []byte) {
	require(len(dst) == Lanes && len(packed) == PackedBytes(len(weights)*Lanes))
	for ; len(weights) > maxTerms; weights, packed = weights[maxTerms:], packed[PackedBytes(maxTerms*Lanes):] {
		active.mulAddPacked(m, dst, weights[:maxTerms], packed)
	}
	active.mulAddPacked(m, dst, weights, packed)
}

// MulAddFour is MulAdd for four rows of dst, stride words apart, each with weights of its own. They
// share the loads of the matrix, whose lines are rows. Meanwhile it asks for the memory at
// ahead, [AheadBytes] for each line.
func (m *Modulus) MulAddFour(dst []int32, stride int, w0, w1, w2, w3, matrix []int32, ahead []byte) {
	n := len(w0)
	require(n <= maxTerms && len(w1) == n && len(w2) == n && len(w3) == n && len(matrix) == n*Lanes)
	require(stride >= Lanes && len(dst) >= 3*stride+Lanes)
	active.mulAddFour(m, dst, stride, w0, w1, w2, w3, matrix, ahead)
}

// AheadBytes is a quarter of a row.
const AheadBytes = Lanes

// AddScaled adds w·x to dst, and centres it. The words of x are arbitrary, and
// dst starts within 12q of zero. They may be the same slice.
func (m *Modulus) AddScaled(dst, x []int32, w *Factor) {
	require(len(dst)%Lanes == 0 && len(x) == len(dst))
	active.addScaled(m, dst, x, w)
}

// Add is AddScaled with a factor of 1.
func (m *Modulus) Add(dst, x []int32) { m.AddScaled(dst, x, &m.one) }

var zero Factor

// Reduce centres words that lie within 12q of zero.
func (m *Modulus) Reduce(words []int32) { m.AddScaled(words, words, &zero) }

// Forward is one stage of a transform: it cuts data into a pair of runs (x, y)
// for each root w, and makes them (x + w·y, x − w·y). Words move up to 1.25q
// further from zero.
func (m *Modulus) Forward(data []int32, roots []Factor) {
	active.forward(m, data, roots, runLength(data, roots))
}

// Inverse is like Forward, but makes (x + y, w·(x − y)). Words start within 7q
// of zero, and end within 1.25q.
func (m *Modulus) Inverse(data []int32, roots []Factor) {
	active.inverse(m, data, roots, runLength(data, roots))
}

func runLength(data []int32, roots []Factor) int {
	require(len(data)%(2*Lanes*len(roots)) == 0)
	return len(data) / (2 * len(roots))
}

// Dot is the inner product of whole rows. The caller keeps it within an int64.
func Dot(a, b []int32) int64 {
	require(len(a)%Lanes == 0 && len(a) == len(b))
	return active.dot(a, b)
}

// Dot is the centred inner product of whole rows of 27-bit words.
func (m *Modulus) Dot(a, b []int32) int32 {
	const chunk = maxTerms / Lanes * Lanes
	var sum int64
	for ; len(a) > chunk; a, b = a[chunk:], b[chunk:] {
		sum += int64(m.Centre(Dot(a[:chunk], b[:chunk])))
	}
	return m.Centre(sum + Dot(a, b))
}

// Padded rounds a number of words up to whole rows.
func Padded(words int) int { return (words + Lanes - 1) / Lanes * Lanes }

// PackedBytes is the packed size of some whole rows of words.
func PackedBytes(words int) int {
	rows := words / Lanes
	return (rows - rows/bundleRows) * Lanes * 4
}

// Pack stores 27-bit words, seven rows in the room of six: each stored word
// has its own value in the top bits and a part of the seventh row below.
func Pack(packed []byte, words []int32) {
	require(len(words)%Lanes == 0 && len(packed) == PackedBytes(len(words)))
	active.pack(packed, words)
}

// Unpack undoes Pack. Any bytes give 27-bit words.
func Unpack(words []int32, packed []byte) {
	require(len(words)%Lanes == 0 && len(packed) == PackedBytes(len(words)))
	active.unpack(words, packed)
}
