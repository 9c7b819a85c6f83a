package input

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// AppendJSON appends row as a line of JSON Lines, with its newline, that reads
// back bit for bit. Empty fields are left out.
func AppendJSON(dst []byte, row Row) ([]byte, error) {
	if !utf8.ValidString(row.ID) {
		return dst, fmt.Errorf("id %q is not valid UTF-8", row.ID)
	}
	record := struct {
		ID       string         `json:"id,omitempty"`
		Vector   []float32      `json:"vector,omitempty"`
		Metadata map[string]any `json:"metadata,omitempty"`
		Text     string         `json:"document,omitempty"`
		Bytes    []byte         `json:"document_base64,omitempty"`
	}{ID: row.ID, Vector: row.Vector, Metadata: row.Metadata}
	if utf8.ValidString(row.Document) {
		record.Text = row.Document
	} else {
		record.Bytes = []byte(row.Document)
	}
	line, err := AppendLine(dst, record)
	if err != nil {
		return dst, fmt.Errorf("record %q: %w", row.ID, err)
	}
	return line, nil
}

// AppendLine appends any value as a line of JSON that is safe to show on a terminal.
func AppendLine(dst []byte, value any) ([]byte, error) {
	line := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return dst, err
	}
	return escapeControls(line.Bytes(), len(dst)), nil
}

// escapeControls escapes DEL and the C1 and bidi controls in text[start:]. JSON
// lets them through, and terminals obey them.
func escapeControls(text []byte, start int) []byte {
	isRaw := func(r rune) bool { return r >= 0x7f && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	first := bytes.IndexFunc(text[start:], isRaw)
	if first < 0 {
		return text
	}
	text, rest := text[:start+first], string(text[start+first:])
	for _, r := range rest {
		if isRaw(r) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return text
}
