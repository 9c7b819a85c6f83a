package federate

import (
	"crypto/rand"
	"encoding/binary"
	"math/big"
	"sync"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/multiparty"
	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/utils/sampling"
)

// Each coefficient modulo a 180-bit Q carries one value, times 2^scaleBits. Under it lie the
// floods of all key services, and under those the noise of MaxSites encryptions, about 2^17.
// At this degree, the homomorphic encryption standard gives 128 bits of security up to a 218-bit Q.
const (
	logDegree, limbs = 13, 3
	degree           = 1 << logDegree
	scaleBits        = 124
	floodBits        = 118
	polyBytes        = 8 * limbs * degree
)

// A lattice is the public parameters. It is safe for concurrent use.
type lattice struct {
	rlwe.Parameters
	ring *ring.Ring
	// common is the public half of every key. Each has a secret of its own, so they can share it.
	common multiparty.PublicKeyGenCRP
}

var theLattice = sync.OnceValue(func() lattice {
	parameters := must(rlwe.NewParametersFromLiteral(rlwe.ParametersLiteral{LogN: logDegree, LogQ: []int{60, 60, 60}}))
	seed := must(sampling.NewKeyedPRNG([]byte("sotto federation 1")))
	return lattice{parameters, parameters.RingQ(), multiparty.NewPublicKeyGenProtocol(parameters).SampleCRP(seed)}
})

// must is for Lattigo's errors, which fixed parameters cannot cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func blocksFor(n int) int { return (n + degree - 1) / degree }

func (l lattice) newPolys(n int) []ring.Poly {
	polys := make([]ring.Poly, n)
	for i := range polys {
		polys[i] = l.ring.NewPoly()
	}
	return polys
}

func putPoly(dst []byte, p ring.Poly) {
	for i, limb := range p.Coeffs {
		for j, word := range limb {
			binary.LittleEndian.PutUint64(dst[8*(i*degree+j):], word)
		}
	}
}

func (l lattice) parsePolys(data []byte, n int) ([]ring.Poly, error) {
	if len(data) != n*polyBytes {
		return nil, malformed("a ciphertext or key has the wrong length: %d bytes, where %d are due", len(data), n*polyBytes)
	}
	polys := l.newPolys(n)
	for _, p := range polys {
		for i, modulus := range l.Q() {
			for j := range degree {
				if p.Coeffs[i][j], data = binary.LittleEndian.Uint64(data), data[8:]; p.Coeffs[i][j] >= modulus {
					return nil, malformed("a ciphertext or key has a number beyond its modulus")
				}
			}
		}
	}
	return polys, nil
}

func (l lattice) addPolys(sums, terms []ring.Poly) {
	for i := range sums {
		l.ring.Add(sums[i], terms[i], sums[i])
	}
}

func (l lattice) ciphertext(body, stub ring.Poly) *rlwe.Ciphertext {
	return &rlwe.Ciphertext{MetaData: new(rlwe.MetaData), Value: []ring.Poly{body, stub}}
}

func (l lattice) encode(steps []int64) *rlwe.Plaintext {
	plain := rlwe.NewPlaintext(l)
	for i, modulus := range l.Q() {
		for j, v := range steps {
			plain.Value.Coeffs[i][j] = uint64(v) + modulus&uint64(v>>63)
		}
	}
	l.ring.MulScalarBigint(plain.Value, new(big.Int).Lsh(big.NewInt(1), scaleBits), plain.Value)
	return plain
}

func (l lattice) decode(dst []int64, plain *rlwe.Plaintext) {
	values, half := make([]*big.Int, degree), new(big.Int).Lsh(big.NewInt(1), scaleBits-1)
	for i := range values {
		values[i] = new(big.Int)
	}
	l.ring.PolyToBigintCentered(plain.Value, 1, values)
	for i := range dst {
		dst[i] = values[i].Rsh(values[i].Add(values[i], half), scaleBits).Int64()
	}
}

// flood adds uniform noise, which hides what a decryption's own noise tells of the key.
// Lattigo's widest Gaussian would leave gaps: it scales a sample of 32 bits.
func (l lattice) flood(p ring.Poly) {
	const partBits = floodBits / 2 // below each modulus
	random, part := make([]byte, 8*degree), l.ring.NewPoly()
	for _, weight := range []uint64{1, 1 << partBits} {
		_, _ = rand.Read(random) // It never fails.
		for _, limb := range part.Coeffs {
			for j := range limb {
				limb[j] = binary.LittleEndian.Uint64(random[8*j:]) >> (64 - partBits)
			}
		}
		l.ring.MulScalarThenAdd(part, weight, p)
	}
}
