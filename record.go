package sotto

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
)

// Limits of a record.
const (
	MaxDimension     = scan.MaxDimension
	MaxIDBytes       = 4 << 10
	MaxMetadataBytes = 64 << 10 // as JSON
	MaxDocumentBytes = 256 << 10
)

// A Record is one item of a collection.
type Record struct {
	// ID is any text. A record added without one is numbered from 0, or on from
	// the highest number that the collection has used.
	ID     string
	Vector []float32
	// Metadata is anything that encodes as JSON. Numbers come back as
	// [encoding/json.Number], so that none loses precision.
	Metadata map[string]any
	// Document is text, or any bytes.
	Document string
}

func checkID(id string) error {
	switch {
	case len(id) > MaxIDBytes:
		return fmt.Errorf("the id has %d bytes, and the limit is %d", len(id), MaxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("the id %.80q is not valid UTF-8", id)
	}
	return nil
}

// checkVector takes a dimension of 0 to mean that any will do.
func checkVector(vector []float32, dimension int) error {
	switch {
	case len(vector) < 1 || len(vector) > MaxDimension:
		return fmt.Errorf("the vector has %d dimensions, and must have 1 to %d", len(vector), MaxDimension)
	case dimension != 0 && len(vector) != dimension:
		return fmt.Errorf("the vector has %d dimensions, and the collection has %d", len(vector), dimension)
	}
	const exponent = 0xff << 23
	for i, x := range vector {
		if math.Float32bits(x)&exponent == exponent {
			return fmt.Errorf("the vector has %v at position %d, and values must be finite", x, i)
		}
	}
	return nil
}

// putEntry checks a record and encodes it. The entry shares the record's vector.
func putEntry(r Record, dimension int, filterable *format.Fields) (e segment.Entry, err error) {
	if err := checkID(r.ID); err != nil {
		return e, err
	}
	if err := checkVector(r.Vector, dimension); err != nil {
		return e, err
	}
	if len(r.Document) > MaxDocumentBytes {
		return e, fmt.Errorf("the document has %d bytes, and the limit is %d", len(r.Document), MaxDocumentBytes)
	}
	e = segment.Entry{Op: segment.Put, ID: r.ID, Vector: r.Vector}
	var rest []byte
	if e.Metadata, rest, err = splitMetadata(r.Metadata, filterable); err != nil {
		return e, err
	}
	e.Payload = joinPayload(rest, r.Document)
	return e, nil
}

// joinPayload encodes a document with the metadata that is not filterable.
func joinPayload(rest []byte, document string) []byte {
	if len(rest)+len(document) == 0 {
		return nil
	}
	return append(append(binary.AppendUvarint(nil, uint64(len(rest))), rest...), document...)
}

func splitPayload(payload []byte) (rest, document []byte, err error) {
	if len(payload) == 0 {
		return nil, nil, nil
	}
	length, n := binary.Uvarint(payload)
	if n <= 0 || length > uint64(len(payload)-n) {
		return nil, nil, fmt.Errorf("%w: a record's payload is malformed", ErrIntegrity)
	}
	return payload[n:][:length], payload[n+int(length):], nil
}

// recordOf undoes putEntry, for the parts that the entry has. If patched, the
// entry's metadata is whole and replaces what the payload holds.
func recordOf(e segment.Entry, patched bool) (Record, error) {
	rest, document, err := splitPayload(e.Payload)
	if err != nil {
		return Record{}, err
	}
	if patched {
		rest = nil
	}
	metadata, err := decodeMetadata[any](e.Metadata, rest)
	return Record{ID: strings.Clone(e.ID), Vector: e.Vector, Metadata: metadata, Document: string(document)}, err
}

// absorbPatch sorts a patched entry's metadata into catalog and payload again.
// It applies no limit, since a merge must keep whatever a write accepted.
func absorbPatch(e segment.Entry, filterable *format.Fields) (segment.Entry, error) {
	_, document, payloadErr := splitPayload(e.Payload)
	fields, fieldsErr := decodeMetadata[json.RawMessage](e.Metadata)
	inCatalog, others := partition(fields, filterable)
	kept, keptErr := marshalObject(inCatalog)
	rest, restErr := marshalObject(others)
	e.Metadata, e.Payload = kept, joinPayload(rest, string(document))
	return e, cmp.Or(payloadErr, fieldsErr, keptErr, restErr)
}
