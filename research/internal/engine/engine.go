// Package engine is one block of Sotto's own index, in memory and under a key that is
// thrown away, for comparisons on made-up vectors.
package engine

import (
	"crypto/rand"

	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
)

// An Index is a key and its block.
type Index struct {
	// Block is what a server stores.
	Block []byte

	secret *lattice.Secret
	seed   lattice.Seed
	tag    lattice.Tag
	origin []float32
	sizes  []metric.Size
}

// New indexes up to [scan.Rows] vectors, which stand one after another.
func New(vectors []float32, dimension int) *Index {
	key := make([]byte, 32)
	rand.Read(key)
	x := &Index{
		Block: make([]byte, scan.BlockBytes(dimension)), secret: lattice.NewSecret(key, dimension),
		origin: make([]float32, dimension), sizes: make([]metric.Size, len(vectors)/dimension),
	}
	x.tag = x.secret.NewTag()
	x.seed = x.secret.NewIndexer().Index(x.Block, x.tag, len(x.sizes), func(row int, dst []int32) {
		x.sizes[row] = metric.NewSize(metric.Quantise(dst, vectors[row*dimension:][:dimension], x.origin, lattice.RowScale))
	})
	return x
}

// A Query is an encrypted vector. Its Bytes go to the server.
type Query struct {
	*lattice.Query
	size metric.Size
}

// Ask encrypts a vector.
func (x *Index) Ask(vector []float32) Query {
	fixed := make([]int32, len(vector))
	size := metric.NewSize(metric.Quantise(fixed, vector, x.origin, lattice.QueryScale))
	return Query{x.secret.Ask(fixed), size}
}

// Answer is the server's scan.
func (x *Index) Answer(q Query) ([]byte, error) {
	batch, err := scan.NewBatch(len(x.origin), [][]byte{q.Bytes})
	if err != nil {
		return nil, err
	}
	answer := make([]byte, scan.AnswerBytes)
	batch.Answer(answer, x.Block)
	return answer, nil
}

// Distances checks an answer, and returns the squared distance to each of some rows. It uses up the query.
func (x *Index) Distances(q Query, answer []byte, rows ...int) ([]float32, error) {
	round := x.secret.NewRound([]*lattice.Query{q.Query}, []lattice.Seed{x.seed}, x.tag)
	if err := round.Receive(0, answer); err != nil {
		return nil, err
	}
	products, err := round.Finish()
	if err != nil {
		return nil, err
	}
	defer products[0].Release()
	exact, distances := make([]int64, len(rows)), make([]float32, len(rows))
	products[0].Exact(exact, 0, rows)
	for i, row := range rows {
		a, b := x.sizes[row], q.size
		distances[i] = float32(a.Norm*a.Norm + b.Norm*b.Norm - 2*a.Norm*b.Norm*a.Shrink*b.Shrink*float64(exact[i]))
	}
	return distances, nil
}
