package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/picture"
)

const (
	maxPictureBytes = 32 << 20
	// maxUploadBytes has room for a picture in base64, and a filter.
	maxUploadBytes = 48 << 20
)

var errUploadTooLarge = rest.TooLarge.Errorf("the request is too large: a picture may have up to %d MiB", maxPictureBytes>>20)

func decodeUpload(r *http.Request, value any) error {
	if r.ContentLength > maxUploadBytes {
		return errUploadTooLarge
	}
	r.Body = http.MaxBytesReader(nil, r.Body, maxUploadBytes)
	return rest.Decode(r, value)
}

// A searchRequest has one of Text, Picture, Vector and Like, which is a record's id.
type searchRequest struct {
	listing
	Text, Vector, Like string
	Picture            []byte
}

func (req *searchRequest) check() (sotto.Filter, error) {
	given := []bool{strings.TrimSpace(req.Text) != "", req.Picture != nil, req.Vector != "", req.Like != ""}
	switch {
	case len(slices.DeleteFunc(given, func(is bool) bool { return !is })) != 1:
		return nil, rest.Invalid.Errorf("give one of text, picture, vector and like")
	case len(req.Picture) > maxPictureBytes:
		return nil, errUploadTooLarge
	case len(req.Text) > sotto.MaxDocumentBytes:
		return nil, rest.TooLarge.Errorf("the text is longer than %d KiB", sotto.MaxDocumentBytes>>10)
	}
	return req.listing.check()
}

type searchView struct {
	Records []recordView `json:"records"`
	// Why explains a search that could find nothing.
	Why string `json:"why,omitempty"`
	// Thumbnail is a JPEG of the picture that was asked about.
	Thumbnail []byte     `json:"thumbnail,omitempty"`
	Calls     []callView `json:"calls"`
}

func (p *page) search(r *http.Request, c *warm.Collection) (any, error) {
	var req searchRequest
	if err := decodeUpload(r, &req); err != nil {
		return nil, err
	}
	where, err := req.check()
	if err != nil {
		return nil, err
	}
	ctx, watch := link.NewWatch(r.Context())
	view, query := searchView{Records: []recordView{}}, sotto.Query{K: req.Limit, Where: where, Documents: true}
	switch {
	case req.Like != "":
		query.Vector, view.Why, err = storedVector(ctx, c, req.Like)
	case req.Vector != "":
		if query.Vector, err = input.ParseVector(req.Vector); err != nil {
			err = rest.Invalid.Errorf("%v", err)
		}
	case req.Picture != nil:
		query.Vector, view.Thumbnail, err = p.pictureVector(ctx, c, req.Picture)
	default:
		query.Vector, view.Why, err = p.textVector(ctx, c, req.Text)
	}
	if err != nil {
		return nil, err
	}
	// A search that can find nothing is sent like any other, or the server could tell.
	hits, err := c.Search(ctx, query)
	if err != nil {
		return nil, err
	} else if view.Why != "" {
		hits = nil
	}
	for _, hit := range hits {
		record := viewRecord(hit.Record)
		record.Score = &hit.Score
		view.Records = append(view.Records, record)
	}
	view.Calls = viewCalls(ctx, watch)
	return view, nil
}

// storedVector returns a record's vector or, with the reason, zeros.
func storedVector(ctx context.Context, c *warm.Collection, id string) (_ []float32, why string, _ error) {
	d, err := c.Describe(ctx)
	if err != nil {
		return nil, "", err
	}
	records, err := c.Select(ctx, sotto.Selection{IDs: []string{id}, Vectors: true})
	if err != nil {
		return nil, "", err
	} else if len(records) == 0 {
		return make([]float32, max(d.Dimension, 1)), "That record is no longer in the collection.", nil
	}
	return records[0].Vector, "", nil
}

func (p *page) textVector(ctx context.Context, c *warm.Collection, text string) (_ []float32, why string, _ error) {
	encoder, err := p.encoder(ctx, c, false)
	if err != nil {
		return nil, "", err
	}
	vectors, err := encoder.Queries(ctx, text)
	if err != nil {
		return nil, "", err
	}
	if !slices.ContainsFunc(vectors[0], func(x float32) bool { return x != 0 }) {
		why = "The encoder knows none of these words. It learnt its words from the collection's own texts."
	}
	return vectors[0], why, nil
}

func (p *page) pictureVector(ctx context.Context, c *warm.Collection, file []byte) (_ []float32, thumbnail []byte, _ error) {
	encoder, err := p.encoder(ctx, c, true)
	if err != nil {
		return nil, nil, err
	}
	select {
	case p.decoding <- struct{}{}:
		defer func() { <-p.decoding }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	img, err := encode.DecodeImage(file)
	if err != nil {
		return nil, nil, rest.Invalid.Errorf("%v", err)
	}
	vector, err := encoder.Image(img)
	return vector, picture.Thumbnail(img), err
}

// encoder waits for a collection's, which must take pictures or else text.
func (p *page) encoder(ctx context.Context, c *warm.Collection, pictures bool) (*encode.Encoder, error) {
	l, err := p.encoders.of(ctx, c)
	if err != nil {
		return nil, err
	}
	encoder, err := p.encoders.await(ctx, l)
	switch {
	case err != nil || encoder.Describe().Pictures == pictures:
		return encoder, err
	case pictures:
		return nil, rest.Invalid.Errorf("the collection takes text, not pictures")
	}
	return nil, rest.Invalid.Errorf("the collection takes pictures, not text")
}
