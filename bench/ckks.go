package main

import (
	"runtime"
	"slices"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/schemes/ckks"
)

// stockCKKS is encrypted search on Lattigo's own CKKS, at its best: N = 2048,
// one 54-bit prime, secret-key encryption, a vector in each coefficient, a
// ciphertext for each dimension, and no relinearisation. It has no network,
// storage or check.
type stockCKKS struct {
	params  ckks.Parameters
	workers []ckksWorker // one for each core
	// blocks holds up to keptBlocks, which later ones overwrite. The work and the
	// memory traffic are those of the whole index, which would take 12 GB.
	blocks [][]*rlwe.Ciphertext
	query  []*rlwe.Ciphertext
	rows   int
}

const (
	ckksRows   = 2048
	keptBlocks = 64
)

type ckksWorker struct {
	encoder   *ckks.Encoder
	encryptor *rlwe.Encryptor
	decryptor *rlwe.Decryptor
	evaluator *ckks.Evaluator
	plain     *rlwe.Plaintext
	values    []float64
}

func newStockCKKS(s shape) *stockCKKS {
	c := &stockCKKS{rows: s.rows, params: must(ckks.NewParametersFromLiteral(
		ckks.ParametersLiteral{LogN: 11, LogQ: []int{54}, LogDefaultScale: 26}))}
	key := rlwe.NewKeyGenerator(c.params).GenSecretKeyNew()
	for range runtime.GOMAXPROCS(0) {
		c.workers = append(c.workers, ckksWorker{
			ckks.NewEncoder(c.params), ckks.NewEncryptor(c.params, key), ckks.NewDecryptor(c.params, key),
			ckks.NewEvaluator(c.params, nil), ckks.NewPlaintext(c.params, 0), make([]float64, ckksRows),
		})
	}
	columns := func() (all []*rlwe.Ciphertext) {
		for range s.dimension {
			ciphertext := ckks.NewCiphertext(c.params, 1, 0)
			for _, poly := range ciphertext.Value {
				clear(poly.Coeffs[0]) // so that page faults are not timed
			}
			all = append(all, ciphertext)
		}
		return all
	}
	for range min(keptBlocks, c.blockCount()) {
		c.blocks = append(c.blocks, columns())
	}
	c.query = columns()
	return c
}

func (c *stockCKKS) blockCount() int { return (c.rows + ckksRows - 1) / ckksRows }

func (c *stockCKKS) encrypt(w ckksWorker, dst *rlwe.Ciphertext) {
	w.plain.IsBatched, w.plain.Scale = false, c.params.DefaultScale()
	check(w.encoder.Encode(w.values, w.plain))
	check(w.encryptor.Encrypt(w.plain, dst))
}

// index goes from the last block to the first, so that the first ones are kept.
func (c *stockCKKS) index(vectors [][]float32) {
	for block := c.blockCount() - 1; block >= 0; block-- {
		rows := vectors[block*ckksRows : min(len(vectors), (block+1)*ckksRows)]
		onAllCores(len(c.query), func(core, j int) {
			w := c.workers[core]
			clear(w.values)
			for i, v := range rows {
				w.values[i] = float64(v[j])
			}
			c.encrypt(w, c.blocks[block%keptBlocks][j])
		})
	}
}

// search returns the best row, which is among those kept.
func (c *stockCKKS) search(query []float32) int {
	onAllCores(len(query), func(core, j int) {
		w := c.workers[core]
		clear(w.values)
		w.values[0] = float64(query[j])
		c.encrypt(w, c.query[j])
	})
	scores := make([]float64, c.blockCount()*ckksRows)
	onAllCores(c.blockCount(), func(core, block int) {
		w, sum := c.workers[core], ckks.NewCiphertext(c.params, 2, 0)
		sum.IsBatched, sum.Scale = false, c.query[0].Scale.Mul(c.query[0].Scale)
		for j, column := range c.blocks[block%keptBlocks] {
			check(w.evaluator.MulThenAdd(column, c.query[j], sum))
		}
		w.decryptor.Decrypt(sum, w.plain)
		check(w.encoder.Decode(w.plain, scores[block*ckksRows:][:ckksRows]))
	})
	return slices.Index(scores, slices.Max(scores))
}
