package transformer

import (
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
)

// A BERT turns sequences of tokens into vectors.
type BERT struct {
	*stack
	// words stays as the file has it, since a query reads few of its rows.
	words     array
	positions tensor.Matrix
	firstType []float32
	first     norm
}

var bertNames = layerNames{
	query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
	merge: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
	widen: "intermediate.dense", narrow: "output.dense", feedNorm: "output.LayerNorm",
}

// LoadBERT keeps the file's memory. With quantise, the layers' maps run in INT8.
func LoadBERT(c Config, safetensors []byte, quantise bool) (*BERT, error) {
	w, err := parseWeights(safetensors, "bert.")
	if err != nil {
		return nil, err
	}
	m := &BERT{
		positions: w.table("embeddings.position_embeddings.weight", c.Positions, c.Width),
		firstType: w.values("embeddings.token_type_embeddings.weight", c.TokenTypes, c.Width),
		first:     w.norm("embeddings.LayerNorm", c),
	}
	m.words, _ = w.find("embeddings.word_embeddings.weight", c.Vocabulary, c.Width)
	m.stack, err = loadStack(c, w, bertNames, quantise)
	return m, err
}

// Embed returns for each sequence its first token's state or, with mean, that of
// all. A sequence has 1 to Positions tokens, each below Vocabulary. Short sequences
// are faster together, and no sequence's vector depends on the others.
func (m *BERT) Embed(sequences [][]int32, mean bool) [][]float32 {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	var lengths []int
	total := 0
	for _, tokens := range sequences {
		lengths, total = append(lengths, len(tokens)), total+len(tokens)
	}
	p.x.Resize(total, m.Width)
	row := 0
	for _, tokens := range sequences {
		for position, token := range tokens {
			x := p.x.Row(row)
			m.words.read(x, int(token)*m.Width)
			tensor.AddScaled(x, m.firstType[:m.Width], 1)
			tensor.AddScaled(x, m.positions.Row(position), 1)
			row++
		}
	}
	m.first.apply(p.x, p.x)
	m.run(p, lengths, !mean && len(sequences) == 1)

	vectors := make([][]float32, len(sequences))
	row = 0
	for i, length := range lengths {
		if vectors[i] = slices.Clone(p.x.Row(row)); mean {
			clear(vectors[i])
			for n := range length {
				tensor.AddScaled(vectors[i], p.x.Row(row+n), 1/float32(length))
			}
		}
		row += length
	}
	return vectors
}
