package lattice

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A twin redoes one limb of the scheme's equations on Lattigo's full ring,
// with none of the kernels.
type twin struct {
	limb      int
	full, sub *ring.Ring
}

func eachTwin(t *testing.T, test func(twin)) {
	for i, m := range scan.Moduli {
		full, err := ring.NewRing(scan.Rows, []uint64{uint64(m.Q())})
		if err != nil {
			t.Fatal(err)
		}
		sub, err := ring.NewRing(groups, []uint64{uint64(m.Q())})
		if err != nil {
			t.Fatal(err)
		}
		test(twin{i, full, sub})
	}
}

// poly reads a polynomial from its groups, and returns it in Lattigo's NTT domain.
func (w twin) poly(word func(group, lane int) int32) ring.Poly {
	p, class, q := w.full.NewPoly(), w.sub.NewPoly(), scan.Moduli[w.limb].Q()
	for lane := range lanes {
		for group := range groups {
			class.Coeffs[0][group] = uint64((word(group, lane) + q) % q)
		}
		w.sub.INTT(class, class)
		for n, c := range class.Coeffs[0] {
			p.Coeffs[0][n*lanes+lane] = c
		}
	}
	w.full.NTT(p, p)
	return p
}

// subPoly reads column c of a matrix with a line for each group.
func (w twin) subPoly(matrix []int32, c, stride int) ring.Poly {
	return w.poly(func(group, lane int) int32 {
		if lane > 0 {
			return 0
		}
		return matrix[group*stride+c]
	})
}

// addProduct adds scale·a·b to sum.
func (w twin) addProduct(sum, a, b ring.Poly, scale int64) {
	product, q := w.full.NewPoly(), int64(scan.Moduli[w.limb].Q())
	w.full.MulCoeffsBarrett(a, b, product)
	w.full.MulScalarThenAdd(product, uint64(scale%q+q), sum)
}

func (w twin) coefficients(p ring.Poly) []int32 {
	c, out := w.full.NewPoly(), make([]int32, scan.Rows)
	w.full.INTT(p, c)
	for i := range out {
		out[i] = scan.Moduli[w.limb].Centre(int64(c.Coeffs[0][i]))
	}
	return out
}

// requireSpread fails unless samples are centred, with the given variance.
func requireSpread(t *testing.T, what string, samples []int32, variance float64) {
	t.Helper()
	var sum, squares float64
	for _, x := range samples {
		sum, squares = sum+float64(x), squares+float64(x)*float64(x)
	}
	n := float64(len(samples))
	if math.Abs(sum/n) > 7*math.Sqrt(variance/n) || math.Abs(squares/n/variance-1) > 7*math.Sqrt(2/n) {
		t.Fatalf("%s: mean %g and variance %g, want 0 and %g", what, sum/n, squares/n, variance)
	}
}

const noiseVariance, uniformVariance = 10.5, scan.Q0 * scan.Q0 / 12.0

// blockNoise decrypts a block by the scheme's equations, and returns the noise of every column.
func (w twin) blockNoise(t *testing.T, x index, rows [][]int32) (noise [][]int32) {
	columns, tileBytes := helpers+x.dimension, scan.TileBytes(x.dimension)
	stored := make([]int32, groups*columns*lanes)
	for group := range groups {
		kernel.Unpack(line(stored, group, columns*lanes), x.blocks[0][(w.limb*groups+group)*tileBytes:][:tileBytes])
	}
	masks := expand(x.seeded(x.seeds[0]), labelA, w.limb, scan.Rows)
	a := w.poly(func(group, lane int) int32 { return masks[group*lanes+lane] })

	plain := make([]ring.Poly, columns)
	for c := range plain {
		plain[c] = w.poly(func(group, lane int) int32 { return stored[(group*columns+c)*lanes+lane] })
		requireSpread(t, "a stored column", w.coefficients(plain[c]), uniformVariance)
		s := w.poly(func(group, lane int) int32 { return x.s[w.limb][(group*lanes+lanes-1-lane)*x.width+c] })
		w.addProduct(plain[c], a, s, -1)
	}
	for c := range helpers {
		for j := range x.dimension {
			g := w.subPoly(x.g[w.limb], c%rank*x.padded+j, rank*x.padded)
			w.addProduct(plain[c], plain[helpers+j], g, 1<<(digitBits*(c/rank)))
		}
	}
	for c, p := range plain {
		e := w.coefficients(p)
		for row := range rows {
			if c >= helpers {
				e[row] -= rows[row][c-helpers]
			}
		}
		requireSpread(t, "a column's noise", e, noiseVariance)
		noise = append(noise, e)
	}
	return noise
}

