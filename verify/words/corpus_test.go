package words

import (
	"crypto/subtle"
	"math"
	"math/big"
	"math/bits"
)

// The functions here use all the Go that is understood. Tests compare their translations
// with what the compiler made of them.

type integer interface {
	int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func operators[T integer](a, b T) [22]uint64 {
	mask := -(b >> 3 & 1)
	return [...]uint64{
		uint64(a + b), uint64(a - b), uint64(a * b), uint64(-a), uint64(^a),
		uint64(a & b), uint64(a | b), uint64(a ^ b), uint64(a &^ b),
		uint64(a&0x5c | 0x21), uint64(a ^ 0x36), uint64(a &^ 0x0c), uint64(a&mask ^ mask | mask),
		uint64(a << 5 >> 3), uint64(a << uint8(b)), uint64(a >> uint8(b)),
		uint64(a/7 + a%10), uint64(min(a, b, 100)), uint64(max(a, b)),
		bit(a < b) | bit(a <= b)<<1 | bit(a == b)<<2, bit(a > b) | bit(a >= b)<<1 | bit(a != b)<<2,
		uint64(int8(a)) + uint64(uint16(a)) + uint64(int32(a)),
	}
}

func onInt8(a, b int8) [22]uint64     { return operators(a, b) }
func onUint16(a, b uint16) [22]uint64 { return operators(a, b) }
func onInt32(a, b int32) [22]uint64   { return operators(a, b) }
func onInt(a, b int) [22]uint64       { return operators(a, b) }
func onUint64(a, b uint64) [22]uint64 { return operators(a, b) }

func divisions(a, b int64, c, d uint8) [4]int64 {
	return [...]int64{a / b, a % b, int64(c / d), int64(c % d)}
}

func signedShifts(a int64, n int8) [2]int64 { return [...]int64{a << n, a >> n} }

func floats(x, y float64) [6]uint64 {
	return [...]uint64{
		bit(x < y), bit(x >= y), bit(x == y), bit(x != x || x > -1.5),
		math.Float64bits(-x), bit(math.Float64frombits(math.Float64bits(y)^1) <= y),
	}
}

func libraries(a, b uint64, carry bool) (r [9]uint64) {
	r[0], r[1] = bits.Add64(a, b, bit(carry))
	r[2], r[3] = bits.Sub64(a, b, bit(carry))
	r[4], r[5] = bits.Mul64(a, b)
	r[6], r[7] = uint64(bits.LeadingZeros64(a>>(b&63))), bits.ReverseBytes64(a)
	r[8] = uint64(subtle.ConstantTimeEq(int32(a), int32(b)))
	return r
}

func exactNumbers(a int64, b uint64, c int64, n uint8) [7]int {
	x, y, z := big.NewInt(a), new(big.Int).SetUint64(b), new(big.Int).SetInt64(c)
	var w big.Int
	if a > c {
		w.Set(y)
	}
	return [...]int{
		w.Sign(), w.Add(x, y).Cmp(z), w.Sub(x, y).Abs(&w).Cmp(y), w.Mul(x, z).Neg(&w).Cmp(y),
		w.Lsh(x, uint(n)).Cmp(z), w.Rsh(x, uint(n)).Cmp(z), w.Mod(x, z).Lsh(&w, 1).Cmp(y),
	}
}

func branches(a, b uint8, flag bool) (r [3]int) {
	switch {
	case a < 10 && flag || b == 0:
		r[0] = 1
	case a > b == flag:
		r[0] = 2
		fallthrough
	case a == b:
		r[1] = 3
	case b == 255:
		panic("an explicit panic")
	}
rows:
	for i := range 4 {
		for j := 0; j <= i; j++ {
			switch a >> (i + j) & 7 {
			case 1:
				continue rows
			case 2:
				break rows
			case 5:
				return r
			}
			r[2] += i*j + 1
		}
		r[1] += 10
	}
	for n := uint8(0); n < b&7; n++ {
		r[0] += 100
	}
	return r
}

type pair struct {
	first uint32
	rest  [2]uint32
}

func (p *pair) rotate() { p.first, p.rest[0], p.rest[1] = p.rest[0], p.rest[1], p.first }

func (p pair) sum() uint32 {
	p.first += p.rest[0]
	return p.first ^ p.rest[1]
}

func memory(x [4]uint32, flag bool) [8]uint32 {
	p := pair{x[0], [2]uint32(x[1:])}
	before := p
	if flag {
		p.rotate()
	}
	s := make([]uint32, 3, 6)
	copied := copy(s, x[:])
	copy(s[1:], s)
	if x[3]&1 == 0 {
		clear(s[:1])
	}
	if x[3]&0xff == 3 {
		s = s[:cap(s)+copied]
	}
	total := uint32(0)
	each(x[1:3:4], func(v uint32) { total = total*3 + v })
	return [...]uint32{p.sum(), p.first, before.first, s[0], s[2], s[:6][5], total, uint32(copied + len(s) + cap(s[1:]))}
}

func each(s []uint32, use func(uint32)) {
	if len(s) > 0 {
		use(s[0])
		each(s[1:], use)
	}
}
