package modular

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// A source draws numbers full of the words that break carries.
type source struct{ *rand.Rand }

func seeded() source { return source{rand.New(rand.NewPCG(1, 2))} }

func (s source) nat(words int) Nat {
	x, plain := make(Nat, words), s.IntN(3)
	for i := range x {
		if x[i] = s.Uint64(); s.IntN(2) >= plain {
			x[i] = []uint64{0, 0, 1, 1 << 63, math.MaxUint64, math.MaxUint64}[s.IntN(6)]
		}
	}
	return x
}

func (s source) modulus(words int) *Modulus {
	x := s.nat(words)
	x[words-1] = x[words-1]>>(s.IntN(2)*s.IntN(64)) | 2
	x[0] |= 1
	return NewModulus(x)
}

// eachModulus tries lengths on both sides of a block's end, and those of real keys.
func eachModulus(rounds int, try func(s source, m *Modulus, n *big.Int)) {
	s := seeded()
	for _, words := range []int{1, 2, 3, 7, 8, 9, 17, 24, 48} {
		for range rounds {
			m := s.modulus(words)
			try(s, m, toBig(m.Nat()))
		}
	}
}

func toBig(x Nat) *big.Int { return new(big.Int).SetBytes(x.Append(nil, 8*len(x))) }

func expect(t *testing.T, what string, got Nat, want *big.Int) {
	t.Helper()
	if toBig(got).Cmp(want) != 0 {
		t.Fatalf("%s: got %x, want %x", what, toBig(got), want)
	}
}

func TestNats(t *testing.T) {
	s := seeded()
	for range 2000 {
		x, y := s.nat(s.IntN(12)), s.nat(s.IntN(7))
		a, b := toBig(x), toBig(y)
		expect(t, "bytes", FromBytes(a.Bytes()), a)
		expect(t, "product", x.Times(y), new(big.Int).Mul(a, b))
		if x.Equal(y) != (a.Cmp(b) == 0) || !x.Equal(x.resized(13)) {
			t.Fatalf("compared %x and %x wrongly", a, b)
		}
		if a.BitLen() > 2 {
			expect(t, "difference", x.Minus(2), new(big.Int).Sub(a, big.NewInt(2)))
		}
		if b.Sign() != 0 {
			quotient, remainder := x.Divide(y)
			expect(t, "quotient", quotient, new(big.Int).Div(a, b))
			expect(t, "remainder", remainder, new(big.Int).Mod(a, b))
		}
	}
}

func TestResidues(t *testing.T) {
	eachModulus(30, func(s source, m *Modulus, n *big.Int) {
		x, y := s.nat(s.IntN(4*m.words())), s.nat(m.words())
		if s.IntN(4) == 0 {
			x, y = m.Nat().Minus(1), m.Nat().Minus(s.Uint64N(2))
		}
		a, b, u, v := toBig(x), toBig(y), m.Reduce(x), m.Reduce(y)
		mod := func(z *big.Int) *big.Int { return new(big.Int).Mod(z, n) }
		expect(t, "residue", m.Lift(u), mod(a))
		expect(t, "sum", m.Lift(m.Add(u, v)), mod(new(big.Int).Add(a, b)))
		expect(t, "difference", m.Lift(m.Sub(u, v)), mod(new(big.Int).Sub(a, b)))
		expect(t, "product", m.Lift(m.Mul(u, v)), mod(new(big.Int).Mul(a, b)))
		if parsed, err := m.Parse(m.Append(nil, u)); err != nil || !slices.Equal(parsed, u) {
			t.Fatalf("%x was parsed as %x, %v", u, parsed, err)
		}
		if _, err := m.Parse(m.Bytes()); err == nil || m.Bits() != n.BitLen() || !bytes.Equal(m.Bytes(), n.Bytes()) {
			t.Fatalf("%x has %d bits and the bytes %x, which parse with %v", n, m.Bits(), m.Bytes(), err)
		}
	})
}

func TestMontgomeryMatchesItsTwin(t *testing.T) {
	s := seeded()
	for words := blockWords; words <= MaxBits/64; words += blockWords {
		ones := slices.Repeat(Nat{math.MaxUint64}, words)
		x, y, m, inverse := ones, ones, ones, uint64(1)
		for range 20 {
			got, want := make(Nat, 2*words+1), make(Nat, 2*words+1)
			if montgomery(got, x, y, m, inverse) != montgomeryPlain(want, x, y, m, inverse) || !slices.Equal(got, want) {
				t.Fatalf("%x times %x modulo %x: got %x, want %x", x, y, m, got, want)
			}
			x, y, m, inverse = s.nat(words), s.nat(words), s.nat(words), s.Uint64()
		}
	}
}