// queryNoise does the same for a query, and returns its z too.
func (w twin) queryNoise(t *testing.T, k *Secret, sent []byte, vector []int32) (noise, digitsOfZ []int32) {
	columns, words := helpers+k.dimension, make([]int32, scan.QueryWords(k.dimension))
	kernel.Unpack(words, sent)
	beta := line(words, w.limb, groups*columns)
	inSubring := func(p ring.Poly) (out []int32) {
		for chunk := range slices.Chunk(w.coefficients(p), lanes) {
			out = append(out, chunk[0])
		}
		return out
	}
	for c := range helpers {
		digitsOfZ = append(digitsOfZ, inSubring(w.subPoly(beta, c, columns))...)
	}
	for digit := range slices.Chunk(digitsOfZ, rank*groups) {
		requireSpread(t, "a digit of z", digit, 1<<(2*digitBits)/12.0)
	}
	for j := range k.dimension {
		p := w.subPoly(beta, helpers+j, columns)
		requireSpread(t, "a query column", inSubring(p), uniformVariance)
		for c := range helpers {
			g := w.subPoly(k.g[w.limb], c%rank*k.padded+j, rank*k.padded)
			w.addProduct(p, w.subPoly(beta, c, columns), g, -1<<(digitBits*(c/rank)))
		}
		e := inSubring(p)
		e[0] = scan.Moduli[w.limb].Centre(int64(e[0]) - plainScale*int64(vector[j]))
		noise = append(noise, e...)
	}
	requireSpread(t, "a query's noise", noise, noiseVariance)
	return noise, digitsOfZ
}

// requireUnrelated fails if two runs of noise agree more often than chance lets them.
func requireUnrelated(t *testing.T, what string, a, b []int32) {
	t.Helper()
	same := 0
	for i := range a {
		if a[i] == b[i] {
			same++
		}
	}
	if same > len(a)/5 {
		t.Fatalf("%s: %d of %d words are equal", what, same, len(a))
	}
}

func TestBlocksAreMaskedAndFreshlyNoisy(t *testing.T) {
	rows := vectors("identical", 100, 5, RowScale)
	first, second := newIndex(rows), newIndex(rows)
	var byLimb [][]int32
	eachTwin(t, func(w twin) {
		noise := w.blockNoise(t, first, rows)
		for c := 1; c < len(noise); c++ {
			requireUnrelated(t, "noise of two columns", noise[c-1], noise[c])
		}
		requireUnrelated(t, "noise of two blocks", slices.Concat(noise...), slices.Concat(w.blockNoise(t, second, rows)...))
		byLimb = append(byLimb, slices.Concat(noise...))
	})
	if !slices.Equal(byLimb[0], byLimb[1]) {
		t.Fatal("the limbs hold different noise")
	}
}

func TestMasksAndWeightsAreIndependent(t *testing.T) {
	k := NewSecret(testKey, 1)
	seen := map[int32]bool{}
	for _, seed := range []Seed{{1}, {2}} {
		for limb := range scan.Limbs {
			a, rho := expand(k.seeded(seed), labelA, limb, 8), expand(k.seeded(seed), labelRho, limb, checks)
			for _, word := range slices.Concat(a, rho) {
				seen[word+scan.Moduli[limb].Q()/2] = true
			}
		}
	}
	for _, secret := range []*Secret{k, NewSecret(make([]byte, 32), 1)} {
		for limb := range scan.Limbs {
			lambda := secret.lambda[limb]
			for _, word := range []int32{secret.s[limb][0], secret.g[limb][0], lambda[0], lambda[scan.Rows], lambda[2*scan.Rows]} {
				seen[word+scan.Moduli[limb].Q()/2] = true
			}
		}
	}
	if want := 4*(8+checks) + 4*5; len(seen) != want {
		t.Fatalf("%d distinct words among %d", len(seen), want)
	}
}

func TestQueriesAreMaskedAndFreshlyNoisy(t *testing.T) {
	k, vector := NewSecret(testKey, 9), vectors("random", 1, 9, QueryScale)[0]
	first, second := k.Ask(vector), k.Ask(vector)
	eachTwin(t, func(w twin) {
		noise, z := w.queryNoise(t, k, first.Bytes, vector)
		otherNoise, otherZ := w.queryNoise(t, k, second.Bytes, vector)
		requireUnrelated(t, "noise of two queries", noise, otherNoise)
		requireUnrelated(t, "z of two queries", z, otherZ)
	})
}

func TestOneIndexerNeverRepeatsASeed(t *testing.T) {
	k := NewSecret(testKey, 1)
	indexer, blocks := k.NewIndexer(), [2][]byte{}
	var seeds [2]Seed
	for i := range seeds {
		blocks[i] = make([]byte, scan.BlockBytes(1))
		seeds[i] = indexer.Index(blocks[i], k.NewTag(), 0, nil)
	}
	if seeds[0] == seeds[1] || bytes.Equal(blocks[0][:64], blocks[1][:64]) {
		t.Fatal("two blocks share their randomness")
	}
}
