package kernel

// The kernels here multiply a matrix of signed bytes by 27-bit weights. Bytes
// come in lines of 64, and each line becomes four rows: byte 4·lane + k is
// word 16·k + lane.

const (
	// LineBytes is the number of bytes in a line.
	LineBytes = 4 * Lanes
	// SplitBits is the size of the low part of a split weight.
	SplitBits = 14
	// MaxByteTerms products of a byte and a part of a weight fit in an int32.
	MaxByteTerms = 2047
)

// Widen turns lines of bytes that start stride bytes apart into words.
func Widen(words []int32, bytes []byte, stride int) {
	require(len(words)%LineBytes == 0 && holdsLines(bytes, len(words)/LineBytes, stride))
	active.widen(words, bytes, stride/4)
}

func holdsLines(bytes []byte, lines, stride int) bool {
	return stride > 0 && stride%4 == 0 && len(bytes) >= (lines-1)*stride+LineBytes
}

// ByteOf is the position of the byte that becomes the given word.
func ByteOf(word int) int {
	return word&^(LineBytes-1) + word%Lanes*4 + word%LineBytes/Lanes
}

// SplitWeights prepares an even number of weights for MulPairs, in place: each
// two become a word of their low parts and a word of their high parts.
func SplitWeights(weights []int32) {
	for i := 0; i < len(weights); i += 2 {
		var low, high int32
		for half, w := range weights[i : i+2] {
			part := w << (32 - SplitBits) >> (32 - SplitBits)
			low |= part & 0xffff << (16 * half)
			high |= (w - part) >> SplitBits & 0xffff << (16 * half)
		}
		weights[i], weights[i+1] = low, high
	}
}

// PairUp widens lines that start stride bytes apart, and puts each two of them
// in the halves of one line of words. Meanwhile it prefetches the start of ahead.
func PairUp(pairs []int32, bytes []byte, stride int, ahead []byte) {
	require(len(pairs)%LineBytes == 0 && holdsLines(bytes, 2*len(pairs)/LineBytes, stride))
	active.pairUp(pairs, bytes, stride/4, ahead)
}

// MulPairs adds weights × pairs to one line of sums for the weights' low parts
// and one for their high parts. Nothing is reduced.
func MulPairs(low, high, weights, pairs []int32) {
	require(len(low) == LineBytes && len(high) == LineBytes && len(weights)%2 == 0 && len(pairs) == len(weights)/2*LineBytes)
	active.mulPairs(low, high, weights, pairs)
}

func widenPlain(words []int32, bytes []byte, strideWords int) {
	for i := range words {
		words[i] = int32(int8(bytes[i/LineBytes*4*strideWords+ByteOf(i%LineBytes)]))
	}
}

func pairUpPlain(pairs []int32, bytes []byte, strideWords int, _ []byte) {
	for i := range pairs {
		first := i/LineBytes*8*strideWords + ByteOf(i%LineBytes)
		pairs[i] = int32(int8(bytes[first]))&0xffff | int32(int8(bytes[first+4*strideWords]))<<16
	}
}

func mulPairsPlain(low, high, weights, pairs []int32) {
	for i, pair := range pairs {
		for part, sums := range [][]int32{low, high} {
			w := weights[i/LineBytes*2+part]
			sums[i%LineBytes] += int32(int16(pair))*int32(int16(w)) + (pair>>16)*(w>>16)
		}
	}
}
