package paillier

import (
	"errors"
	"fmt"
	"sync"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/semiprime"
)

// publicFormat holds n and h.
const publicFormat semiprime.Format = "sotto v1 paillier public key"

// A PublicKey encrypts, and computes on ciphertexts. It is safe for concurrent use.
type PublicKey struct {
	n, square *modular.Modulus
	h         modular.Residue
	powersOfH func() *modular.Comb
}

// NewPublicKey makes a key for another library's modulus, which is big-endian.
// Each call draws its own h: to share the key, use [PublicKey.Bytes].
func NewPublicKey(modulus []byte) (*PublicKey, error) {
	n, err := semiprime.FromModulus(modulus)
	if err != nil {
		return nil, describe("public key", err)
	}
	return drawPublicKey(n), nil
}

// ParsePublicKey reads what [PublicKey.Bytes] wrote. It refuses a key that is
// plainly malformed, but cannot prove that one was honestly made.
func ParsePublicKey(b []byte) (k *PublicKey, err error) {
	defer func() { err = describe("public key", err) }()
	n, h, err := publicFormat.SplitPublic(b)
	if err != nil {
		return nil, err
	}
	return readPublicKey(n, h)
}

// Bytes encodes the key.
func (k *PublicKey) Bytes() []byte {
	return publicFormat.Join(k.Modulus(), k.square.Append(nil, k.h))
}

// Modulus returns n, big-endian.
func (k *PublicKey) Modulus() []byte { return k.n.Bytes() }

func drawPublicKey(n *modular.Modulus) *PublicKey {
	k := withoutH(n)
	//secretflow:declassify value: h is part of the public key, and its root is forgotten
	k.h = k.square.Exp(k.square.Random(), n.Nat())
	return k
}

func readPublicKey(n *modular.Modulus, h []byte) (k *PublicKey, err error) {
	k = withoutH(n)
	if k.h, err = k.parseUnit(h); err != nil {
		return nil, fmt.Errorf("h: %w", err)
	}
	if m := k.square; !k.isUnit(m.Sub(m.Mul(k.h, k.h), m.One())) {
		return nil, errors.New("h is ±1 modulo a factor, and would hide nothing")
	}
	return k, nil
}

func withoutH(n *modular.Modulus) *PublicKey {
	k := &PublicKey{n: n, square: squareOf(n)}
	k.powersOfH = sync.OnceValue(func() *modular.Comb { return k.square.NewComb(k.h, k.exponentBits()) })
	return k
}

func squareOf(m *modular.Modulus) *modular.Modulus { return modular.NewModulus(m.Nat().Times(m.Nat())) }
