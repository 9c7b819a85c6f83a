package semiprime

import (
	"bytes"
	"fmt"
	"math/big"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

// nearPower returns 2^exponent + offset.
func nearPower(exponent uint, offset int64) []byte {
	x := new(big.Int).Lsh(big.NewInt(1), exponent)
	return x.Add(x, big.NewInt(offset)).Bytes()
}

func times(a, b []byte) []byte {
	return new(big.Int).Mul(new(big.Int).SetBytes(a), new(big.Int).SetBytes(b)).Bytes()
}

func TestSizes(t *testing.T) {
	for _, bits := range []int{-1, 0, 2047, 8193} {
		_, err := Generate(bits)
		testkit.WantError(t, err, fmt.Sprint("2048 to 8192 bits, not ", bits))
	}
}

func TestRefusals(t *testing.T) {
	k, err := Generate(2049)
	if err != nil || k.N.Bits() != 2049 {
		t.Fatal(k, err)
	}
	n, p, q := k.N.Bytes(), k.P.Bytes(), k.Q.Bytes()
	for want, modulus := range map[string][]byte{
		"not 0": nil, "not 2047": nearPower(2047, -1), "not 8193": nearPower(8192, 1),
		"zero byte": append([]byte{0}, n...), "even": times(n, []byte{2}),
		"small factor": times(n, big.NewInt(4093).Bytes()), "square": times(n, n), "is prime": nearPower(2203, -1),
	} {
		_, err := FromModulus(modulus)
		testkit.WantError(t, err, want)
	}
	for want, primes := range map[string][2][]byte{
		"not 0": {}, "too long": {p, make([]byte, 2000)}, "differ": {n, q}, "square": {p, p},
		"zero byte": {p, append([]byte{0}, q...)}, "not prime": {n, times(p, p)},
	} {
		_, err := FromPrimes(primes[0], primes[1])
		testkit.WantError(t, err, want)
	}
}

const testFormat Format = "v1"

func TestFormat(t *testing.T) {
	const encoded = "v1\n\x00\x02ab\x00\x00"
	if got := testFormat.Join([]byte("ab"), nil); string(got) != encoded {
		t.Errorf("got %q, want %q", got, encoded)
	}
	for b, want := range map[string]string{
		"v2" + encoded[2:]: `start with "v1"`, encoded + "c": "trailing", encoded[:6]: "cut short", encoded[:8]: "cut short",
	} {
		_, err := testFormat.Split([]byte(b), 2)
		testkit.WantError(t, err, want)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(testFormat.Join([]byte("ab"), []byte("c")))
	f.Fuzz(func(t *testing.T, b []byte) {
		if numbers, err := testFormat.Split(b, 2); err == nil && !bytes.Equal(testFormat.Join(numbers...), b) {
			t.Errorf("%q was split into %q", b, numbers)
		}
	})
}
