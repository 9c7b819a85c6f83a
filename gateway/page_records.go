package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image/jpeg"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/link"
)

const (
	// maxShown bounds the records of one answer.
	maxShown = 100
	// maxShownPixels bounds a document that is shown as a picture.
	maxShownPixels = 4 << 20
	// maxListed is the longest array whose elements are shown one by one.
	maxListed = 20
)

// A listing is what browsing and searching both ask for.
type listing struct {
	// Where is a filter as it was typed.
	Where string
	Limit int
}

func (l *listing) check() (where sotto.Filter, _ error) {
	if l.Limit = cmp.Or(l.Limit, 10); l.Limit < 1 || l.Limit > maxShown {
		return nil, rest.Invalid.Errorf("the limit is %d, and must be from 1 to %d", l.Limit, maxShown)
	}
	if strings.TrimSpace(l.Where) == "" {
		return nil, nil
	}
	// A map would hide duplicate keys, so the text is checked first.
	_, err := filter.Parse([]byte(l.Where))
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(l.Where))
		decoder.UseNumber()
		err = decoder.Decode(&where)
	}
	if err != nil {
		return nil, badFilter.Errorf("%v", err)
	}
	return where, nil
}

var badFilter = rest.Kind{Status: http.StatusBadRequest, Name: "FilterError"}

// records answers with a run of the records that pass a filter, and their number.
func (p *page) records(r *http.Request, c *warm.Collection) (any, error) {
	var req struct {
		listing
		Offset int
	}
	if err := decodeUpload(r, &req); err != nil {
		return nil, err
	}
	where, err := req.check()
	if err != nil {
		return nil, err
	}
	ctx, watch := link.NewWatch(r.Context())
	total, err := c.Count(ctx, where)
	if err != nil {
		return nil, err
	}
	records, err := c.Select(ctx, sotto.Selection{Where: where, Offset: req.Offset, Limit: req.Limit, Documents: true})
	if err != nil {
		return nil, err
	}
	views := make([]recordView, len(records))
	for i, record := range records {
		views[i] = viewRecord(record)
	}
	return map[string]any{"records": views, "total": total, "calls": viewCalls(ctx, watch)}, nil
}

// A recordView has at most one of Text, JPEG and Bytes, the length of any other document.
type recordView struct {
	ID     string      `json:"id"`
	Score  *float64    `json:"score,omitempty"`
	Fields []fieldView `json:"fields"`
	Text   string      `json:"text,omitempty"`
	JPEG   []byte      `json:"jpeg,omitempty"`
	Bytes  int         `json:"bytes,omitempty"`
}

// A fieldView has its value, or each element of a short array, as the text of
// its JSON. A browser would round a long number that it parsed.
type fieldView struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

func viewRecord(r sotto.Record) recordView {
	view := recordView{ID: r.ID, Fields: []fieldView{}}
	switch {
	case utf8.ValidString(r.Document):
		view.Text = r.Document
	case isJPEG(r.Document):
		view.JPEG = []byte(r.Document)
	default:
		view.Bytes = len(r.Document)
	}
	_, fromFile := corpus.FileOf(r.ID)
	for _, name := range slices.Sorted(maps.Keys(r.Metadata)) {
		if fromFile && name == corpus.DigestField {
			continue
		}
		values, _ := r.Metadata[name].([]any)
		if len(values) == 0 || len(values) > maxListed {
			values = []any{r.Metadata[name]}
		}
		field := fieldView{Name: name}
		for _, value := range values {
			field.Values = append(field.Values, jsonText(value))
		}
		view.Fields = append(view.Fields, field)
	}
	return view
}

func jsonText(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}

// isJPEG reports whether a document decodes, to its end, as a JPEG of modest size.
func isJPEG(document string) bool {
	config, err := jpeg.DecodeConfig(strings.NewReader(document))
	if err != nil || int64(config.Width)*int64(config.Height) > maxShownPixels {
		return false
	}
	_, err = jpeg.Decode(strings.NewReader(document))
	return err == nil
}
