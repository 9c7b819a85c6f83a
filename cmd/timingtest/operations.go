package main

import (
	"bytes"
	crypto "crypto/rand"
	"log"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/mpc/gm"
	"github.com/sottodb/sotto/mpc/paillier"
	"github.com/sottodb/sotto/verify/timing"
)

const (
	control = "planted leak: math/big's inverse"
	// Small sizes run the same code, and give more samples.
	keyBits, dimension = 2048, 16
)

// Each name ends with what is secret. A fixed secret is an extreme one, such as 0.
var operations = []struct {
	name    string
	prepare func() timing.Case
}{
	{control, variableTimeInverse},
	{"engine, expanding: key", expandKey},
	{"engine, encrypting a query: key and vector", encryptQuery},
	{"engine, indexing a block: key and vectors", indexBlock},
	{"engine, checking and decoding: key and vectors", decodeAnswer},
	{"private read, encrypting: key and column", encryptRead},
	{"modular power: exponent", power},
	{"Paillier, encrypting: plaintext", paillierEncrypt},
	{"Paillier, decrypting: key and plaintext", paillierDecrypt},
	{"Paillier, multiplying: weight", paillierMultiply},
	{"Goldwasser–Micali, encrypting: bit", gmEncrypt},
	{"Goldwasser–Micali, decrypting: bit", gmDecrypt},
	{"shares, multiplying: both factors", multiplyShares},
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// secretBytes and secretWords are random, or else zeros.
func secretBytes(random bool, n int) []byte {
	b := make([]byte, n)
	if random {
		must(crypto.Read(b))
	}
	return b
}

func secretWords(random bool, n int) []uint64 { return modular.FromBytes(secretBytes(random, 8*n)) }

// secretVector is on an axis, unless it is random.
func secretVector(random bool, scale float64) []int32 {
	v := make([]int32, dimension)
	if v[0] = int32(scale); random {
		for i := range v {
			v[i] = int32((2*rand.Float64() - 1) * scale / math.Sqrt(dimension))
		}
	}
	return v
}

func variableTimeInverse() timing.Case {
	prime := must(crypto.Prime(crypto.Reader, 256))
	return func(random bool) func() {
		x := new(big.Int).SetBytes(append(secretBytes(random, 30), 1))
		return func() { x.ModInverse(x, prime) }
	}
}

func expandKey() timing.Case {
	return func(random bool) func() {
		key := secretBytes(random, 32)
		return func() { lattice.NewSecret(key, dimension) }
	}
}

func encryptQuery() timing.Case {
	return func(random bool) func() {
		key, vector := lattice.NewSecret(secretBytes(random, 32), dimension), secretVector(random, lattice.QueryScale)
		return func() { key.Ask(vector) }
	}
}

// indexing returns the work of filling a block with one vector.
func indexing(key *lattice.Secret, random bool) (block []byte, tag lattice.Tag, index func() lattice.Seed) {
	indexer, vector := key.NewIndexer(), secretVector(random, lattice.RowScale)
	block, tag = make([]byte, scan.BlockBytes(dimension)), key.NewTag()
	return block, tag, func() lattice.Seed {
		return indexer.Index(block, tag, scan.Rows, func(_ int, dst []int32) { copy(dst, vector) })
	}
}

func indexBlock() timing.Case {
	return func(random bool) func() {
		_, _, index := indexing(lattice.NewSecret(secretBytes(random, 32), dimension), random)
		return func() { index() }
	}
}

func decodeAnswer() timing.Case {
	return func(random bool) func() {
		key := lattice.NewSecret(secretBytes(random, 32), dimension)
		block, tag, index := indexing(key, random)
		seed, query, answer := index(), key.Ask(secretVector(random, lattice.QueryScale)), make([]byte, scan.AnswerBytes)
		must(scan.NewBatch(dimension, [][]byte{query.Bytes})).Answer(answer, block)
		return func() {
			round := key.NewRound([]*lattice.Query{query}, []lattice.Seed{seed}, tag)
			must(0, round.Receive(0, answer))
			must(round.Finish())[0].Exact(make([]int64, 4), 0, []int{0, 1, 2, 3})
		}
	}
}

func encryptRead() timing.Case {
	return func(random bool) func() {
		key, column := lattice.NewShelfSecret(secretBytes(random, 32)), int(secretBytes(random, 1)[0])%scan.MaxColumns
		return func() { key.Read(column, nil) }
	}
}

func power() timing.Case {
	m := modular.NewModulus(modular.FromBytes(bytes.Repeat([]byte{0xab}, 64)))
	base := m.Random()
	return func(random bool) func() {
		exponent := secretWords(random, 8)
		return func() { m.Exp(base, exponent) }
	}
}

func paillierEncrypt() timing.Case {
	key := must(paillier.GenerateKey(keyBits))
	return func(random bool) func() {
		plain := secretWords(random, keyBits/64-1)
		return func() { key.Encrypt(plain) }
	}
}

// paillierDecrypt draws random keys from a few, since each takes long to make. The fixed
// class has as many copies of one.
func paillierDecrypt() timing.Case {
	keys, fixed := map[bool][]*paillier.PrivateKey{}, must(paillier.GenerateKey(keyBits)).Secret()
	for range 8 {
		for random, secret := range map[bool][]byte{false: fixed, true: must(paillier.GenerateKey(keyBits)).Secret()} {
			keys[random] = append(keys[random], must(paillier.ParsePrivateKey(secret)))
		}
	}
	return func(random bool) func() {
		key := keys[random][rand.IntN(len(keys[random]))]
		c := key.Encrypt(secretWords(random, keyBits/64-1))
		return func() { key.Decrypt(c) }
	}
}

func paillierMultiply() timing.Case {
	key := must(paillier.GenerateKey(keyBits))
	c := []paillier.Ciphertext{key.Encrypt([]uint64{7})}
	return func(random bool) func() {
		weight := [][]uint64{secretWords(random, 1)}
		return func() { key.Dot(c, []int{64}, weight) }
	}
}

func gmEncrypt() timing.Case {
	key := must(gm.GenerateKey(keyBits))
	return func(random bool) func() {
		bit := secretWords(random, 1)
		return func() { key.Encrypt(bit) }
	}
}

func gmDecrypt() timing.Case {
	key := must(gm.GenerateKey(keyBits))
	return func(random bool) func() {
		c := key.Encrypt(secretWords(random, 1))
		return func() { key.Decrypt(c) }
	}
}

func multiplyShares() timing.Case {
	s := mpc.Shape{Count: 1, Rows: 1, Columns: 1, Widths: mpc.Widths(192, 16), Bits: 192}
	return func(random bool) func() {
		x := mpc.Zeros(s.Bits, len(s.Widths))
		for i := range x.Len() {
			x.SetWords(i, secretWords(random, 3)...)
		}
		return func() { s.Product(x, x) }
	}
}
