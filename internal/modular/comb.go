package modular

import "slices"

// More tables would save a tenth of an exponentiation at most, and slow the first one.
const (
	combTeeth  = 6
	combTables = 8
)

// A Comb raises one base to many exponents, by Lim and Lee's method. It takes a
// little longer to build than one [Modulus.Exp], and is then five times as fast.
// It is safe for concurrent use.
type Comb struct {
	m *Modulus
	// An exponent is cut into runs of span bits, one for each tooth of each table.
	span int
	// A table holds every product of its teeth, and tooth i of them all is base^(2^(i·span)).
	tables [combTables]table
}

// NewComb prepares base for exponents below 2^width.
func (m *Modulus) NewComb(base Residue, width int) *Comb {
	c := &Comb{m: m, span: ceilDiv(width, combTeeth*combTables)}
	tooth := slices.Clone(base)
	for i := range c.tables {
		t := table{m.one}
		for range combTeeth {
			for _, product := range t {
				t = append(t, m.Mul(product, tooth))
			}
			for range c.span {
				m.mul(tooth, tooth, tooth)
			}
		}
		c.tables[i] = t
	}
	return c
}

// Exp returns base^exponent.
func (c *Comb) Exp(exponent Nat) Residue {
	z, factor := slices.Clone(c.m.one), c.m.zero()
	for at := c.span - 1; at >= 0; at-- {
		c.m.mul(z, z, z)
		for i, t := range c.tables {
			t.read(factor, exponent.gather(i*combTeeth*c.span+at, combTeeth, c.span))
			c.m.mul(z, z, factor)
		}
	}
	return z
}
