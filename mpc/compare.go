package mpc

// Less returns shared bits that say where x < y. Each difference must be in the signed
// range of the numbers' bits.
func (p *Party) Less(x, y Numbers) Numbers { return p.Negative(x.Sub(y)) }

// Negative returns shares of each number's highest bit, in 1 + log₂ bits round trips.
func (p *Party) Negative(x Numbers) Numbers {
	// That bit is the XOR of the shares' highest bits and the carry from those below.
	n, places := x.Len(), x.bits-1
	planes := Zeros(1, x.bits*n)
	for place := range x.bits {
		for i := range n {
			planes.words[place*n+i] = x.bit(i, place)
		}
	}
	highest := planes.Slice(places*n, x.bits*n)
	if places == 0 {
		return highest
	}
	// A place makes a carry if both shares have its bit, and passes one on if just one has.
	passes := planes.Slice(0, places*n)
	makes := p.Dot(Shape{Left: Client, Count: places * n, Rows: 1, Columns: 1, Widths: []int{1}, Bits: 1}, passes)
	for ; places > 1; places = (places + 1) / 2 {
		makes, passes = p.joinPlaces(makes, passes, n, places)
	}
	return highest.Add(makes)
}

// joinPlaces treats each two neighbouring places as one. An odd one stays the highest.
func (p *Party) joinPlaces(makes, passes Numbers, n, places int) (Numbers, Numbers) {
	size := places / 2 * n
	// What the high place passes on multiplies both what the low one makes and passes.
	through, low := Zeros(1, size), Zeros(1, 2*size)
	for pair := range places / 2 {
		copy(through.words[pair*n:][:n], passes.words[(2*pair+1)*n:])
		for i := range n {
			low.words[2*(pair*n+i)], low.words[2*(pair*n+i)+1] = makes.words[2*pair*n+i], passes.words[2*pair*n+i]
		}
	}
	s := Shape{Left: Client, Count: size, Rows: 1, Columns: 2, Widths: []int{1}, Bits: 1}
	both := p.apply(s, through, low)
	s.Left = Owner
	both = both.Add(p.apply(s, through, low))

	made, passed := Zeros(1, size), Zeros(1, size)
	for pair := range places / 2 {
		for i, high := range makes.words[(2*pair+1)*n:][:n] {
			made.words[pair*n+i], passed.words[pair*n+i] = high^both.words[2*(pair*n+i)], both.words[2*(pair*n+i)+1]
		}
	}
	return made.Join(makes.Slice(2*size, places*n)), passed.Join(passes.Slice(2*size, places*n))
}
