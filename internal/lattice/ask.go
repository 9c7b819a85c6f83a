package lattice

import (
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A Query is an encrypted vector, with what its sender needs to read the answer.
type Query struct {
	// Bytes goes to the server.
	Bytes []byte

	vector []int32             //secretflow:secret // q̂, padded
	beta   [scan.Limbs][]int32 // [group][width]
	// memory is beta's.
	memory *kernel.Scratch
	// digits holds the coefficients of the digits of z, as [n][helper], from
	// the last to the first and then again negated. The 128 lines from 127 − p
	// give coefficient p of a product.
	digits []int32 //secretflow:secret
}

// Ask encrypts a fixed-point unit vector, with fresh randomness.
func (k *Secret) Ask(vector []int32) *Query { return k.NewBlank().Ask(vector) }

// A Blank is a fresh encryption of zeros: nearly all the work of one query.
type Blank struct {
	Secret *Secret
	query  *Query
}

// NewBlank draws one.
func (k *Secret) NewBlank() *Blank {
	seed := freshSeed()
	source := newPRF(seed[:], "query")
	q := &Query{vector: make([]int32, k.padded), digits: make([]int32, 2*groups*helpers)}

	var random sampler
	var shares [scan.Limbs][groups * rank]int32
	for i, l := range limbs() {
		random.seek(source, labelZ, i, 0).uniform(shares[i][:], l.Modulus)
	}
	q.memory = kernel.Borrow(scan.Limbs * groups * k.width)
	small := line(q.memory.Words, 0, groups*k.width)
	random.seekNoise(source, labelNoise, 0)
	for n := range groups {
		coefficients := line(small, n, k.width)
		for t := range rank {
			z := combine(shares[0][n*rank+t], shares[1][n*rank+t])
			for digit := range digits {
				low := z << (64 - digitBits) >> (64 - digitBits)
				if digit == digits-1 {
					low = z
				}
				coefficients[digit*rank+t], z = int32(low), (z-low)>>digitBits
			}
		}
		for c, digit := range coefficients[:helpers] {
			q.digits[(groups-1-n)*helpers+c], q.digits[(2*groups-1-n)*helpers+c] = digit, -digit
		}
		random.noise(coefficients[helpers:])
	}

	q.beta = [scan.Limbs][]int32{small, line(q.memory.Words, 1, len(small))}
	copy(q.beta[1], small)
	eachLimb(func(i int, l *limb) {
		beta, z := q.beta[i], make([]int32, rank)
		l.transform(beta)
		for group := range groups {
			words := line(beta, group, k.width)
			clear(z)
			for digit := range digits {
				l.AddScaled(z, line(words, digit, rank), &l.digitWeights[digit])
			}
			l.MulAdd(words[helpers:], z, line(k.g[i], group, rank*k.padded))
		}
	})
	return &Blank{k, q}
}

// Ask makes the blank into a query, and uses it up: two queries from one would show
// their difference.
//
//secretflow:accepts vector
func (b *Blank) Ask(vector []int32) *Query {
	k, q, columns := b.Secret, b.query, helpers+b.Secret.dimension
	b.query = nil
	copy(q.vector, vector[:k.dimension])
	sent := kernel.Borrow(scan.QueryWords(k.dimension))
	defer sent.Return()
	for i, l := range limbs() {
		// A constant polynomial is the same in every group.
		scale := l.Factor(plainScale)
		for group := range groups {
			words := line(q.beta[i], group, k.width)
			l.AddScaled(words[helpers:], q.vector, &scale)
			clear(words[columns:])
			copy(line(sent.Words, i*groups+group, columns), words)
		}
	}
	q.Bytes = make([]byte, scan.QueryBytes(k.dimension))
	//secretflow:declassify value: a query is fresh digits, and Module-LWE samples under g
	kernel.Pack(q.Bytes, sent.Words)
	return q
}
