package experiment

import (
	"errors"
	"math"
	"slices"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/schemes/bgv"
)

const (
	bfvSlots = 8192
	// A vector takes bfvStride slots, so that three rotations sum them.
	bfvStride = 8
	// bfvScale keeps a squared distance of 4 within half the plaintext modulus.
	bfvScale = 1 << 11
)

// bfvParameters have two primes, the fewest that decrypt a square at this precision.
var bfvParameters = bgv.ParametersLiteral{LogN: 13, LogQ: []int{54, 54}, LogP: []int{55}, PlaintextModulus: 0x3ee0001}

// bfv is an exchange under Lattigo's BFV. Each stored ciphertext packs 1,024 vectors, and the
// query repeats its own as often.
type bfv struct {
	*bgv.Evaluator
	encoder   *bgv.Encoder
	encryptor *rlwe.Encryptor
	decryptor *rlwe.Decryptor
	params    bgv.Parameters

	stored, answers []*rlwe.Ciphertext
	query, spare    *rlwe.Ciphertext
	plain           *rlwe.Plaintext
	slots           []int64
}

func newBFV(stored []float32) (exchange, error) {
	params, err := bgv.NewParametersFromLiteral(bfvParameters)
	if err != nil {
		return nil, err
	}
	generator := rlwe.NewKeyGenerator(params)
	key := generator.GenSecretKeyNew()
	rotations := generator.GenGaloisKeysNew(params.GaloisElements([]int{1, 2, 4}), key)
	fresh := func() *rlwe.Ciphertext { return bgv.NewCiphertext(params, 1, params.MaxLevel()) }
	b := &bfv{
		Evaluator: bgv.NewEvaluator(params, rlwe.NewMemEvaluationKeySet(generator.GenRelinearizationKeyNew(key), rotations...), true),
		encoder:   bgv.NewEncoder(params), encryptor: bgv.NewEncryptor(params, key), decryptor: bgv.NewDecryptor(params, key), params: params,
		query: fresh(), spare: fresh(), plain: bgv.NewPlaintext(params, params.MaxLevel()), slots: make([]int64, bfvSlots),
	}
	for vectors := range slices.Chunk(stored, bfvSlots/bfvStride*features) {
		b.stored, b.answers = append(b.stored, fresh()), append(b.answers, fresh())
		if err := b.pack(b.stored[len(b.stored)-1], vectors); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// pack fills all the slots, with the vectors over again if they are too few.
func (b *bfv) pack(dst *rlwe.Ciphertext, vectors []float32) error {
	clear(b.slots)
	for i, x := range vectors {
		b.slots[i/features*bfvStride+i%features] = int64(math.Round(bfvScale * float64(x)))
	}
	for filled := len(vectors) / features * bfvStride; filled < bfvSlots; {
		filled += copy(b.slots[filled:], b.slots[:filled])
	}
	b.plain.Scale = b.params.DefaultScale()
	return errors.Join(b.encoder.Encode(b.slots, b.plain), b.encryptor.Encrypt(b.plain, dst))
}

func (b *bfv) encrypt(query []float32) error { return b.pack(b.query, query) }

func (b *bfv) answer() (err error) {
	for i, sum := range b.answers {
		b.spare.Scale = b.query.Scale
		err = errors.Join(err, b.Sub(b.stored[i], b.query, b.spare), b.MulRelin(b.spare, b.spare, sum))
		for step := 1; step < bfvStride; step *= 2 {
			err = errors.Join(err, b.RotateColumns(sum, step, b.spare), b.Add(sum, b.spare, sum))
		}
	}
	return err
}

func (b *bfv) decrypt() (distances []float32, _ error) {
	for _, sum := range b.answers {
		b.decryptor.Decrypt(sum, b.plain)
		if err := b.encoder.Decode(b.plain, b.slots); err != nil {
			return nil, err
		}
		for slots := range slices.Chunk(b.slots, bfvStride) {
			distances = append(distances, float32(slots[0])/(bfvScale*bfvScale))
		}
	}
	return distances, nil
}

func (b *bfv) bytes() (query, stored int) {
	return b.query.BinarySize(), len(b.stored) * b.stored[0].BinarySize()
}