func TestProduct(t *testing.T) {
	eachModulus(6, func(s source, m *Modulus, n *big.Int) {
		powers, want := make([]Power, s.IntN(5)), big.NewInt(1)
		for i := range powers {
			base, exponent, width := s.nat(m.words()), s.nat(s.IntN(40)), s.IntN(2<<s.IntN(11))
			powers[i] = Power{m.Reduce(base), exponent, width}
			low := new(big.Int).Mod(toBig(exponent), new(big.Int).Lsh(big.NewInt(1), uint(width)))
			want.Mod(want.Mul(want, low.Exp(toBig(base), low, n)), n)
		}
		expect(t, "product", m.Lift(m.Product(powers...)), want)
	})
}

func TestCombAndExp(t *testing.T) {
	eachModulus(3, func(s source, m *Modulus, n *big.Int) {
		base, exponent := s.nat(m.words()), s.nat(s.IntN(9))
		want := new(big.Int).Exp(toBig(base), toBig(exponent), n)
		expect(t, "power", m.Lift(m.Exp(m.Reduce(base), exponent)), want)
		expect(t, "comb", m.Lift(m.NewComb(m.Reduce(base), toBig(exponent).BitLen()).Exp(exponent)), want)
	})
}

// expectJacobi takes x as a residue's own words, so that the GCD starts from them.
func expectJacobi(t *testing.T, m *Modulus, x *big.Int) {
	t.Helper()
	n := toBig(m.Nat())
	x = new(big.Int).Mod(x, n)
	residue, want := Residue(FromBytes(x.Bytes()).resized(len(m.value))), big.Jacobi(x, n)
	if secret, public := m.Jacobi(residue), m.JacobiVarTime(residue); secret != want || public != want {
		t.Fatalf("%x over %x: got %d and %d, want %d", x, n, secret, public, want)
	}
}

func TestJacobi(t *testing.T) {
	eachModulus(60, func(s source, m *Modulus, n *big.Int) {
		// Powers of two take the most steps, and numbers near n or its halves mislead the sketches.
		short := toBig(s.nat(s.IntN(m.words())))
		for _, x := range []*big.Int{
			toBig(s.nat(m.words())), short, new(big.Int).Sub(n, short),
			new(big.Int).Lsh(big.NewInt(1), uint(max(m.bits-1-s.IntN(3), 0))),
			new(big.Int).Add(new(big.Int).Rsh(n, s.UintN(40)), short),
		} {
			expectJacobi(t, m, x)
		}
	})
	for n := uint64(3); n < 200; n += 2 {
		m := NewModulus(Nat{n})
		for x := range int64(n) {
			expectJacobi(t, m, big.NewInt(x))
		}
	}
}

func FuzzJacobi(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0xfe}, 20), bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, x, n []byte) {
		if len(n) > 0 && len(n) < 100 {
			m := FromBytes(n)
			m[0] |= 1
			if !m.Equal(Nat{1}) {
				expectJacobi(t, NewModulus(m), new(big.Int).SetBytes(x))
			}
		}
	})
}

func TestRandomCoversItsRange(t *testing.T) {
	m, residues, numbers := NewModulus(Nat{11}), map[uint64]bool{}, map[uint64]bool{}
	for range 20_000 {
		residues[m.Random()[0]], numbers[Random(9)[0]] = true, true
	}
	if len(residues) != 11 || len(numbers) != 512 {
		t.Errorf("drew %d residues of 11, and %d numbers of 512", len(residues), len(numbers))
	}
}

func BenchmarkModulus(b *testing.B) {
	for _, words := range []int{24, 48, 96} {
		m := seeded().modulus(words)
		x := m.Random()
		entries := m.firstPowers(x, 1<<combTeeth)
		for name, work := range map[string]func(){
			"mul": func() { m.mul(x, x, x) }, "read": func() { entries.read(x, 1) }, "jacobi": func() { m.Jacobi(x) },
		} {
			b.Run(fmt.Sprint(name, "/", 64*words), func(b *testing.B) {
				for b.Loop() {
					work()
				}
			})
		}
	}
}
