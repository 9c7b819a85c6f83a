package verify

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto/mpc"
)

// A Key is ideal additively homomorphic encryption. It fits [mpc.Homomorphic], and any other
// code that is written over [mpc.PublicKey]. At a capacity of 1 its sums are XOR. Otherwise one
// beyond the capacity is an error, since real schemes wrap around elsewhere.
type Key struct {
	name  keyName
	user  mpc.Side
	vault *vault
}

type keyName struct {
	holder   mpc.Side
	capacity int
}

// A Ciphertext shows nothing to a party without the key, if it has fresh randomness.
type Ciphertext struct {
	key   keyName
	plain *big.Int
	// noise is its randomness, as a weighted sum of that of encryptions.
	noise []term
}

type term struct {
	*nonce
	weight *big.Int
}

type nonce struct{ maker mpc.Side }

// A vault has the ciphertexts of a run, for which only handles cross the channel.
type vault struct {
	mu       sync.Mutex
	sent     []Ciphertext
	private  [2][]keyName
	overflow atomic.Bool
}

// PublicKey returns the key of the given holder and capacity.
func (e *Env) PublicKey(holder mpc.Side, capacity int) Key {
	return Key{keyName{holder, capacity}, e.Side(), e.vault}
}

// PrivateKey also decrypts. A party that calls it, like the holder, has in its view the
// plaintext of all that it gets under the key, whether or not its code looks.
func (e *Env) PrivateKey(holder mpc.Side, capacity int) mpc.PrivateKey[Ciphertext] {
	e.vault.mu.Lock()
	defer e.vault.mu.Unlock()
	key := e.PublicKey(holder, capacity)
	e.vault.private[key.user] = append(e.vault.private[key.user], key.name)
	return privateKey{key}
}

type privateKey struct{ Key }

func (k privateKey) Decrypt(c Ciphertext) []uint64 {
	k.mustOwn(c)
	plain := mpc.Zeros(k.name.capacity, 1)
	plain.Set(0, c.plain)
	return plain.Words(0)
}

func (k Key) mustOwn(c Ciphertext) {
	if c.key != k.name {
		panic("verify: the ciphertext is under another key")
	}
}

// Capacity is the bits of a plaintext.
func (k Key) Capacity() int { return k.name.capacity }

// Constant is a ciphertext with no randomness, as when a real scheme adds a plaintext.
func (k Key) Constant(plain []uint64) Ciphertext {
	return Ciphertext{key: k.name, plain: k.reduce(fromWords(plain))}
}

// Encrypt takes little-endian words.
func (k Key) Encrypt(plain []uint64) Ciphertext {
	c := k.Constant(plain)
	c.noise = []term{{&nonce{k.user}, one}}
	return c
}

// Add returns the sum of two ciphertexts.
func (k Key) Add(a, b Ciphertext) Ciphertext {
	return k.Dot([]Ciphertext{a, b}, nil, [][]uint64{{1}, {1}})
}

// Dot returns a weighted sum, whose randomness shows the weights.
func (k Key) Dot(cs []Ciphertext, _ []int, weights [][]uint64) Ciphertext {
	sum := k.Constant(nil)
	for i, c := range cs {
		k.mustOwn(c)
		weight := fromWords(weights[i])
		k.reduce(sum.plain.Add(sum.plain, new(big.Int).Mul(c.plain, weight)))
		for _, t := range c.noise {
			t.weight = new(big.Int).Mul(t.weight, weight)
			if at := slices.IndexFunc(sum.noise, t.sameNonce); at >= 0 {
				sum.noise[at].weight.Add(sum.noise[at].weight, t.weight)
			} else if weight.Sign() > 0 {
				sum.noise = append(sum.noise, t)
			}
		}
	}
	return sum
}

func (t term) sameNonce(other term) bool { return t.nonce == other.nonce }

// A handle is this mark, and a place in the vault.
const (
	mark       = "\xfesealed\xfe"
	handleSize = len(mark) + 4
)

// Size is the bytes that Append writes.
func (k Key) Size() int { return handleSize }

// Append writes a ciphertext for the channel.
func (k Key) Append(dst []byte, c Ciphertext) []byte {
	k.vault.mu.Lock()
	defer k.vault.mu.Unlock()
	k.vault.sent = append(k.vault.sent, c)
	return binary.BigEndian.AppendUint32(append(dst, mark...), uint32(len(k.vault.sent)-1))
}

// Parse reads what Append wrote under this key.
func (k Key) Parse(b []byte) (Ciphertext, error) {
	if c, ok := k.vault.open(b); ok && len(b) == handleSize && c.key == k.name {
		return c, nil
	}
	return Ciphertext{}, errors.New("not a ciphertext under this key")
}

// open reads a handle at the start of b.
func (v *vault) open(b []byte) (Ciphertext, bool) {
	if len(b) < handleSize || !bytes.HasPrefix(b, []byte(mark)) {
		return Ciphertext{}, false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if at := binary.BigEndian.Uint32(b[len(mark):]); uint64(at) < uint64(len(v.sent)) {
		return v.sent[at], true
	}
	return Ciphertext{}, false
}

var one = big.NewInt(1)

func (k Key) reduce(x *big.Int) *big.Int {
	if k.name.capacity > 1 && x.BitLen() > k.name.capacity {
		k.vault.overflow.Store(true)
	}
	return x.Mod(x, new(big.Int).Lsh(one, uint(k.name.capacity)))
}

func fromWords(words []uint64) *big.Int {
	x := new(big.Int)
	for _, word := range slices.Backward(words) {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(word))
	}
	return x
}
