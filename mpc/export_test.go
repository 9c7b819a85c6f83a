package mpc

// ArgmaxAsPublished is Argmax as Bost et al. have it, with no fix for ties.
func (p *Party) ArgmaxAsPublished(x Numbers, k int) {
	shuffled, _ := p.Permute(x, k)
	p.tournament(shuffled, k)
}
