// Package relevance reads relevance judgments, and measures rankings against them.
// docs/autoencoder.md defines the measures.
package relevance

import (
	"cmp"
	"math"
	"slices"
)

// ndcgDepth is the cut-off at which nDCG is usually published.
const ndcgDepth = 10

// Measures say how good a ranking is, each from 0 to 1.
type Measures struct {
	NDCG                  float64 // of the first ten
	MAP                   float64 // the average precision of the whole ranking
	Precision, Recall, F1 float64 // of the first k
}

// Measure compares a ranking of documents, best first, with one query's judgments.
// A gain above 0 makes a document relevant. A document counts only where it first
// appears, so the passages of one file may all be ranked under the file's id.
// With nothing relevant, every measure is 0.
func Measure(ranking []string, judged map[string]float64, k int) Measures {
	var gains []float64
	for _, gain := range judged {
		if gain > 0 {
			gains = append(gains, gain)
		}
	}
	if len(gains) == 0 {
		return Measures{}
	}
	var m Measures
	var found, foundInK float64
	seen := make(map[string]bool, len(ranking))
	for _, id := range ranking {
		if seen[id] {
			continue
		}
		seen[id] = true
		if rank := len(seen); judged[id] > 0 {
			found++
			m.MAP += found / float64(rank)
			m.NDCG += judged[id] * discount(rank)
			if rank <= k {
				foundInK = found
			}
		}
	}

	slices.Sort(gains)
	var ideal float64
	for i, gain := range slices.Backward(gains) {
		ideal += gain * discount(len(gains)-i)
	}
	m.NDCG /= ideal
	m.MAP /= float64(len(gains))
	if foundInK > 0 {
		m.Precision, m.Recall = foundInK/float64(k), foundInK/float64(len(gains))
		m.F1 = 2 * m.Precision * m.Recall / (m.Precision + m.Recall)
	}
	return m
}

func discount(rank int) float64 {
	if rank > ndcgDepth {
		return 0
	}
	return 1 / math.Log2(float64(rank+1))
}

// Mean averages each measure over the queries. The mean of none is 0.
func Mean(queries []Measures) Measures {
	var sum Measures
	for _, m := range queries {
		sum = Measures{sum.NDCG + m.NDCG, sum.MAP + m.MAP, sum.Precision + m.Precision, sum.Recall + m.Recall, sum.F1 + m.F1}
	}
	n := float64(max(len(queries), 1))
	return Measures{sum.NDCG / n, sum.MAP / n, sum.Precision / n, sum.Recall / n, sum.F1 / n}
}

// Rank orders ids by their scores, highest first. Ties keep their order.
func Rank(ids []string, scores []float32) []string {
	order := make([]int, len(ids))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	ranking := make([]string, len(ids))
	for rank, i := range order {
		ranking[rank] = ids[i]
	}
	return ranking
}
