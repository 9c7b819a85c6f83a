package lexical

import "math"

// Weights hold the inverse document frequency of each word.
type Weights []float32

// SmoothWeights are those of TF-IDF and LSI.
func SmoothWeights(counts Matrix) Weights {
	return weigh(counts, func(texts, with float64) float64 { return 1 + math.Log((1+texts)/(1+with)) })
}

// OddsWeights are those of BM25. They all but ignore a word that is in every text.
func OddsWeights(counts Matrix) Weights {
	return weigh(counts, func(texts, with float64) float64 { return math.Log1p((texts - with + 0.5) / (with + 0.5)) })
}

func weigh(counts Matrix, weight func(texts, with float64) float64) Weights {
	weights := make(Weights, counts.Cols)
	for column, with := range counts.Frequencies() {
		weights[column] = float32(weight(float64(len(counts.Rows)), float64(with)))
	}
	return weights
}

// Apply turns a text's counts into its TF-IDF vector, of unit length, in place.
func (w Weights) Apply(counts Vector) Vector {
	for i, e := range counts {
		counts[i].Value = w[e.Index]
		if e.Value != 1 {
			counts[i].Value *= float32(1 + math.Log(float64(e.Value)))
		}
	}
	return counts.Normalize()
}

// ApplyAll turns the counts of all texts into their TF-IDF vectors, in place.
func (w Weights) ApplyAll(counts Matrix) Matrix {
	for _, row := range counts.Rows {
		w.Apply(row)
	}
	return counts
}
