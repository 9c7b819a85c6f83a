// Package toy makes up models with random weights, for tests that download nothing.
// Hugging Face's library loads them too.
package toy

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// A Shape is the size of a model. Its feed-forward layers are four times as wide.
type Shape struct{ Width, Layers, Heads, Positions int }

// Small is the least that INT8 takes.
var Small = Shape{Width: 128, Layers: 2, Heads: 4, Positions: 48}

// A Model is the contents of each file.
type Model map[string][]byte

// Save writes the files into a folder, which it makes.
func (m Model) Save(folder string) error {
	for name, data := range m {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// BERT spells every word with single letters and digits.
func BERT(s Shape, seed uint64) Model {
	tokens := []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
	for _, letter := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		tokens = append(tokens, string(letter), "##"+string(letter))
	}
	w := newWeights(s, seed)
	w.add("embeddings.word_embeddings.weight", 0, 1, len(tokens), s.Width)
	w.add("embeddings.position_embeddings.weight", 0, 0.3, s.Positions, s.Width)
	w.add("embeddings.token_type_embeddings.weight", 0, 0.1, 2, s.Width)
	w.norm("embeddings.LayerNorm")
	w.layers("attention.self.", "intermediate.dense", "output.dense", "attention.output.LayerNorm", "output.LayerNorm")
	return Model{
		"config.json": w.config(`"model_type": "bert", "intermediate_size": %d, "vocab_size": %d, "max_position_embeddings": %d`,
			4*s.Width, len(tokens), s.Positions),
		"vocab.txt": []byte(strings.Join(tokens, "\n") + "\n"), "model.safetensors": w.file(),
	}
}

// DINO was trained on 5 × 5 patches of 4 pixels, and is shown 3 × 3.
func DINO(s Shape, seed uint64) Model {
	w := newWeights(s, seed)
	w.add("embeddings.cls_token", 0, 1, 1, 1, s.Width)
	w.add("embeddings.position_embeddings", 0, 1, 1, 26, s.Width)
	w.add("embeddings.patch_embeddings.projection.weight", 0, 0.2, s.Width, 3, 4, 4)
	w.add("embeddings.patch_embeddings.projection.bias", 0, 0.1, s.Width)
	w.norm("layernorm")
	w.layers("attention.attention.", "mlp.fc1", "mlp.fc2", "norm1", "norm2", "layer_scale1.lambda1", "layer_scale2.lambda1")
	return Model{
		"config.json": w.config(`"model_type": "dinov2", "mlp_ratio": 4, "image_size": 20, "patch_size": 4, "layer_norm_eps": 1e-6`),
		"preprocessor_config.json": []byte(`{"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 14}, "resample": 3,
			"crop_size": {"height": 12, "width": 12}, "image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.25, 0.3]}`),
		"model.safetensors": w.file(),
	}
}

type weights struct {
	Shape
	random *rand.Rand
	header map[string]any
	body   []byte
}

func newWeights(s Shape, seed uint64) *weights {
	return &weights{Shape: s, random: rand.New(rand.NewPCG(seed, 0)), header: map[string]any{"__metadata__": map[string]string{"format": "pt"}}}
}

func (w *weights) add(name string, mean, deviation float64, shape ...int) {
	start, count := len(w.body), 1
	for _, n := range shape {
		count *= n
	}
	for range count {
		w.body = binary.LittleEndian.AppendUint32(w.body, math.Float32bits(float32(mean+deviation*w.random.NormFloat64())))
	}
	w.header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(w.body)}}
}

func (w *weights) norm(name string) {
	w.add(name+".weight", 1, 0.1, w.Width)
	w.add(name+".bias", 0, 0.1, w.Width)
}

func (w *weights) linear(name string, in, out int) {
	w.add(name+".weight", 0, 1/math.Sqrt(float64(in)), out, in)
	w.add(name+".bias", 0, 0.1, out)
}

func (w *weights) layers(attention, widen, narrow, firstNorm, secondNorm string, scales ...string) {
	for i := range w.Layers {
		layer := fmt.Sprintf("encoder.layer.%d.", i)
		for _, name := range []string{attention + "query", attention + "key", attention + "value", "attention.output.dense"} {
			w.linear(layer+name, w.Width, w.Width)
		}
		w.linear(layer+widen, w.Width, 4*w.Width)
		w.linear(layer+narrow, 4*w.Width, w.Width)
		w.norm(layer + firstNorm)
		w.norm(layer + secondNorm)
		for _, name := range scales {
			w.add(layer+name, 0.7, 0.2, w.Width)
		}
	}
}

func (w *weights) config(format string, args ...any) []byte {
	return fmt.Appendf(nil, `{"hidden_size": %d, "num_hidden_layers": %d, "num_attention_heads": %d, %s}`,
		w.Width, w.Layers, w.Heads, fmt.Sprintf(format, args...))
}

func (w *weights) file() []byte {
	header, _ := json.Marshal(w.header) // names and numbers always encode
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), w.body...)
}
