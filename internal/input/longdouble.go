package input

import (
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
)

// A .npy file does not say which long double it holds. Like NumPy, take it for
// this processor's: 80 bits and padding on x86, IEEE quadruple precision elsewhere.
func convertLongDouble(vector []float32, native []byte) error {
	split, size := splitQuadruple, len(native)/len(vector)
	if runtime.GOARCH == "amd64" || size == 12 {
		split = splitExtended
	}
	for i := range vector {
		top, significand := split(native[i*size:])
		exponent := int(top & 0x7fff)
		// Rounding the significand first rounds only once.
		x := math.Ldexp(float64(float32(significand)), exponent-16383-63)
		switch {
		case exponent == 0 && significand != 0, exponent != 0 && significand>>63 == 0:
			return badValue(i, `a long double of another kind of processor: save it there with astype("float32")`)
		case exponent == 0x7fff && significand<<1 != 0:
			x = math.NaN()
		case exponent != 0x7fff && x > math.MaxFloat32:
			return badValue(i, tooLarge(fmt.Sprint("about 2^", exponent-16383)))
		}
		if vector[i] = float32(x); top>>15 == 1 {
			vector[i] = -vector[i]
		}
	}
	return nil
}

// splitExtended returns the sign with the exponent, and the significand with its leading 1.
func splitExtended(raw []byte) (top uint16, significand uint64) {
	return binary.LittleEndian.Uint16(raw[8:]), binary.LittleEndian.Uint64(raw)
}

func splitQuadruple(raw []byte) (top uint16, significand uint64) {
	low, high := binary.LittleEndian.Uint64(raw), binary.LittleEndian.Uint64(raw[8:])
	top, significand = uint16(high>>48), high<<16>>1|low>>49|min(low<<15, 1) // the last bit stands for all the rest
	if top&0x7fff != 0 {
		significand |= 1 << 63
	}
	return top, significand
}
