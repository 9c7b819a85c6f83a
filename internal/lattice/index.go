package lattice

import (
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// An Indexer builds blocks, one at a time, in memory that it reuses.
type Indexer struct {
	*Secret
	random sampler
	// plain is μ and the helpers' noise, as [class][coefficient][width], and
	// transformed is one limb of the same as [class][group][width].
	plain, transformed []int32 //secretflow:secret
	// tile is one group as [lane][width], and stored the same as [column][lane].
	tile, stored []int32 //secretflow:secret
	fixed        []int32 //secretflow:secret // one vector
	a, extended  []int32 //secretflow:secret
	weights      []int32 //secretflow:secret // r, as [check][group][lane]
	product      []int32 //secretflow:secret // Σ μ[j]·g[j][t], for each t
}

// NewIndexer makes an Indexer for one goroutine.
func (k *Secret) NewIndexer() *Indexer {
	words := func(n int) []int32 { return make([]int32, n) }
	return &Indexer{
		Secret: k,
		plain:  words(scan.Rows * k.width), transformed: words(scan.Rows * k.width),
		tile: words(lanes * k.width), stored: words(lanes * (helpers + k.dimension)),
		fixed: words(k.padded), a: words(scan.Rows), weights: words(checks * scan.Rows),
		extended: words(2 * lanes), product: words(rank),
	}
}

// Index encrypts the given number of rows into block, which has
// [scan.BlockBytes], and adds it to tag. It calls vector to have each row's
// fixed-point unit vector written to dst. The returned seed is always fresh.
func (x *Indexer) Index(block []byte, tag Tag, rows int, vector func(row int, dst []int32)) Seed {
	seed := freshSeed()
	source := x.seeded(seed)
	x.addNoise(source, rows, vector)
	tileBytes, classWords := scan.TileBytes(x.dimension), groups*x.width
	for i, l := range limbs() {
		transformed := x.transformed
		if i == scan.Limbs-1 {
			transformed = x.plain // which nothing needs after this
		}
		for class := range lanes {
			matrix := line(transformed, class, classWords)
			copy(matrix, line(x.plain, class, classWords))
			l.transform(matrix)
		}
		x.random.seek(source, labelA, i, 0).uniform(x.a, l.Modulus)
		clear(x.weights)
		for check, rho := range expand(source, labelRho, i, checks) {
			factor := l.Factor(int64(rho))
			l.AddScaled(line(x.weights, check, scan.Rows), line(x.lambda[i], check, scan.Rows), &factor)
		}
		for group := range groups {
			x.encryptTile(transformed, i, group)
			for check := range checks {
				l.MulAdd(line(tag[i], check*groups+group, x.width), line(x.weights, check*groups+group, lanes), x.tile)
			}
			transpose(x.stored, x.tile)
			//secretflow:declassify value: each column is a Ring-LWE encryption under its own s
			kernel.Pack(block[(i*groups+group)*tileBytes:][:tileBytes], x.stored)
		}
	}
	return seed
}

// addNoise fills plain. The data's noise runs row by row and the helpers' class
// by class, because that is how exact decoding reads them back.
func (x *Indexer) addNoise(source prf, rows int, vector func(row int, dst []int32)) {
	x.random.seekNoise(source, labelHelper, 0)
	for position := range scan.Rows {
		x.random.noise(line(x.plain, position, x.width)[:helpers])
	}
	x.random.seekNoise(source, labelNoise, 0)
	for row := range scan.Rows {
		mu := line(x.plain, row%lanes*groups+row/lanes, x.width)[helpers:]
		x.random.noise(mu)
		if row < rows {
			vector(row, x.fixed[:x.dimension])
			// The sum is too small for the modulus to matter.
			scan.Moduli[0].Add(mu, x.fixed)
		}
	}
}

// encryptTile computes one group of every column.
func (x *Indexer) encryptTile(transformed []int32, i, group int) {
	l := limbs()[i]
	s, g := line(x.s[i], group, lanes*x.width), line(x.gByColumn()[i], group, x.dimension*rank)
	l.extend(x.extended, line(x.a, group, lanes), group)
	for lane := range lanes {
		columns := line(x.tile, lane, x.width)
		copy(columns, line(transformed, lane*groups+group, x.width))
		clear(x.product)
		l.MulAdd(x.product, columns[helpers:][:x.dimension], g)
		for digit := range digits {
			l.AddScaled(line(columns, digit, rank), x.product, &l.minusDigitWeights[digit])
		}
		l.MulAdd(columns, x.extended[lane+1:][:lanes], s)
	}
}
