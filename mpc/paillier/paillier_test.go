package paillier

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/testkit"
)

// oddKey has primes of different lengths, and a modulus that does not fill its last word.
var oddKey = sync.OnceValue(func() *PrivateKey { return testkit.Must(GenerateKey(2049)) })

func number(b []byte) *big.Int { return new(big.Int).SetBytes(b) }

func toBig(words []uint64) *big.Int { return number(modular.Nat(words).Append(nil, 8*len(words))) }

func toWords(x *big.Int) []uint64 { return modular.FromBytes(x.Bytes()) }

// draw returns a number below 2^width, often the largest, in a few words more than it needs.
func draw(r *rand.Rand, width int) []uint64 {
	words, fill := make([]uint64, width/64+1+r.IntN(2)), []uint64{0, 0, math.MaxUint64}[r.IntN(3)]
	for i := range width/64 + 1 {
		words[i] = r.Uint64() | fill
	}
	words[width/64] &= 1<<(width%64) - 1
	return words
}

func expectPlain(t *testing.T, k *PrivateKey, c Ciphertext, want *big.Int) {
	t.Helper()
	got := k.Decrypt(testkit.Must(k.Parse(k.Append(nil, c))))
	if toBig(got).Cmp(want) != 0 || len(got) != k.Capacity()/64+1 {
		t.Errorf("got %x in %d words, want %x", toBig(got), len(got), want)
	}
}

func TestSumsDecrypt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, k := range []*PrivateKey{knownKey(), oddKey()} {
		public := testkit.Must(ParsePublicKey(k.Bytes()))
		expectPlain(t, k, public.Encrypt(nil), new(big.Int))
		for _, width := range []int{0, 1, 64, 65, 1024, 1025, k.Capacity(), k.Capacity()} {
			a, b := draw(r, width), draw(r, width)
			sum := new(big.Int).Add(toBig(a), toBig(b))
			expectPlain(t, k, k.Add(public.Encrypt(a), k.Encrypt(b)), sum.Mod(sum, number(k.Modulus())))
		}
	}
}

func TestDot(t *testing.T) {
	k, r := knownKey(), rand.New(rand.NewPCG(3, 4))
	for terms := range 8 {
		cs, widths, weights, want := make([]Ciphertext, terms), make([]int, terms), make([][]uint64, terms), new(big.Int)
		for i := range cs {
			plain := draw(r, 1600)
			cs[i], widths[i] = k.Encrypt(plain), 1+r.IntN(400>>r.IntN(8))
			if weights[i] = draw(r, widths[i]); r.IntN(4) == 0 {
				weights[i] = weights[i][:r.IntN(len(weights[i]))]
			}
			want.Add(want, new(big.Int).Mul(toBig(plain), toBig(weights[i])))
		}
		expectPlain(t, k, k.Dot(cs, widths, weights), want)
	}
}

// The holder's shortcut must give the public key's very ciphertext, or the two could be told apart.
func TestBothKeysFollowTheFormula(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, k := range []*PrivateKey{knownKey(), oddKey(), knownKey(), oddKey()} {
		n, plain, exponent := number(k.Modulus()), draw(r, k.Capacity()), draw(r, k.Capacity()+1+128)
		square := new(big.Int).Mul(n, n)
		want := new(big.Int).Exp(new(big.Int).Add(n, big.NewInt(1)), toBig(plain), square)
		want.Mod(want.Mul(want, new(big.Int).Exp(toBig(k.square.Lift(k.h)), toBig(exponent), square)), square)
		for _, noise := range []modular.Residue{k.powersOfH().Exp(exponent), k.powerOfH(exponent)} {
			if got := number(k.Append(nil, k.hide(plain, noise))); got.Cmp(want) != 0 {
				t.Errorf("got %x, want %x", got, want)
			}
		}
	}
}

func TestConcurrentEncryptionsDiffer(t *testing.T) {
	k := testkit.Must(ParsePrivateKey(knownKey().Secret()))
	var wait sync.WaitGroup
	var seen sync.Map
	for _, encrypt := range slices.Repeat([]func([]uint64) Ciphertext{k.Encrypt, k.PublicKey.Encrypt}, 2) {
		wait.Go(func() {
			c := encrypt([]uint64{7})
			expectPlain(t, k, c, big.NewInt(7))
			if _, again := seen.LoadOrStore(string(k.Append(nil, c)), true); again {
				t.Error("a ciphertext came twice")
			}
		})
	}
	wait.Wait()
}

