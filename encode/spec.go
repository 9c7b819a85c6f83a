package encode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The encoders that have a short name.
const (
	// MiniLM is the default for text, and E5 takes twice as long a text in twice the time.
	MiniLM = "minilm"
	E5     = "e5"
	// DINOv2 is the default for pictures.
	DINOv2 = "dinov2"
	// Autoencoder and LSI are trained on the user's own texts, and download nothing.
	Autoencoder = "autoencoder"
	LSI         = "lsi"
	// Histogram describes a picture's colours and textures, and downloads nothing.
	Histogram = "histogram"

	remotePrefix = "openai:"
)

var repositories = map[string]string{
	MiniLM: "sentence-transformers/all-MiniLM-L6-v2", E5: "intfloat/e5-small-v2", DINOv2: "facebook/dinov2-small",
}

// A Spec chooses an encoder. The keys of its JSON are the command's flags.
type Spec struct {
	// Name is a short name; a BERT or DINOv2 model, as a local folder or as
	// OWNER/NAME[@REVISION] on Hugging Face; or openai:MODEL, for Options.Endpoint.
	Name string `json:"encoder,omitempty"`
	// INT8 rounds weights to 8 bits. Pretrained models then run twice as fast.
	INT8 bool `json:"int8,omitempty"`
	// The prefixes go before each text. With neither, a pretrained model uses its own.
	QueryPrefix    string `json:"query-prefix,omitempty"`
	DocumentPrefix string `json:"document-prefix,omitempty"`
	Training
}

type family int

const (
	pretrained family = iota
	trained
	remote
	histogram
)

func (s Spec) family() family {
	switch {
	case s.Name == Autoencoder || s.Name == LSI:
		return trained
	case s.Name == Histogram:
		return histogram
	case strings.HasPrefix(s.Name, remotePrefix):
		return remote
	}
	return pretrained
}

// canonical gives each encoder one name.
func (s Spec) canonical() Spec {
	switch lower := strings.ToLower(s.Name); {
	case repositories[lower] != "" || lower == Autoencoder || lower == LSI || lower == Histogram:
		s.Name = lower
	case s.family() == remote:
	case isFolder(s.Name):
		if path, err := filepath.Abs(s.Name); err == nil {
			s.Name = path
		}
	default:
		for short, repository := range repositories {
			if strings.EqualFold(s.Name, repository) {
				s.Name = short
			}
		}
	}
	return s
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Check reports an unknown name, or an option that the encoder does not have. It
// uses no network.
func (s Spec) Check() error {
	s = s.canonical()
	allowed := []string{"query-prefix", "document-prefix"}
	switch s.family() {
	case pretrained:
		if allowed = append(allowed, "int8"); repositories[s.Name] == "" && !strings.ContainsAny(s.Name, `/\`) {
			return fmt.Errorf("no encoder is named %.80q: choose minilm, e5, dinov2, autoencoder, lsi, histogram, "+
				"a model's folder, its OWNER/NAME on Hugging Face, or openai:MODEL", s.Name)
		}
	case remote:
		if s.Name == remotePrefix {
			return errors.New("name the endpoint's model, as in openai:nomic-embed-text")
		}
	case histogram:
		allowed = nil
	case trained:
		if allowed = []string{"int8", "width", "vocabulary"}; s.Name == Autoencoder {
			allowed = append(allowed, "depth", "loss", "dropout", "epochs", "recipe")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.given())) {
		if key != "encoder" && !slices.Contains(allowed, key) {
			return fmt.Errorf("encoder %s has no option %s", s.Name, key)
		}
	}
	_, err := s.trainingOptions()
	return err
}

// given returns the fields that are set, as JSON.
func (s Spec) given() map[string]string {
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(s) // only a NaN fails, which trainingOptions refuses
	_ = json.Unmarshal(encoded, &fields)
	given := map[string]string{}
	for key, value := range fields {
		given[key] = string(value)
	}
	return given
}

// Admits reports a field of s that is set, and is not the encoder's. So the call that
// made a collection can be repeated, and another cannot seem to have worked.
func (d Description) Admits(s Spec) error {
	fixed, given := d.given(), s.canonical().given()
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] != fixed[key] {
			return fmt.Errorf("the collection's encoder is fixed, and its %s is %s, not %s", key, cmp.Or(fixed[key], "the default"), given[key])
		}
	}
	return nil
}
