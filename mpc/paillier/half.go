package paillier

import (
	"sync"

	"github.com/sottodb/sotto/internal/modular"
)

// A half does a private key's work modulo one prime p. Its results are zero modulo
// the other prime q, so the results of both halves add up to the whole.
type half struct {
	key           *PublicKey
	prime, square *modular.Modulus //secretflow:secret
	// order is p − 1. Every n-th power modulo p² has an order that divides it.
	order modular.Nat //secretflow:secret
	// toPlain is 1/q modulo p, and 0 modulo q.
	toPlain modular.Residue //secretflow:secret
	// toCipher is 1 modulo p², and 0 modulo q².
	toCipher  modular.Residue //secretflow:secret
	powersOfH func() *modular.Comb
}

func newHalf(key *PublicKey, p, q *modular.Modulus) *half {
	h := &half{key: key, prime: p, square: squareOf(p), order: p.Nat().Minus(1)}
	h.powersOfH = sync.OnceValue(func() *modular.Comb {
		return h.square.NewComb(h.square.Reduce(key.square.Lift(key.h)), p.Bits())
	})

	inverse := p.Lift(p.Exp(p.Reduce(q.Nat()), p.Nat().Minus(2)))
	selector := inverse.Times(q.Nat())
	h.toPlain = key.n.Reduce(selector.Times(inverse))

	// If e is 1 modulo p and 0 modulo q, then e²(3 − 2e) is so modulo their squares.
	m := key.square
	e := m.Reduce(selector)
	h.toCipher = m.Mul(m.Mul(e, e), m.Sub(m.Reduce(modular.Nat{3}), m.Add(e, e)))
	return h
}

// decrypt returns this half of the plaintext m, modulo n.
func (h *half) decrypt(ciphertext modular.Nat) modular.Residue {
	// The power drops the noise, and leaves 1 − m·q·p modulo p².
	s, n := h.square, h.key.n
	mq, _ := s.Lift(s.Sub(s.One(), s.Exp(s.Reduce(ciphertext), h.order))).Divide(h.prime.Nat())
	return n.Mul(n.Reduce(mq), h.toPlain)
}

// powerOfH returns this half of the power, modulo n².
func (h *half) powerOfH(exponent modular.Nat) modular.Residue {
	_, exponent = exponent.Divide(h.order)
	m := h.key.square
	return m.Mul(m.Reduce(h.square.Lift(h.powersOfH().Exp(exponent))), h.toCipher)
}
