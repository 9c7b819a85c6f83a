package kernel

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

var moduli = []*Modulus{NewModulus(134176769), NewModulus(134111233)}

// eachSet runs test with each supported set active, for each modulus.
func eachSet(t *testing.T, test func(t *testing.T, m *Modulus, rng *rand.Rand)) {
	defer func(before set) { active = before }(active)
	for _, s := range supported() {
		active = s
		t.Run(s.name, func(t *testing.T) {
			for _, m := range moduli {
				test(t, m, rand.New(rand.NewPCG(1, 2)))
			}
		})
	}
}

// words draws from [−bound, bound], with a third of them at the ends.
func words(rng *rand.Rand, n int, bound int32) []int32 {
	out := make([]int32, n)
	for i := range out {
		out[i] = []int32{-bound, bound, 0, 0, 0, 0}[rng.IntN(6)]
		if out[i] == 0 {
			out[i] = int32(rng.Int64N(2*int64(bound)+1) - int64(bound))
		}
	}
	return out
}

func centreBig(m *Modulus, x *big.Int) int32 {
	shifted := new(big.Int).Add(x, big.NewInt(int64(m.half)))
	return int32(shifted.Mod(shifted, big.NewInt(int64(m.q))).Int64()) - m.half
}

func packed(words []int32) []byte {
	out := make([]byte, PackedBytes(len(words)))
	Pack(out, words)
	return out
}

func TestCentre(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, m := range moduli {
		q, half := int64(m.q), int64(m.half)
		values := []int64{0, half, half + 1, -half, -half - 1, q, -q, math.MaxInt64, math.MinInt64}
		for range 20000 {
			values = append(values, int64(rng.Uint64())>>rng.IntN(64), rng.Int64N(1<<35)*q+half+rng.Int64N(2))
		}
		for _, x := range values {
			if got, want := m.Centre(x), centreBig(m, big.NewInt(x)); got != want {
				t.Fatalf("Centre(%d) = %d, want %d", x, got, want)
			}
		}
	}
}

func TestMulAddMatchesPlain(t *testing.T) {
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for terms := range 40 {
			width := Lanes * (1 + terms%3)
			weights, matrix := words(rng, terms, m.half), words(rng, terms*width, m.half)
			start := words(rng, width, 12*m.q)
			got, want := slices.Clone(start), slices.Clone(start)
			m.MulAdd(got, weights, matrix)
			mulAddPlain(m, want, weights, matrix)
			if !slices.Equal(got, want) {
				t.Fatalf("MulAdd of %d terms = %v, want %v", terms, got, want)
			}

			got, want, matrix = slices.Clone(start[:Lanes]), start[:Lanes], matrix[:terms*Lanes]
			m.MulAddPacked(got, weights, packed(matrix))
			mulAddPlain(m, want, weights, matrix)
			if !slices.Equal(got, want) {
				t.Fatalf("MulAddPacked of %d terms = %v, want %v", terms, got, want)
			}
		}
	})
}

func TestMulAddFourMatchesPlain(t *testing.T) {
	const stride = Lanes + 3
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for _, terms := range []int{0, 1, 3, 4, 5, 8, 39, maxTerms} {
			w, matrix := words(rng, 4*terms, m.half), words(rng, terms*Lanes, m.half)
			if terms == maxTerms {
				w, matrix = slices.Repeat([]int32{-1 << 26}, len(w)), slices.Repeat([]int32{-1 << 26}, len(matrix))
			}
			got := words(rng, 4*stride, 12*m.q)
			want := slices.Clone(got)
			m.MulAddFour(got, stride, w[:terms], w[terms:2*terms], w[2*terms:3*terms], w[3*terms:], matrix, nil)
			mulAddFourPlain(m, want, stride, w[:terms], w[terms:2*terms], w[2*terms:3*terms], w[3*terms:], matrix, nil)
			if !slices.Equal(got, want) {
				t.Fatalf("MulAddFour of %d terms = %v, want %v", terms, got, want)
			}
		}
	})
}

