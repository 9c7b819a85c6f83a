package tensor

import (
	"math"
	"slices"
)

// setPlain runs anywhere, and is what the tests compare the other sets with.
var setPlain = set{
	name: "plain Go", panelCols: Lanes,
	mulFloats: plainMulFloats, mulBytes: plainMulBytes, quantise: plainQuantise,
	addScaled: plainAddScaled, softmax: plainSoftmax, gelu: plainGELU, normalise: plainNormalise,
	dot: plainDot, scale: plainScale, sigmoid: plainSigmoid, mulTransposed: plainMulTransposed, addFourScaled: plainAddFourScaled,
	mulVector: plainMulVector,
}

func plainMulFloats(dst []float32, dstStride int, start []float32, startStride int, a []float32, aStride int, panel []float32) {
	for row := range tileRows {
		copy(dst[row*dstStride:][:Lanes], start[row*startStride:])
		for k, w := range a[row*aStride:][:len(panel)/Lanes] {
			plainAddScaled(dst[row*dstStride:][:Lanes], panel[k*Lanes:], w)
		}
	}
}

func plainMulBytes(dst []float32, dstStride int, start []float32, startStride int, a []uint32, aStride int, panel []uint32) {
	for row := range tileRows {
		copy(dst[row*dstStride:][:Lanes], start[row*startStride:])
	}
	for block := range len(panel) / ((blockWords + 1) * Lanes) {
		for row := range tileRows {
			for col := range Lanes {
				left, right := a[row*aStride+block*leftWords:], panel[block*(blockWords+1)*Lanes+col:]
				var sum int32
				for i := range Block {
					word, shift := place(i)
					sum += int32(int8(left[word]>>shift)) * int32(int8(right[line(word)*Lanes]>>shift))
				}
				dst[row*dstStride+col] += float32(sum) * math.Float32frombits(right[blockWords*Lanes]) * math.Float32frombits(left[blockWords])
			}
		}
	}
}

// plainQuantise keeps the sum of any among a group of eight values within ±128, so
// that AVX2 can add their products with unsigned weights in 16 bits. That costs about
// one bit of precision, and is the same on every processor.
func plainQuantise(dst []uint32, x []float32) {
	abs := func(x float32) float32 { return max(x, -x) }
	for values := range slices.Chunk(x, Block) {
		bound := float32(1e-30)
		for i := 0; i < 2*Lanes; i += 2 {
			var sums, totals [2]float32
			for n := range 2 {
				v := values[n+i%Lanes+i/Lanes*2*Lanes:]
				a, b, c, d := v[0], v[Lanes], v[4*Lanes], v[5*Lanes]
				sums[n], totals[n] = a+b+c+d, abs(a)+abs(b)+abs(c)+abs(d)
			}
			bound = max(bound, totals[0]+totals[1]+abs(sums[0]+sums[1]))
		}
		clear(dst[:leftWords])
		dst[blockWords] = math.Float32bits(bound / (2 * 124))
		for i, value := range values {
			word, shift := place(i)
			rounded := int32(math.RoundToEven(float64(value * (2 * 124 / bound))))
			dst[word] |= uint32(uint8(rounded)) << shift
			dst[blockWords+1] -= uint32(rounded * 128)
		}
		dst = dst[leftWords:]
	}
}

func plainAddScaled(dst, x []float32, w float32) {
	for i := range dst {
		dst[i] += w * x[i]
	}
}

func plainSoftmax(x []float32, scale float32) {
	highest, sum := slices.Max(x), 0.0
	for i := range x {
		x[i] = float32(math.Exp(float64(scale * (x[i] - highest))))
		sum += float64(x[i])
	}
	for i := range x {
		x[i] /= float32(sum)
	}
}

func plainGELU(x []float32) {
	for i := range x {
		x[i] *= float32(math.Erfc(-float64(x[i])/math.Sqrt2) / 2)
	}
}

func plainNormalise(dst, x, gain, bias []float32, share, epsilon float32) {
	var mean, variance float64
	for _, value := range x {
		mean += float64(share * value)
	}
	for _, value := range x {
		variance += float64(share) * (float64(value) - mean) * (float64(value) - mean)
	}
	deviation := math.Sqrt(variance + float64(epsilon))
	for i, value := range x {
		dst[i] = float32((float64(value)-mean)/deviation)*gain[i] + bias[i]
	}
}
