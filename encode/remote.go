package encode

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sottodb/sotto/internal/endpoint"
)

// An endpoint is known by its vector for this text, since a model's name can come to
// mean another model. The same model on other hardware stays well above probeCosine.
const (
	probeText   = "Sealed letters, 12 old maps and a quiet voice."
	probeCosine = 0.99
)

// ErrNoEndpoint reports an encoder that needs Options.Endpoint. A collection does not
// seal the URL, or whoever made it could choose where its other users send their texts.
var ErrNoEndpoint = errors.New("the URL of its endpoint is needed")

// A remoteModel asks an OpenAI-compatible service.
type remoteModel struct {
	client *endpoint.Client
	probe  []float32
}

func (e *Encoder) connect(ctx context.Context) error {
	o := e.options
	if o.Endpoint == "" {
		return ErrNoEndpoint
	}
	client, err := endpoint.New(o.Endpoint, strings.TrimPrefix(e.Name, remotePrefix), o.EndpointKey, o.AllowPlainHTTP)
	if err != nil {
		return err
	}
	if e.Probe == nil {
		vectors, err := client.Embed(ctx, []string{probeText})
		if err != nil {
			return err
		}
		if e.Probe = unit(vectors[0]); !resemble(e.Probe, e.Probe) {
			return errors.New("the endpoint gives a vector of zeros")
		}
	}
	e.texts, e.dimension = remoteModel{client, e.Probe}, len(e.Probe)
	return nil
}

func (m remoteModel) encode(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := m.client.Embed(ctx, append(slices.Clip(texts), probeText))
	if err != nil {
		return nil, err
	}
	if !resemble(unit(vectors[len(texts)]), m.probe) {
		return nil, errors.New("the endpoint does not serve the model that the collection's vectors were made with")
	}
	return vectors[:len(texts)], nil
}

func resemble(a, b []float32) bool {
	var cosine float32
	for i := range min(len(a), len(b)) {
		cosine += a[i] * b[i]
	}
	return len(a) == len(b) && cosine >= probeCosine
}
