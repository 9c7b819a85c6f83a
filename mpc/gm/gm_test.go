package gm

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

var testKey = sync.OnceValue(func() *PrivateKey { return testkit.Must(GenerateKey(2049)) })

func number(b []byte) *big.Int { return new(big.Int).SetBytes(b) }

func padded(k *PrivateKey, x *big.Int) []byte { return x.FillBytes(make([]byte, k.Size())) }

// expectBit also checks the ciphertext with math/big, modulo both primes.
func expectBit(t *testing.T, k *PrivateKey, c Ciphertext, want uint64) {
	t.Helper()
	b, p := k.Append(nil, c), number(k.p.Bytes())
	if got := k.Decrypt(testkit.Must(k.Parse(b))); !slices.Equal(got, []uint64{want}) {
		t.Fatalf("got %d, want %d", got, want)
	}
	for _, prime := range []*big.Int{p, new(big.Int).Div(number(k.n.Bytes()), p)} {
		if got := big.Jacobi(number(b), prime); got != 1-2*int(want) {
			t.Fatalf("a ciphertext of %d has the symbol %d", want, got)
		}
	}
}

func TestSumsDecrypt(t *testing.T) {
	k, seen := testKey(), map[string]bool{}
	public := testkit.Must(ParsePublicKey(k.Bytes()))
	expectBit(t, k, public.Encrypt(nil), 0)
	for i := range uint64(100) {
		a, b := i&1, i>>1&1
		c := public.Encrypt([]uint64{a})
		expectBit(t, k, c, a)
		expectBit(t, k, k.Add(c, k.Encrypt([]uint64{b, 0})), a^b)
		seen[string(k.Append(nil, c))] = true
	}
	if len(seen) != 100 {
		t.Errorf("only %d of 100 ciphertexts differ", len(seen))
	}
}

func TestDot(t *testing.T) {
	k, r := testKey(), rand.New(rand.NewPCG(1, 2))
	for terms := range 40 {
		cs, widths, weights, want := make([]Ciphertext, terms), make([]int, terms), make([][]uint64, terms), uint64(0)
		for i := range cs {
			bit, width := r.Uint64N(2), 1+r.IntN(64)
			cs[i], widths[i], weights[i] = k.Encrypt([]uint64{bit}), width, []uint64{r.Uint64() >> (64 - width), 0}[:r.IntN(3)]
			if len(weights[i]) > 0 {
				want ^= bit & weights[i][0]
			}
		}
		expectBit(t, k, k.Dot(cs, widths, weights), want)
	}
}

func TestKnownEncoding(t *testing.T) {
	k := testKey()
	want := slices.Concat([]byte("sotto v1 gm public key\n\x01\x01"), k.n.Bytes(), []byte{1, 1}, k.n.Append(nil, k.y))
	if got := k.Bytes(); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestRefusals(t *testing.T) {
	k := testKey()
	n, mixed := k.n.Bytes(), big.NewInt(2)
	for big.Jacobi(mixed, number(n)) != -1 {
		mixed.Add(mixed, big.NewInt(1))
	}
	for want, values := range map[string][][]byte{
		"bytes, not 257": {nil, n[1:], append(padded(k, big.NewInt(4)), 0)},
		"out of range":   {n, bytes.Repeat([]byte{255}, k.Size())},
		"Jacobi symbol":  {make([]byte, k.Size()), padded(k, number(k.p.Bytes())), padded(k, mixed)},
	} {
		for _, b := range values {
			_, err := k.Parse(b)
			testkit.WantError(t, err, want)
			_, err = ParsePublicKey(publicFormat.Join(n, b))
			testkit.WantError(t, err, want)
		}
	}
	for want, b := range map[string][]byte{
		"non-residue is a square": publicFormat.Join(n, padded(k, big.NewInt(1))),
		"not 1025":                publicFormat.Join(k.p.Bytes(), nil),
		"trailing":                append(k.Bytes(), 0),
	} {
		_, err := ParsePublicKey(b)
		testkit.WantError(t, err, want)
	}
	_, err := GenerateKey(8193)
	testkit.WantError(t, err, "2048 to 8192 bits")
}

func FuzzParsers(f *testing.F) {
	k := testKey()
	for _, b := range [][]byte{k.Bytes(), k.Bytes()[:100], k.Append(nil, k.Encrypt([]uint64{1})), make([]byte, k.Size())} {
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if public, err := ParsePublicKey(b); err == nil && !bytes.Equal(public.Bytes(), b) {
			t.Error("a public key has two encodings")
		}
		if c, err := k.Parse(b); err == nil {
			expectBit(t, k, c, k.Decrypt(c)[0])
		}
	})
}

func BenchmarkDefaultSize(b *testing.B) {
	k := testkit.Must(GenerateKey(DefaultBits))
	c := k.Encrypt([]uint64{1})
	for name, work := range map[string]func(){
		"parse key":        func() { testkit.Must(ParsePublicKey(k.Bytes())) },
		"encrypt":          func() { k.Encrypt([]uint64{1}) },
		"decrypt":          func() { k.Decrypt(c) },
		"append and parse": func() { testkit.Must(k.Parse(k.Append(nil, c))) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
