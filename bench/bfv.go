package main

import (
	"math"
	"runtime"
	"slices"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/schemes/bgv"
)

// stockBFV is the two published ways to match templates, on Lattigo's BFV at N = 4096
// with one prime, the fewest that decrypt. It has no network, storage or check.
type stockBFV struct {
	params  bgv.Parameters
	workers []bfvWorker // one for each core
}

const (
	bfvSlots = 4096
	// bfvScale is the papers' precision, and keeps a cosine within the plaintext modulus.
	bfvScale = 125
)

type bfvWorker struct {
	*stockBFV
	*bgv.Evaluator
	encoder   *bgv.Encoder
	encryptor *rlwe.Encryptor
	decryptor *rlwe.Decryptor
	plain     *rlwe.Plaintext
	spare     *rlwe.Ciphertext
	slots     []int64
}

func newStockBFV() *stockBFV {
	s := &stockBFV{params: must(bgv.NewParametersFromLiteral(
		bgv.ParametersLiteral{LogN: 12, LogQ: []int{55}, LogP: []int{54}, PlaintextModulus: 40961}))}
	generator := rlwe.NewKeyGenerator(s.params)
	key := generator.GenSecretKeyNew()
	var rotations []uint64
	for step := 1; step < bfvSlots/2; step *= 2 {
		rotations = append(rotations, s.params.GaloisElement(step))
	}
	keys := rlwe.NewMemEvaluationKeySet(generator.GenRelinearizationKeyNew(key), generator.GenGaloisKeysNew(rotations, key)...)
	for range runtime.GOMAXPROCS(0) {
		s.workers = append(s.workers, bfvWorker{
			s, bgv.NewEvaluator(s.params, keys, true), bgv.NewEncoder(s.params), bgv.NewEncryptor(s.params, key),
			bgv.NewDecryptor(s.params, key), bgv.NewPlaintext(s.params, 0), bgv.NewCiphertext(s.params, 1, 0), make([]int64, bfvSlots),
		})
	}
	return s
}

// encrypt puts value(i) in each of the first n slots.
func (w bfvWorker) encrypt(n int, value func(i int) float32) *rlwe.Ciphertext {
	clear(w.slots)
	for i := range n {
		w.slots[i] = int64(math.Round(bfvScale * float64(value(i))))
	}
	w.plain.Scale = w.params.DefaultScale()
	check(w.encoder.Encode(w.slots, w.plain))
	return must(w.encryptor.EncryptNew(w.plain))
}

func (w bfvWorker) decrypt(c *rlwe.Ciphertext, slots []int64) {
	w.decryptor.Decrypt(c, w.plain)
	check(w.encoder.Decode(w.plain, slots))
}

func (s *stockBFV) encryptTemplate(template []float32) *rlwe.Ciphertext {
	return s.workers[0].encrypt(len(template), func(i int) float32 { return template[i] })
}

// verify is Boddeti's: one multiplication, and log d rotations that sum the slots.
func (s *stockBFV) verify(stored *rlwe.Ciphertext, probe []float32) (cosine float64) {
	w := s.workers[0]
	sum := must(w.MulRelinNew(stored, s.encryptTemplate(probe)))
	for step := 1; step < len(probe); step *= 2 {
		check(w.RotateColumns(sum, step, w.spare))
		check(w.Add(sum, w.spare, sum))
	}
	w.decrypt(sum, w.slots)
	return float64(w.slots[0]) / (bfvScale * bfvScale)
}

// encryptGallery makes a ciphertext for each dimension of each whole block of templates.
func (s *stockBFV) encryptGallery(templates [][]float32) (blocks [][]*rlwe.Ciphertext) {
	for rows := range slices.Chunk(templates, bfvSlots) {
		block := make([]*rlwe.Ciphertext, len(rows[0]))
		onAllCores(len(block), func(core, j int) {
			block[j] = s.workers[core].encrypt(len(rows), func(i int) float32 { return rows[i][j] })
		})
		blocks = append(blocks, block)
	}
	return blocks
}

// encryptProbe repeats each coordinate in every slot.
func (s *stockBFV) encryptProbe(probe []float32) []*rlwe.Ciphertext {
	return s.encryptGallery(slices.Repeat([][]float32{probe}, bfvSlots))[0]
}

// identify is HERS's: a multiplication and a relinearisation for each dimension. It returns the best row.
func (s *stockBFV) identify(blocks [][]*rlwe.Ciphertext, probe []*rlwe.Ciphertext) int {
	scores := make([]int64, len(blocks)*bfvSlots)
	onAllCores(len(blocks), func(core, n int) {
		w := s.workers[core]
		sum := must(w.MulRelinNew(blocks[n][0], probe[0]))
		for j := 1; j < len(probe); j++ {
			check(w.MulRelin(blocks[n][j], probe[j], w.spare))
			check(w.Add(sum, w.spare, sum))
		}
		w.decrypt(sum, scores[n*bfvSlots:][:bfvSlots])
	})
	return slices.Index(scores, slices.Max(scores))
}