// nonUnits are refused both as ciphertexts and as h.
func nonUnits(k *PrivateKey) map[string][][]byte {
	p, q := k.Primes()
	padded := func(b []byte) []byte { return number(b).FillBytes(make([]byte, k.Size())) }
	return map[string][][]byte{
		"bytes, not 512":  {nil, make([]byte, 511), append(padded([]byte{2}), 1)},
		"out of range":    {k.square.Bytes(), bytes.Repeat([]byte{255}, k.Size())},
		"shares a factor": {padded(nil), padded(p), padded(q), padded(k.Modulus())},
	}
}

func TestRefusals(t *testing.T) {
	k := knownKey()
	for want, values := range nonUnits(k) {
		for _, b := range values {
			_, err := k.Parse(b)
			testkit.WantError(t, err, want)
			_, err = ParsePublicKey(publicFormat.Join(k.Modulus(), b))
			testkit.WantError(t, err, want)
		}
	}
	m, one := k.square, k.square.One()
	for _, h := range []modular.Residue{one, m.Sub(m.Reduce(nil), one), k.hide([]uint64{1}, one).value} {
		_, err := ParsePublicKey(publicFormat.Join(k.Modulus(), m.Append(nil, h)))
		testkit.WantError(t, err, "hide nothing")
	}
	p, q := k.Primes()
	_, err := ParsePrivateKey(privateFormat.Join(p, q, k.Append(nil, k.Encrypt([]uint64{1}))))
	testkit.WantError(t, err, "not an n-th power")
	_, err = ParsePrivateKey(k.Bytes())
	testkit.WantError(t, err, "bad Paillier private key: it does not start")
	_, err = ParsePublicKey(append(k.Bytes(), 0))
	testkit.WantError(t, err, "bad Paillier public key: it has trailing")
	_, err = NewPublicKey(p)
	testkit.WantError(t, err, "not 1024")
	_, err = NewPrivateKey(p, p)
	testkit.WantError(t, err, "square")
	_, err = GenerateKey(1024)
	testkit.WantError(t, err, "2048 to 8192 bits")
}

func FuzzParsers(f *testing.F) {
	k := knownKey()
	for _, b := range [][]byte{k.Bytes(), k.Secret(), k.Secret()[:100], k.Append(nil, k.Encrypt(nil)), make([]byte, k.Size())} {
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if public, err := ParsePublicKey(b); err == nil && !bytes.Equal(public.Bytes(), b) {
			t.Error("a public key has two encodings")
		}
		if private, err := ParsePrivateKey(b); err == nil && !bytes.Equal(private.Secret(), b) {
			t.Error("a private key has two encodings")
		}
		if c, err := k.Parse(b); err == nil {
			expectPlain(t, k, k.Add(c, k.Encrypt(nil)), toBig(k.Decrypt(c)))
		}
	})
}

func BenchmarkDefaultSize(b *testing.B) {
	k, r := testkit.Must(GenerateKey(DefaultBits)), rand.New(rand.NewPCG(7, 8))
	plain := draw(r, 64)
	c := k.Add(k.Encrypt(plain), k.PublicKey.Encrypt(plain))
	run := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
	run("parse key", func() { testkit.Must(ParsePublicKey(k.Bytes())) })
	run("parse key and encrypt", func() { testkit.Must(ParsePublicKey(k.Bytes())).Encrypt(plain) })
	run("encrypt", func() { k.PublicKey.Encrypt(plain) })
	run("encrypt as holder", func() { k.Encrypt(plain) })
	run("decrypt", func() { k.Decrypt(c) })
	run("append and parse", func() { testkit.Must(k.Parse(k.Append(nil, c))) })
	for _, width := range []int{64, 400} {
		cs, weights := slices.Repeat([]Ciphertext{c}, 30), slices.Repeat([][]uint64{draw(r, width)}, 30)
		run(fmt.Sprint("dot 30×", width), func() { k.Dot(cs, slices.Repeat([]int{width}, 30), weights) })
	}
}
