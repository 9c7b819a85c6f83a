// Package encode turns texts and pictures into vectors, on the client.
//
// Make an [Encoder] with [New], and give [Encoder.Sealed] to a new collection as
// its Settings.Encoder. Every later client gets the same encoder back with [Load],
// so that a query is never encoded by another.
package encode

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/sottodb/sotto/internal/picture"
)

// Options are what differs between the clients of one collection. None is sealed.
type Options struct {
	// CacheDir keeps downloaded models. The default is sotto in the XDG cache folder.
	CacheDir string
	// ModelFolder holds a pretrained model's files, which are then not downloaded.
	ModelFolder string

	// Endpoint is the URL of an OpenAI-compatible service, which reads every text.
	// It has no default.
	Endpoint, EndpointKey string
	// AllowPlainHTTP permits an http Endpoint beyond loopback.
	AllowPlainHTTP bool

	// Progress, if set, is called as a download or a training starts, and stop as
	// it ends. In between, any goroutine may ask how far it is.
	Progress func(task Task) (stop func())
}

// A Task is long work in progress.
type Task struct {
	// Name is such as "Training".
	Name string
	// InBytes is set if Done counts bytes. A total of 0 is unknown.
	InBytes bool
	Done    func() (done, total int64)
}

// An Encoder takes either texts or pictures. It is safe for concurrent use, apart from Train.
type Encoder struct {
	description
	sealed  []byte
	options Options
	// dimension is 0 until the encoder is trained.
	dimension int
	// One of these is set, once the encoder is trained.
	texts  textModel
	images func(image.Image) []float32
}

// A textModel is one way to encode texts.
type textModel interface {
	encode(ctx context.Context, texts []string) ([][]float32, error)
}

// New makes the encoder that a spec names, and downloads its model if need be. The
// options may be nil.
func New(ctx context.Context, spec Spec, options *Options) (e *Encoder, err error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	e = new(Encoder)
	e.Spec = spec.canonical()
	if err := e.start(ctx, options, nil); err != nil {
		return nil, err
	}
	e.sealed, err = e.seal(nil)
	return e, err
}

// ErrNoEncoder reports a collection that takes only vectors or tables.
var ErrNoEncoder = errors.New("the collection has no encoder of texts or pictures")

// Load returns the encoder in a collection's Settings.Encoder. It fails rather than
// use a model that differs from the sealed one. The options may be nil.
func Load(ctx context.Context, sealed []byte, options *Options) (*Encoder, error) {
	d, weights, err := unseal(sealed)
	if err != nil {
		return nil, err
	}
	if !d.whole() {
		return nil, errors.New("the collection's encoder is malformed: it does not identify its model")
	}
	e := &Encoder{description: d, sealed: sealed}
	if err := e.start(ctx, options, weights); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Encoder) start(ctx context.Context, options *Options, weights []byte) (err error) {
	if options != nil {
		e.options = *options
	}
	switch e.family() {
	case histogram:
		e.Pictures, e.images, e.dimension = true, picture.Histogram, picture.HistogramLen
	case trained:
		err = e.loadTrained(weights)
	case remote:
		err = e.connect(ctx)
	case pretrained:
		err = e.loadPretrained(ctx)
	}
	if err != nil {
		return fmt.Errorf("encoder %s: %w", e.Name, err)
	}
	return nil
}

// Sealed returns what a collection keeps of the encoder: its trained weights, or what
// identifies its model.
func (e *Encoder) Sealed() []byte { return e.sealed }

// Describe says what the encoder is.
func (e *Encoder) Describe() Description { return e.Description }

// Dimension is the length of the vectors, or 0 before training.
func (e *Encoder) Dimension() int { return e.dimension }

// Documents returns the vectors of texts to be searched.
func (e *Encoder) Documents(ctx context.Context, texts ...string) ([][]float32, error) {
	return e.encode(ctx, e.DocumentPrefix, texts)
}

// Queries returns the vectors of texts to search for. A trained encoder gives zeros
// for a text in which it knows no word.
func (e *Encoder) Queries(ctx context.Context, texts ...string) ([][]float32, error) {
	return e.encode(ctx, e.QueryPrefix, texts)
}

func (e *Encoder) encode(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	switch {
	case e.Pictures:
		return nil, fmt.Errorf("encoder %s takes pictures, not text", e.Name)
	case e.NeedsTraining():
		return nil, fmt.Errorf("encoder %s has not been trained: add some texts first", e.Name)
	}
	prefixed := make([]string, len(texts))
	for i, text := range texts {
		prefixed[i] = prefix + text
	}
	return e.texts.encode(ctx, prefixed)
}

// Image returns a picture's vector. It works on one core.
func (e *Encoder) Image(img image.Image) ([]float32, error) {
	switch {
	case !e.Pictures:
		return nil, fmt.Errorf("encoder %s takes text, not pictures", e.Name)
	case img.Bounds().Empty():
		return nil, errors.New("the picture has no pixels")
	}
	return e.images(img), nil
}

// DecodeImage reads a JPEG, PNG, WebP or GIF, upright by its EXIF orientation, as the
// sotto command does.
func DecodeImage(file []byte) (image.Image, error) { return picture.Decode(file) }

// unit scales a vector to length 1, in place.
func unit(vector []float32) []float32 {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	scale := float32(1 / max(math.Sqrt(squares), 1e-12))
	for i := range vector {
		vector[i] *= scale
	}
	return vector
}
