package encode

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/sottodb/sotto/internal/autoencoder"
	"github.com/sottodb/sotto/internal/parallel"
)

// Training shapes an encoder that is trained on the user's texts. A field that is zero
// has the recipe's value. docs/autoencoder.md gives those, and the limits.
type Training struct {
	// Width is the dimension of the vectors, and Vocabulary the most words to know.
	Width      int `json:"width,omitempty"`
	Vocabulary int `json:"vocabulary,omitempty"`

	// The rest are for the autoencoder alone. Depth counts its encoder's layers.
	Depth int `json:"depth,omitempty"`
	// Loss is "bce" or "mse".
	Loss    string   `json:"loss,omitempty"`
	Dropout *float64 `json:"dropout,omitempty"`
	// Epochs is the most passes. Training stops when the loss on held-out texts stops falling.
	Epochs int `json:"epochs,omitempty"`
	// Recipe is "paper" for that of Mohamed and Alosman.
	Recipe string `json:"recipe,omitempty"`
}

func (s Spec) trainingOptions() (autoencoder.Options, error) {
	o := autoencoder.Options{
		Paper: s.Recipe == "paper", Vocabulary: s.Vocabulary, Width: s.Width, Depth: s.Depth,
		Loss: autoencoder.Loss(s.Loss), Epochs: s.Epochs, INT8: s.INT8,
	}
	if s.Dropout != nil {
		if o.Dropout = *s.Dropout; !(o.Dropout >= 0) {
			return o, fmt.Errorf("the dropout is %v, and must be at least 0", o.Dropout)
		} else if o.Dropout == 0 {
			o.Dropout = autoencoder.None
		}
	}
	switch {
	case s.Recipe != "" && !o.Paper:
		return o, fmt.Errorf("no recipe is named %.40q: give paper, or none for the default", s.Recipe)
	case s.Name == LSI:
		return o, o.CheckLSI()
	}
	return o, o.Check()
}

type trainedModel struct{ *autoencoder.Model }

func (m trainedModel) encode(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	parallel.Each(len(texts), func(i int) { vectors[i] = m.Encode(texts[i]) })
	return vectors, context.Cause(ctx)
}

func (e *Encoder) loadTrained(weights []byte) error {
	if len(weights) == 0 {
		return nil
	}
	model, err := autoencoder.Unmarshal(weights)
	if err == nil {
		e.texts, e.dimension = trainedModel{model}, model.Dimension()
	}
	return err
}

// NeedsTraining reports whether Train must be called before anything is encoded.
func (e *Encoder) NeedsTraining() bool { return e.texts == nil && e.images == nil }

// Train learns from texts like those to be searched, once. It changes what Sealed returns.
func (e *Encoder) Train(ctx context.Context, texts []string) error {
	o, err := e.trainingOptions()
	if err != nil {
		return err
	} else if !e.NeedsTraining() {
		return errors.New("the encoder is trained already")
	}
	if e.options.Progress != nil {
		var done, total atomic.Int64
		o.Progress = func(p autoencoder.Progress) { total.Store(int64(p.Epochs)); done.Store(int64(p.Epoch)) }
		defer e.options.Progress(Task{Name: "Training the encoder", Done: func() (int64, int64) { return done.Load(), total.Load() }})()
	}
	train := autoencoder.Train
	if e.Name == LSI {
		train = autoencoder.TrainLSI
	}
	model, err := train(ctx, texts, o)
	if err != nil {
		return err
	}
	weights, err := model.MarshalBinary()
	if err != nil {
		return err
	}
	if e.sealed, err = e.seal(weights); err != nil {
		return err
	}
	return e.loadTrained(weights)
}

// Knows returns the share of a text's words that a trained encoder knows. Others know all.
func (e *Encoder) Knows(text string) float64 {
	if m, ok := e.texts.(trainedModel); ok {
		return m.Knows(text)
	}
	return 1
}