// Random words never overflow a sum, so these are all at the ends of the range.
func TestExtremeSumsDoNotOverflow(t *testing.T) {
	const lowest, highest = -1 << 26, 1<<26 - 1
	eachSet(t, func(t *testing.T, m *Modulus, _ *rand.Rand) {
		for _, terms := range []int{2032, 2048, 2064, 8240} {
			for _, pair := range [][2]int32{{lowest, lowest}, {lowest, highest}, {highest, highest}} {
				weights, matrix := slices.Repeat(pair[:1], terms), slices.Repeat(pair[1:], terms*Lanes)
				sum := big.NewInt(int64(pair[0]) * int64(pair[1]))
				want := centreBig(m, sum.Mul(sum, big.NewInt(int64(terms))))

				got := make([]int32, 2*Lanes, 2*Lanes+1)
				m.MulAdd(got[:Lanes], weights, matrix)
				m.MulAddPacked(got[Lanes:], weights, packed(matrix))
				got = append(got, m.Dot(weights, matrix[:terms]))
				if slices.Min(got) != want || slices.Max(got) != want {
					t.Fatalf("%d terms of %v = %v, want %d", terms, pair, got, want)
				}
			}
		}
	})
}

func TestAddScaledMatchesPlain(t *testing.T) {
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for _, value := range append(words(rng, 50, m.half), 0, 1, -1) {
			w := m.Factor(int64(value))
			x, got := words(rng, 20*Lanes, math.MaxInt32), words(rng, 20*Lanes, 12*m.q)
			want := slices.Clone(got)
			m.AddScaled(got, x, &w)
			addScaledPlain(m, want, x, &w)
			if !slices.Equal(got, want) {
				t.Fatalf("AddScaled by %d differs", value)
			}
		}
	})
}

func TestReduceAtTheEdges(t *testing.T) {
	eachSet(t, func(t *testing.T, m *Modulus, _ *rand.Rand) {
		for k := int32(-11); k <= 11; k++ {
			got := slices.Repeat([]int32{k*m.q + m.half, k*m.q + m.half + 1, k*m.q - m.half, k * m.q}, 4)
			m.Reduce(got)
			if want := slices.Repeat([]int32{m.half, -m.half, -m.half, 0}, 4); !slices.Equal(got, want) {
				t.Fatalf("around %d·q: %v, want %v", k, got, want)
			}
		}
	})
}

func TestStagesMatchPlainWithinTheirBounds(t *testing.T) {
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for _, pairs := range []int{1, 2, 8, 64} {
			var roots []Factor
			for _, w := range words(rng, pairs, m.half) {
				roots = append(roots, m.Factor(int64(w)))
			}
			for _, stage := range []struct {
				fast  func([]int32, []Factor)
				plain func(*Modulus, []int32, []Factor, int)
				bound int32
			}{{m.Forward, forwardPlain, 8*m.q + m.q/4}, {m.Inverse, inversePlain, m.q + m.q/4}} {
				got := words(rng, 384*Lanes, 7*m.q)
				want := slices.Clone(got)
				stage.fast(got, roots)
				stage.plain(m, want, roots, len(want)/2/pairs)
				for i := range got {
					if m.Centre(int64(got[i])-int64(want[i])) != 0 || got[i] > stage.bound || got[i] < -stage.bound {
						t.Fatalf("%d pairs, word %d = %d, want %d", pairs, i, got[i], want[i])
					}
				}
			}
		}
	})
}

func TestDotMatchesPlain(t *testing.T) {
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for rows := range 20 {
			a, b := words(rng, rows*Lanes, m.half), words(rng, rows*Lanes, m.half)
			if got, want := Dot(a, b), dotPlain(a, b); got != want {
				t.Fatalf("Dot of %d rows = %d, want %d", rows, got, want)
			}
		}
	})
}

func TestPackRoundTripsAndMatchesPlain(t *testing.T) {
	eachSet(t, func(t *testing.T, _ *Modulus, rng *rand.Rand) {
		for rows := range 30 {
			original := words(rng, rows*Lanes, 1<<26-1)
			got, want := packed(original), make([]byte, PackedBytes(len(original)))
			packPlain(want, original)
			if !bytes.Equal(got, want) {
				t.Fatalf("Pack of %d rows differs", rows)
			}
			back := make([]int32, len(original))
			if Unpack(back, got); !slices.Equal(back, original) {
				t.Fatalf("Unpack of %d rows = %v, want %v", rows, back, original)
			}
		}
	})
}
