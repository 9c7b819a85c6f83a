package encode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Description says what an encoder is.
type Description struct {
	Spec
	// Pictures is set if it takes those, and not text.
	Pictures bool `json:"pictures,omitempty"`
	// Revision is the commit of a model from Hugging Face.
	Revision string `json:"revision,omitempty"`
}

// String is such as "minilm at 1110a243fdf4, int8".
func (d Description) String() string {
	text, given := d.Name, d.given()
	if d.Revision != "" {
		text += fmt.Sprintf(" at %.12s", d.Revision)
	}
	delete(given, "encoder")
	for _, key := range slices.Sorted(maps.Keys(given)) {
		text += strings.TrimSuffix(fmt.Sprintf(", %s %s", key, given[key]), " true")
	}
	return text
}

// A description is the first line of a sealed encoder. Trained weights follow it.
type description struct {
	Description
	// A pretrained model came from a Repository or a Folder. Files has the SHA-256 of each file read.
	Repository string            `json:"repository,omitempty"`
	Folder     string            `json:"folder,omitempty"`
	Files      map[string]string `json:"files,omitempty"`
	// Probe is an endpoint's vector for probeText.
	Probe []float32 `json:"probe,omitempty"`
}

// whole reports whether d fixes a model. Any recipient may have written it, and one
// without digests or a probe would take whatever model a name finds on this machine.
func (d *description) whole() bool {
	switch d.family() {
	case pretrained:
		return len(d.Files) > 0
	case remote:
		return len(d.Probe) > 0 && !d.Pictures
	case trained:
		return !d.Pictures
	}
	return true
}

// A table's schema is sealed in the same object, under another key.
type sealedLine struct {
	Encoder *description `json:"encoder"`
}

func (d *description) seal(weights []byte) ([]byte, error) {
	line, err := json.Marshal(sealedLine{d})
	return append(append(line, '\n'), weights...), err
}

func unseal(sealed []byte) (_ description, weights []byte, _ error) {
	first, weights, _ := bytes.Cut(sealed, []byte("\n"))
	var line sealedLine
	if !bytes.HasPrefix(first, []byte(`{"encoder":{`)) {
		return description{}, nil, ErrNoEncoder
	}
	// A field that is unknown here could change the vectors.
	decoder := json.NewDecoder(bytes.NewReader(first))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&line); err != nil || line.Encoder == nil {
		return description{}, nil, fmt.Errorf("the collection's encoder is malformed, or needs a later Sotto: %w", err)
	}
	return *line.Encoder, weights, nil
}

// Describe says what a sealed encoder is, without loading its model.
func Describe(sealed []byte) (Description, error) {
	d, _, err := unseal(sealed)
	return d.Description, err
}
