package input

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sottodb/sotto/internal/testkit"
)

func TestJSONLines(t *testing.T) {
	long := strings.Repeat("é", 10_000)
	text := strings.Join([]string{
		`{"id":"a\n\ud83d\ude00\\ud800","vector":[1,2],"metadata":{"n":9007199254740993,"v":[null]},"document":"` + long + `"}`,
		``,
		` { "Vector" : [ 3 , 4e0 ] , "ID" : 12345678901234567890 , "metadata" : null } `,
		`{"id":null,"document_base64":"/wA=","vector":[5,6]}`,
		`[7,8]`,
	}, "\n")
	want := []Row{
		{"a\n😀\\ud800", []float32{1, 2}, map[string]any{"n": json.Number("9007199254740993"), "v": []any{nil}}, long},
		{ID: "12345678901234567890", Vector: []float32{3, 4}},
		{Vector: []float32{5, 6}, Document: "\xff\x00"},
		{Vector: []float32{7, 8}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, data := range map[string]string{
		"plain": text, "Windows": "\ufeff" + strings.ReplaceAll(text+"\n", "\n", "\r\n"), "UTF-16": utf16,
	} {
		rows, err := readPiped(data)
		wantRows(t, name, rows, err, want)
	}
}

func TestJSONLinesErrors(t *testing.T) {
	for line, want := range map[string]string{
		`[1,null]`:                  "vector[1] is null",
		`[1,NaN]`:                   "vector[1] is NaN",
		`[-Infinity,1]`:             "vector[0] is infinite",
		`[1,1e39]`:                  "vector[1] is 1e39, too large",
		`[1,"2"]`:                   "vector[1] is a string",
		`[[1,2]]`:                   "vector[0] is an array",
		`1,2`:                       "expected a record",
		`[]`:                        "dimension 0",
		`{"vector":[1,2`:            "the record is not closed",
		`{"vector":[1,2]`:           "the record is not closed",
		`{"id":"a`:                  "the record is not closed",
		`{"id":"a"}`:                `the record has no "vector"`,
		`{"vector":"[1,2]"}`:        "expected an array of numbers",
		`{"Years":null}`:            `unknown key "Years": it belongs in "metadata"`,
		`{"id":1,"ID":2}`:           `the key "id" appears twice`,
		`{"id":""}`:                 `"id" is empty`,
		`{"id":true}`:               "expected a string or a number",
		`{"id":"\ud800x"}`:          `invalid Unicode: \ud800`,
		"{\"id\":\"\xe9\"}":         "invalid UTF-8",
		`{"metadata":[]}`:           "expected an object",
		`{"metadata":{"a":NaN}}`:    "\"metadata\": invalid JSON at `NaN",
		`{"document_base64":"a b"}`: `"document_base64": illegal`,

		`{"document":"a","document_base64":"YQ=="}`: `give "document" or`,
	} {
		_, err := readPiped("\ufeff[1,2]\n\n" + line)
		testkit.WantError(t, err, "standard input, line 3: "+want)
	}
}

type endless byte

func (b endless) Read(buf []byte) (int, error) {
	for i := range buf {
		buf[i] = byte(b)
	}
	return len(buf), nil
}

func TestEndlessLine(t *testing.T) {
	_, err := readAll(Options{Stdin: endless('1')}, "-")
	testkit.WantError(t, err, "line 1: the line is longer")
}

func TestAppendJSON(t *testing.T) {
	for want, row := range map[string]Row{
		`{"vector":[0.1,-0,1e-45]}`:                 {Vector: []float32{0.1, float32(math.Copysign(0, -1)), 1e-45}, Metadata: map[string]any{}},
		`{"id":"<é>","document_base64":"/w=="}`:     {ID: "<é>", Document: "\xff"},
		`{"document":"\u001b\u007fé\u009b\n"}`:      {Document: "\x1b\x7fé\u009b\n"},
		`{"metadata":{"n":9007199254740993.10e+1}}`: {Metadata: map[string]any{"n": json.Number("9007199254740993.10e+1")}},
	} {
		if got, err := AppendJSON([]byte("\x7f"), row); string(got) != "\x7f"+want+"\n" {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	_, err := AppendJSON(nil, Row{ID: "\xff"})
	testkit.WantError(t, err, "UTF-8")
}

func TestFloatsSurviveBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The first is misread by a parser that rounds to float64 on the way.
	want := []float32{7.038531e-26, float32(math.Copysign(0, -1)), math.MaxFloat32}
	for len(want) < maxDim {
		if v := math.Float32frombits(random.Uint32()); checkVector([]float32{v}) == nil {
			want = append(want, v)
		}
	}
	line, _ := AppendJSON(nil, Row{Vector: want})
	if rows, err := readPiped(string(line)); err != nil || little(rows[0].Vector) != little(want) {
		t.Errorf("the vector changed: %v", err)
	}
}

// Whatever is accepted must survive export, and agree with encoding/json.
func FuzzJSONLines(f *testing.F) {
	f.Add(`{"id":1,"vector":[1,-2e3],"metadata":{"a":["\ud83d\ude00"]},"document":"\n"}`)
	f.Add(`{"vector":[0.5],"document_base64":"/w=="}`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := readPiped(text)
		for _, row := range rows {
			line, err := AppendJSON(nil, row)
			if len(row.Metadata) == 0 {
				row.Metadata = nil
			}
			if err == nil {
				rows, err = readPiped(string(line))
			}
			wantRows(t, "exported", rows, err, []Row{row})
			var plain struct{ Vector []float32 }
			if json.Unmarshal([]byte(text), &plain) == nil && plain.Vector != nil && !slices.Equal(plain.Vector, row.Vector) {
				t.Errorf("read %v, but encoding/json reads %v", row.Vector, plain.Vector)
			}
		}
	})
}

func TestTextsHaveNoVector(t *testing.T) {
	rows, err := readPiped(`{"_id": "a", "title": "Statins", "text": "They lower cholesterol.", "metadata": {"year": 2020}}
{"_ID": 7, "Title": "", "Text": ""}
{"title": "Only a title"}
{"id": "b", "document": "Ours."}`)
	wantRows(t, "JSON", rows, err, []Row{
		{"a", nil, map[string]any{"title": "Statins", "year": json.Number("2020")}, "Statins\nThey lower cholesterol."},
		{ID: "7"},
		{Metadata: map[string]any{"title": "Only a title"}, Document: "Only a title"},
		{ID: "b", Document: "Ours."},
	})

	const lines = "\ufeffone, two\r\n\r\n 3 \r\n"
	inFolder(t, map[string]string{"q.TXT": lines})
	for _, path := range []string{"q.TXT", "-"} {
		rows, err = readAll(Options{Lines: true, Stdin: strings.NewReader(lines)}, path)
		wantRows(t, path, rows, err, []Row{{Document: "one, two"}, {Document: "3"}})
	}
}
