package lattice

import (
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
	proved "github.com/sottodb/sotto/verify/proofs/vectors"
)

// monomials are a polynomial of the proved model.
type monomials []struct {
	Coefficient int64
	Power       int
}

// inLimb returns the polynomial's groups.
func (p monomials) inLimb(l *limb) []int32 {
	words := make([]int32, scan.Rows)
	for _, m := range p {
		words[m.Power] = l.Centre(int64(words[m.Power]) + m.Coefficient)
	}
	l.transform(words)
	return words
}

func TestTheProvedModelGivesTheSameAnswers(t *testing.T) {
	const dimension, columns = 1, helpers + 1
	for _, v := range proved.Read[struct {
		Columns, Query []monomials
		Answer         monomials
	}](t, "ring") {
		stored, asked := make([]int32, scan.QueryWords(dimension)*lanes), make([]int32, scan.QueryWords(dimension))
		for i, l := range limbs() {
			for n, c := range []int{0, columns - 1} {
				column, beta := v.Columns[n].inLimb(l), v.Query[n].inLimb(l)
				for group := range groups {
					at := (i*groups+group)*columns + c
					copy(line(stored, at, lanes), line(column, group, lanes))
					asked[at] = beta[group*lanes]
				}
			}
		}
		x, query := index{Secret: &Secret{dimension: dimension}, blocks: make([][]byte, 1)}, &Query{Bytes: packWords(asked)}
		for tile := range slices.Chunk(stored, columns*lanes) {
			x.blocks[0] = append(x.blocks[0], packWords(tile)...)
		}
		y, want := make([]int32, scan.AnswerWords), make([]int64, scan.Rows)
		kernel.Unpack(y, x.answers(t, []*Query{query})[0])
		for i, l := range limbs() {
			l.toShares(line(y, i, scan.Rows))
		}
		for _, m := range v.Answer {
			want[m.Power] = m.Coefficient
		}
		for row := range want {
			if got := combine(y[row], y[scan.Rows+row]); got != want[row] {
				t.Fatalf("coefficient %d: got %d, want %d", row, got, want[row])
			}
		}
	}
}

func packWords(words []int32) []byte {
	packed := make([]byte, kernel.PackedBytes(len(words)))
	kernel.Pack(packed, words)
	return packed
}

func TestTheProvedModelPassesTheSameAnswers(t *testing.T) {
	for _, v := range proved.Read[struct {
		Q                      int32
		Lambda, Rho, Beta, Tag []int32
		Answers                []struct {
			Blocks [][]int32
			Passes bool
		}
	}](t, "check") {
		limb := slices.Index([]int32{scan.Q0, scan.Q1}, v.Q)
		// One check gets the model's weights, and the others zeros.
		for check := range checks {
			c, tag, beta := &checker{lambda: newTag(scan.Limbs, scan.Rows)}, newTag(scan.Limbs, lanes), make([]int32, lanes)
			copy(line(c.lambda[limb], check, scan.Rows), v.Lambda)
			copy(line(tag[limb], check, lanes), v.Tag)
			copy(beta, v.Beta)
			for n, answer := range v.Answers {
				l := c.newLedger(1, make([]Seed, len(answer.Blocks)))
				l.expect(0, limb, tag, beta)
				for block, y := range answer.Blocks {
					var w receiver
					w.rho[limb][check] = v.Rho[block]
					copy(line(w.y[:], limb, scan.Rows), y)
					l.claim(block, 1, true)
					l.weigh(0, &w, true)
				}
				if err := l.settle(); (err == nil) != answer.Passes {
					t.Errorf("limb %d, check %d, answer %d: got %v", limb, check, n, err)
				}
			}
		}
	}
}

func TestTheProvedModelRoundsAlike(t *testing.T) {
	cases := proved.Read[struct {
		Shares          [2]int32
		Phase, Quotient int64
		Residue         int32
		Byte            byte
	}](t, "decode")
	// Where z is zero, so is the pad's part.
	read := &Read{minusZ: make([]int32, scan.HintColumns), kept: map[int][]int32{0: make([]int32, scan.Rows)}}
	for row, v := range cases {
		read.kept[0][row] = v.Residue
	}
	slot := NewShelfSecret(testKey).Open([]*Read{read}, 0, Seed{})[0]
	for row, v := range cases {
		phase, b := combine(v.Shares[0], v.Shares[1]), slot[kernel.ByteOf(row)]
		if phase != v.Phase || roundedQuotient(phase) != v.Quotient || b != v.Byte {
			t.Errorf("got %d, %d and %d, want %+v", phase, roundedQuotient(phase), b, v)
		}
	}
}

// A whole block is too large for Coq to compute, so this puts a real run into the proved
// identity, with the noise that the twin finds in the block and the query.
func TestPhasesObeyTheProvedIdentity(t *testing.T) {
	const dimension = 3
	rows, asked := vectors("random", scan.Rows, dimension, RowScale), vectors("random", 1, dimension, QueryScale)[0]
	x := newIndex(rows)
	queries := []*Query{x.Ask(asked)}
	products, err := x.finish(queries, x.answers(t, queries))
	if err != nil {
		t.Fatal(err)
	}
	eachTwin(t, func(w twin) {
		stored := w.blockNoise(t, x, rows)
		queryNoise, digitsOfZ := w.queryNoise(t, x.Secret, queries[0].Bytes, asked)
		if max(slices.Max(digitsOfZ), -slices.Min(digitsOfZ)) > 1<<(digitBits-1) {
			t.Fatal("the digits are not balanced")
		}
		want, factors := make([]int64, scan.Rows), slices.Concat(digitsOfZ, queryNoise)
		for c, column := range stored {
			for row, e := range column {
				term := int64(e)
				if c >= helpers {
					term += int64(rows[row][c-helpers])
					want[row] += term * plainScale * int64(asked[c-helpers])
				}
				for n, factor := range line(factors, c, groups) {
					if power := row + n*lanes; power < scan.Rows {
						want[power] += term * int64(factor)
					} else {
						want[power-scan.Rows] -= term * int64(factor)
					}
				}
			}
		}
		if !slices.Equal(products[0].phases[0][:], want) {
			t.Fatal("y − a·w is not the sum that is proved")
		}
	})
}
