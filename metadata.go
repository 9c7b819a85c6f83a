package sotto

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/format"
)

// A Filter selects records by their metadata, with MongoDB's operators $eq, $ne,
// $gt, $gte, $lt, $lte, $in, $nin, $exists, $array, $and, $or and $not:
//
//	sotto.Filter{"ward": "B", "age": sotto.Filter{"$gte": 65}}
//
// It runs on the client. An empty Filter passes every record.
type Filter map[string]any

// compile returns nil for a filter that has no condition.
func (f Filter) compile(filterable *format.Fields) (_ *filter.Filter, err error) {
	defer func() {
		if err != nil {
			err = invalidError{err}
		}
	}()
	if len(f) == 0 {
		return nil, nil
	}
	text, err := encodeJSON(f)
	if err != nil {
		return nil, fmt.Errorf("the filter %w", err)
	}
	compiled, err := filter.Parse(text)
	if err != nil || compiled.Empty() && compiled.Match(nil) {
		return nil, err
	}
	for _, field := range compiled.Fields() {
		if !isFilterable(field, filterable) {
			return nil, fmt.Errorf("the field %q is not filterable: the collection's filterable fields are %q", field, filterable.Names)
		}
	}
	return compiled, nil
}

// isFilterable takes a path or a key. A filter reads "a.b" as both, so both go with "a".
func isFilterable(field string, filterable *format.Fields) bool {
	top, _, _ := strings.Cut(field, ".")
	return filterable == nil || slices.Contains(filterable.Names, top)
}

// splitMetadata encodes the fields that belong in the catalog, and the rest.
func splitMetadata(metadata map[string]any, filterable *format.Fields) (kept, rest []byte, err error) {
	inCatalog, others := partition(metadata, filterable)
	kept, keptErr := encodeJSON(inCatalog)
	rest, restErr := encodeJSON(others)
	if err := cmp.Or(keptErr, restErr); err != nil {
		return nil, nil, fmt.Errorf("the metadata %w", err)
	}
	// Two objects take one byte more than the same fields in one.
	if size := len(kept) + len(rest) - min(1, len(kept), len(rest)); size > MaxMetadataBytes {
		return nil, nil, fmt.Errorf("the metadata has %d bytes as JSON, and the limit is %d", size, MaxMetadataBytes)
	}
	return kept, rest, nil
}

// partition returns the filterable fields and the others. Either may be nil.
func partition[V any](metadata map[string]V, filterable *format.Fields) (kept, rest map[string]V) {
	if filterable == nil {
		return metadata, nil
	}
	for name, value := range metadata {
		side := &rest
		if isFilterable(name, filterable) {
			side = &kept
		}
		if *side == nil {
			*side = map[string]V{}
		}
		(*side)[name] = value
	}
	return kept, rest
}

// encodeJSON checks and encodes a caller's object.
func encodeJSON(object map[string]any) ([]byte, error) {
	if err := checkValue(reflect.ValueOf(object), 0); err != nil {
		return nil, err
	}
	text, err := marshalObject(object)
	if err == nil && !utf8.Valid(text) { // from a value that encodes itself
		return nil, errNotUTF8
	}
	return text, err
}

// marshalObject gives nothing for an empty object.
func marshalObject[V any](object map[string]V) ([]byte, error) {
	if len(object) == 0 {
		return nil, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object); err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}

const maxNesting = 64

var errNotUTF8 = errors.New("has a string that is not valid UTF-8")

// checkValue refuses deep nesting, and the strings that JSON would silently change.
func checkValue(v reflect.Value, depth int) (err error) {
	if depth > maxNesting {
		return fmt.Errorf("is nested more than %d deep", maxNesting)
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return errNotUTF8
		}
	case reflect.Interface:
		return checkValue(v.Elem(), depth)
	case reflect.Pointer:
		return checkValue(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = checkValue(v.Index(i), depth+1)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if err == nil && (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				err = checkValue(value, depth+1)
			}
		}
	case reflect.Map:
		for fields := v.MapRange(); err == nil && fields.Next(); {
			err = cmp.Or(checkValue(fields.Key(), depth), checkValue(fields.Value(), depth+1))
		}
	}
	return err
}

// decodeMetadata joins encoded objects. It returns nil if all are empty.
func decodeMetadata[V any](objects ...[]byte) (metadata map[string]V, err error) {
	for _, text := range objects {
		if len(text) == 0 {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&metadata); err != nil {
			return nil, fmt.Errorf("%w: a record's metadata is malformed: %w", ErrIntegrity, err)
		}
	}
	return metadata, nil
}
