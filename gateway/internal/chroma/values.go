package chroma

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/sottodb/sotto/gateway/internal/rest"
)

// Chroma keeps these fields beside a record's own metadata, and never shows them there.
const (
	hiddenPrefix = "chroma:"
	uriField     = hiddenPrefix + "uri"
	// emptyField tells an empty document from none, which Sotto stores alike.
	emptyField = hiddenPrefix + "empty"
)

// A vector comes as a list of numbers, or as little-endian float32 in base64. It goes as a list.
type vector []float32

func (v *vector) UnmarshalJSON(text []byte) error {
	switch {
	case string(text) == "null":
		return nil
	case text[0] == '"':
		// Without escapes, this spares two passes over most of a load.
		packed, err := base64.StdEncoding.AppendDecode(nil, text[1:len(text)-1])
		if err != nil {
			err = json.Unmarshal(text, &packed)
		}
		if err != nil || len(packed)%4 != 0 {
			return rest.Invalid.Errorf("an embedding is not float32 numbers in base64")
		}
		*v = make(vector, len(packed)/4)
		for i := range *v {
			(*v)[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
		}
		return nil
	// Clients write NaN as null, which would be read as 0.
	case bytes.Contains(text, []byte("null")), json.Unmarshal(text, (*[]float32)(v)) != nil:
		return rest.Malformed.Errorf("an embedding is not a list of finite float32 numbers")
	}
	return nil
}

func (v vector) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 2+13*len(v)), '[')
	for i, x := range v {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendFloat(text, float64(x), 32)
	}
	return append(text, ']'), nil
}

type distance float64

func (d distance) MarshalJSON() ([]byte, error) { return appendFloat(nil, float64(d), 64), nil }

// appendFloat writes even a whole number so that Python reads a float.
func appendFloat(text []byte, x float64, bits int) []byte {
	start := len(text)
	if text = strconv.AppendFloat(text, x, 'g', -1, bits); !bytes.ContainsAny(text[start:], ".e") {
		return append(text, ".0"...)
	}
	return text
}

// A scalar is a type that metadata and filters may hold.
type scalar int

const (
	noScalar scalar = iota
	textual
	numeric
	boolean
)

func scalarOf(value any) scalar {
	switch value := value.(type) {
	case string:
		return textual
	case bool:
		return boolean
	case json.Number:
		if _, err := value.Float64(); err == nil {
			return numeric
		}
	}
	return noScalar
}

// uniform reports whether a value is a list of scalars, all of one type.
func uniform(value any) bool {
	list, _ := value.([]any)
	for _, element := range list {
		if s := scalarOf(element); s == noScalar || s != scalarOf(list[0]) {
			return false
		}
	}
	return len(list) > 0
}

// checkMetadata applies Chroma's rules. In an update, null removes a field.
func checkMetadata(metadata object, update bool) error {
	for name, value := range metadata {
		switch {
		case name == "" || name[0] == '#' || name[0] == '$':
			return rest.Invalid.Errorf("the metadata field %.80q is empty, or starts with # or $", name)
		case name == emptyField || name == uriField && scalarOf(value) != textual:
			return rest.Invalid.Errorf("the metadata field %q is reserved", name)
		case scalarOf(value) == noScalar && !uniform(value) && (value != nil || !update):
			return rest.Malformed.Errorf("the metadata field %.80q must be a string, a number, a boolean, or a list of one of those", name)
		}
	}
	return nil
}

// shown returns the fields that a client sees, or nil if there are none.
func shown(metadata object) (fields object) {
	for name, value := range metadata {
		if !strings.HasPrefix(name, hiddenPrefix) {
			if fields == nil {
				fields = make(object, len(metadata))
			}
			fields[name] = value
		}
	}
	return fields
}
