package lattice

import "github.com/sottodb/sotto/internal/kernel"

// Slack bounds the distance from an estimate to its exact product: 2.5e-3 of a
// cosine, which is more than 12 standard deviations of the noise.
const Slack = RowScale * QueryScale / 400

// Products holds the inner products ⟨m̂, q̂⟩ of one query with every row, from a
// checked answer. It is safe for concurrent use.
//
// Estimates carry noise from which the keys can be learned. They may decide
// which rows to decode exactly, and nothing that a user sees.
type Products struct {
	secret *Secret
	query  *Query
	seeds  []Seed
	phases []*phases //secretflow:secret
	peaks  []int64   //secretflow:secret
}

// Release gives the memory back for other rounds, and ends the use of p and its query.
func (p *Products) Release() {
	for _, rows := range p.phases {
		phasePool.Put(rows)
	}
	p.query.memory.Return()
	p.phases, p.query = nil, nil
}

func estimate(phase int64) float64 { return float64(phase) * (1.0 / plainScale) }

// Peak is the greatest estimate in a block.
func (p *Products) Peak(block int) float64 { return estimate(p.peaks[block]) }

// Estimate writes the products of a block's first rows, each within Slack.
func (p *Products) Estimate(dst []float64, block int) {
	for row, phase := range p.phases[block][:len(dst)] {
		dst[row] = estimate(phase)
	}
}

// Exact writes the products of some rows of a block, free of all noise.
func (p *Products) Exact(dst []int64, block int, rows []int) {
	const classWords = groups * helpers
	k, source := p.secret, p.secret.seeded(p.seeds[block])
	scratch := kernel.Borrow(classWords + k.padded)
	defer scratch.Return()
	helperNoise, noise := scratch.Words[:classWords], scratch.Words[classWords:]
	work := receivers.Get().(*receiver)
	defer receivers.Put(work)

	for class := range lanes {
		drawn := false
		for n, row := range rows {
			if row%lanes != class {
				continue
			}
			if !drawn {
				work.random.seekNoise(source, labelHelper, class*classWords).noise(helperNoise)
				drawn = true
			}
			work.random.seekNoise(source, labelNoise, row*k.padded).noise(noise)
			digits := p.query.digits[(groups-1-row/lanes)*helpers:][:classWords]
			phase := p.phases[block][row] - kernel.Dot(helperNoise, digits)
			//secretflow:declassify value: an exact product has no noise, and is the search's result
			dst[n] = roundedQuotient(phase) - kernel.Dot(noise, p.query.vector)
		}
	}
}

// roundedQuotient is the integer nearest to phase / P.
func roundedQuotient(phase int64) int64 {
	const lift = 1 << 31 // makes the dividend positive, so that division rounds down
	return (phase+lift*plainScale+plainScale/2)/plainScale - lift
}
