package modular

import "slices"

// maxWindow is where reading a whole table starts to cost more than it saves.
const maxWindow = 6

// A Power is Base^Exponent. Only the lowest Width bits of the exponent count, and Width is public.
type Power struct {
	Base     Residue
	Exponent Nat
	Width    int
}

// Exp returns base^exponent.
func (m *Modulus) Exp(base Residue, exponent Nat) Residue {
	return m.Product(Power{base, exponent, 64 * len(exponent)})
}

// Product multiplies powers, which share their squarings (Straus's method).
func (m *Modulus) Product(powers ...Power) Residue {
	tables, widest := make([]table, len(powers)), 0
	for i, p := range powers {
		tables[i], widest = m.firstPowers(p.Base, 1<<window(p.Width)), max(widest, p.Width)
	}
	z, factor := slices.Clone(m.one), m.zero()
	for at := widest - 1; at >= 0; at-- {
		for i, p := range powers {
			if size := tables[i].indexBits(); at < p.Width && at%size == 0 {
				tables[i].read(factor, p.Exponent.gather(at, min(size, p.Width-at), 1))
				m.mul(z, z, factor)
			}
		}
		if at > 0 {
			m.mul(z, z, z)
		}
	}
	return z
}

// window returns how many bits of an exponent to take at once, for the fewest multiplications.
func window(width int) int {
	cost := func(size int) int { return 1<<size + ceilDiv(width, size) }
	size := 1
	for size < maxWindow && cost(size+1) < cost(size) {
		size++
	}
	return size
}

func (m *Modulus) firstPowers(base Residue, count int) table {
	t := append(make(table, 0, count), m.one, base)
	for len(t) < count {
		t = append(t, m.Mul(t[len(t)-1], base))
	}
	return t
}

// gather packs count bits of x that lie a stride apart.
func (x Nat) gather(first, count, stride int) (packed uint64) {
	for i := range count {
		packed |= x.Bit(first+i*stride) << i
	}
	return packed
}
