// Package transformer runs pretrained BERT and DINOv2 models, from the
// config.json and model.safetensors that Hugging Face's library saves.
//
// A call works on one core, with no waiting between layers. Models are safe for
// concurrent use, so callers share their inputs among the cores.
package transformer

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/tensor"
)

// A Config is a model's config.json.
type Config struct {
	Type       string  `json:"model_type"`
	Width      int     `json:"hidden_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Activation string  `json:"hidden_act"`
	Epsilon    float32 `json:"layer_norm_eps"`

	Inner        int    `json:"intermediate_size"`
	Vocabulary   int    `json:"vocab_size"`
	Positions    int    `json:"max_position_embeddings"`
	TokenTypes   int    `json:"type_vocab_size"`
	PositionType string `json:"position_embedding_type"`

	InnerRatio int  `json:"mlp_ratio"`
	ImageSide  int  `json:"image_size"`
	PatchSide  int  `json:"patch_size"`
	Gated      bool `json:"use_swiglu_ffn"`
}

// ParseConfig refuses a model that this package would not run as its makers do.
func ParseConfig(file []byte) (Config, error) {
	c := Config{Activation: "gelu", Epsilon: 1e-12, TokenTypes: 2, PositionType: "absolute"}
	if err := json.Unmarshal(file, &c); err != nil {
		return c, fmt.Errorf("config.json: %w", err)
	}
	sizes := []int{c.Width, c.Layers, c.Heads}
	switch c.Type {
	case "bert":
		sizes = append(sizes, c.Inner, c.Vocabulary, c.Positions, c.TokenTypes)
	case "dinov2":
		c.Inner = c.Width * c.InnerRatio
		sizes = append(sizes, c.InnerRatio, c.ImageSide, c.PatchSide)
	default:
		return c, fmt.Errorf("the model's type is %.40q, and only bert and dinov2 run here", c.Type)
	}
	for _, size := range sizes {
		if size < 1 || size > 1<<20 {
			return c, fmt.Errorf("config.json has a size that is missing or out of range: %d", size)
		}
	}
	switch {
	case c.Activation != "gelu" || c.Gated || c.PositionType != "absolute":
		return c, errors.New("the model must have absolute positions, and plain feed-forward layers with gelu")
	case c.Width%c.Heads != 0 || c.Width%tensor.Lanes != 0 || c.Inner%tensor.Lanes != 0:
		return c, fmt.Errorf("the model's widths %d and %d must be multiples of %d, and the first of its %d heads", c.Width, c.Inner, tensor.Lanes, c.Heads)
	case c.Width > 8192 || c.Layers > 128 || c.PatchSide > 64 || c.ImageSide > 4096:
		return c, errors.New("the model passes the limits: 8,192 wide, 128 layers, patches of 64 pixels and images of 4,096")
	}
	return c, nil
}

// SeesImages tells DINOv2 from BERT.
func (c Config) SeesImages() bool { return c.Type == "dinov2" }
