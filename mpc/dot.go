package mpc

import (
	"math/bits"
	"slices"
)

// A Shape is what both parties know about Count products of two matrices, modulo
// 2^Bits. Each left matrix has Rows rows and a column for each of Widths, and each right
// one has Columns columns. Matrices lie in a vector one after another, row by row.
type Shape struct {
	// Left is the party with the left matrices. The cost grows with their widths, so the
	// one with narrower numbers should be on the left.
	Left                 Side
	Count, Rows, Columns int
	// Widths bounds the left matrices: the numbers of column j are below 2^Widths[j].
	Widths []int
	Bits   int
}

// Widths returns n equal widths, for a Shape.
func Widths(bits, n int) []int { return slices.Repeat([]int{bits}, n) }

func (s Shape) lines() int { return s.Count * s.Rows }

// rightRow returns where the row starts that a left line's j-th number multiplies.
func (s *Shape) rightRow(line, j int) int {
	if s.Rows > 1 { // A division costs as much as the rest of a small product.
		line /= s.Rows
	}
	return (line*len(s.Widths) + j) * s.Columns
}

func (s Shape) checkLeft(left Numbers) {
	left.mustBe(max(left.bits, slices.Max(s.Widths)), s.lines()*len(s.Widths))
}

func (s Shape) checkRight(right Numbers) { right.mustBe(s.Bits, s.Count*len(s.Widths)*s.Columns) }

// Product multiplies in the clear.
func (s Shape) Product(left, right Numbers) Numbers {
	s.checkLeft(left)
	s.checkRight(right)
	z := Zeros(s.Bits, s.lines()*s.Columns)
	size := s.Columns * z.size
	for line := range s.lines() {
		sums := z.words[line*size:][:size]
		for j, width := range s.Widths {
			row := right.words[s.rightRow(line, j)*z.size:][:size]
			for w, factor := range left.words[(line*len(s.Widths)+j)*left.size:][:min(wordsFor(width), z.size)] {
				for at := 0; at < size; at += z.size {
					addProduct(sums[at+w:at+z.size], row[at:], factor)
				}
			}
		}
	}
	return z.reduce()
}

// Dot returns shares of the products of one party's left matrices and the other's
// right ones, in one round trip. Each passes its own.
//
//secretflow:accepts mine
//secretflow:secret return
func (p *Party) Dot(s Shape, mine Numbers) Numbers {
	if p.side == s.Left {
		s.checkLeft(mine)
	} else {
		s.checkRight(mine)
	}
	return p.attempt(func() (Numbers, error) { return p.scheme.Dot(p, s, mine) }, s.Bits, s.lines()*s.Columns)
}

// apply is Dot for right matrices that are shared. Only the left party's left is read.
func (p *Party) apply(s Shape, left, right Numbers) Numbers {
	if p.side != s.Left {
		return p.Dot(s, right)
	}
	return p.Dot(s, left).Add(s.Product(left, right))
}

// Multiply returns shares of x times y, number by number. On bits it is AND.
func (p *Party) Multiply(x, y Numbers) Numbers {
	n := x.Len()
	own := Shape{Count: n, Rows: 1, Columns: 1, Widths: []int{x.bits}, Bits: x.bits}
	crossed := own
	crossed.Left, crossed.Widths = Client, Widths(x.bits, 2)
	// The client's pairs (x, y) meet the owner's (y, x).
	pairs := x.Join(y).Gather(2*n, func(i int) int { return (i+int(p.side))%2*n + i/2 })
	return p.Dot(crossed, pairs).Add(own.Product(x, y))
}

// Polynomial returns shares of a polynomial's value at each of x, in a round trip for
// each degree. Its coefficients are shared too, and the constant is first.
func (p *Party) Polynomial(coefficients, x Numbers) Numbers {
	value := Zeros(x.bits, x.Len())
	for degree := coefficients.Len() - 1; degree >= 0; degree-- {
		if value = value.Add(coefficients.Gather(x.Len(), func(int) int { return degree })); degree > 0 {
			value = p.Multiply(value, x)
		}
	}
	return value
}

// A Table is the public size of what [Party.Lookup] reads.
type Table struct{ Rows, Columns, Bits int }

// Lookup splits shared bits into groups of t.Rows. For each group it returns shares of
// the sum of the rows, in a table of the owner's, whose bits are set. If the owner
// passes several tables, the groups take turns with them. The client's are not read.
func (p *Party) Lookup(t Table, x, tables Numbers) Numbers {
	s := Shape{Left: Client, Count: x.Len() / t.Rows, Rows: 1, Columns: t.Columns, Widths: Widths(1, t.Rows), Bits: t.Bits}
	x.mustBe(1, s.Count*t.Rows)
	if p.side == Client {
		return p.Dot(s, x)
	}
	// With shares c and o, a bit is o + c(1 - 2o).
	rows := tables.Len() / t.Columns
	tables.mustBe(t.Bits, max(1, rows/t.Rows)*t.Rows*t.Columns)
	signed, own := Zeros(t.Bits, x.Len()*t.Columns), Zeros(t.Bits, s.Count*t.Columns)
	size := t.Columns * own.size
	for i, o := range x.words {
		splitRow(signed.words[i*size:][:size], own.words[i/t.Rows*size:][:size], tables.words[i%rows*size:][:size], own.size, o)
	}
	return p.Dot(s, signed.reduce()).Add(own.reduce())
}

// splitRow sets signed to (1 - 2o) times row, and adds o times row to sum.
func splitRow(signed, sum, row []uint64, size int, o uint64) {
	for at := 0; at < len(row); {
		negating, adding := o, uint64(0)
		for end := at + size; at < end; at++ {
			signed[at], negating = bits.Add64(row[at]^-o, 0, negating)
			sum[at], adding = bits.Add64(sum[at], row[at]&-o, adding)
		}
	}
}

// Widen turns shared bits into shared numbers of the given size. It is the paper's
// change of scheme, from Goldwasser–Micali to Paillier.
func (p *Party) Widen(x Numbers, bits int) Numbers {
	return p.Lookup(Table{Rows: 1, Columns: 1, Bits: bits}, x, Of(bits, 1))
}
