package input

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sottodb/sotto/internal/testkit"
)

func gzipped(data string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, data)
	w.Close()
	return packed.String()
}

func exported(rows []Row) string {
	var text []byte
	for _, row := range rows {
		text, _ = AppendJSON(text, row)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", " ")
}

// readTable returns a table on one line, with its numbers in plain notation.
func readTable(path, stdin string) (string, error) {
	table, err := OpenTable(path, strings.NewReader(stdin))
	if err != nil {
		return "", err
	}
	defer table.Close()
	lines := []string{Fold(strings.Join(table.Columns(), "|"))}
	for cells, err := range table.Rows() {
		if err != nil {
			return "", err
		}
		for i, cell := range cells {
			if plain, err := table.Plain(i, cell); err == nil {
				cells[i] = plain
			} else if !errors.Is(err, ErrNotNumber) {
				return "", err
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, " / "), nil
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "x,n,kind\n1.5,1234,é b\n0.125,,c\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	for name, text := range map[string]string{
		"clean":      clean,
		"gzip":       gzipped(clean),
		"Windows":    "\ufeff" + replace("\n", "\r\n"),
		"old Mac":    replace("\n", "\r"),
		"UTF-16":     utf16,
		"German":     replace(",", ";", ".", ",", "1234", "1.234"),
		"French":     replace(",", ";", ".", ",", "1234", "1\u202f234"),
		"thousands":  replace("1234", `"1,234"`),
		"quotes":     replace("é b", ` "é b" `, "1.5", `"1.5"`, "x,", " X , "),
		"sep line":   "sep=:\n" + replace(",", ":"),
		"title":      "Results, final\n,,\n" + clean,
		"details":    "Report,,\nRows:,2,\n\n" + clean,
		"empty ends": replace("\n", ",,\n,,,,\n \n"),
		"JSON Lines": `{"x":1.5,"n":1234,"kind":"é b"}` + "\n" + `{"Kind":"c","x":0.125,"n":NaN}`,
		"JSON":       "[\n {\"x\": 1.5, \"n\": \"1234\",\n \"kind\": \"\\u00e9 b\"},\n {\"x\": 0.125, \"kind\": \"c\"}\n]\n",
	} {
		if got, err := readTable("-", text); got != "x|n|kind / 1.5|1234|é b / 0.125||c" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTableErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "the file is empty",
		"a,b\n1,2\n3":                `line 3: the row "3" has 1 cells`,
		"a,b\n\"x\ny\",2\n3,4,5":     `line 4: the row "3,4,5" has 3 cells`,
		"a,b\n1,2\n\"3,4\n5,6":       "line 3: a quote is not closed",
		"a,b\nx,2\nTotal,2":          "line 3: the last row looks like a row of totals",
		"a;b\n1,234;x":               "could mean 1234 or 1.234",
		"a\tb\n1,234\tx":             "could mean",
		"a;b;c\n1,5;1.5;1.234":       "could mean",
		"a,b\n1,\xe9":                "line 2: invalid UTF-8",
		`{"a":{"0":1}}`:              "not a row of a table",
		`{"a":1,"A":2}`:              "appears twice",
		npy(1, "<f4", false, "", ""): "no named columns",
		gzipped("a,b\n1,2")[:20]:     "truncated",
	} {
		_, err := readTable("-", text)
		testkit.WantError(t, err, want)
	}
}

func TestVectorsFromText(t *testing.T) {
	const (
		bare = `{"vector":[1.5,2,3]} {"vector":[4.5,5,6]}`
		ids  = `{"id":"a","vector":[1.5,2,3]} {"id":"b","vector":[4.5,5,6]}`
	)
	for text, want := range map[string]string{
		"1.5,2,3\n4.5,5,6":                                                  bare,
		"1,5;2;3\n4,5;5;6":                                                  bare,
		"My vectors\n1.5,2,3\n4.5,5,6":                                      bare,
		"x\ty\tz\n1.5\t2\t3\n4.5\t5\t6":                                     bare,
		"0,1,2\n1.5,2,3\n4.5,5,6":                                           bare,
		",0,1,2\n0,1.5,2,3\n1,4.5,5,6":                                      bare,
		"Unnamed: 0,x,y,z\n0,1.5,2,3\n1,4.5,5,6":                            bare,
		"[[1.5,2,3],\n [4.5,\n5,6]]":                                        bare,
		",0,1,2\na,1.5,2,3\nb,4.5,5,6":                                      ids,
		"a,1.5,2,3\nb,4.5,5,6":                                              ids,
		"x,y,,z,ID\n1.5,2,,3,a\n4.5,5,,6,b":                                 ids,
		"id,embedding\na,\"[1.5, 2, 3]\"\nb,\"[4.5, 5, 6]\"":                ids,
		`[{"id":"a","vector":[1.5,2,3]}, {"id":"b","embedding":[4.5,5,6]}]`: ids,
		"x,user_id,label,text\n1,7,3,\"a \"\"b\"\"\"":                       `{"vector":[1],"metadata":{"label":"3","user_id":"7"},"document":"a \"b\""}`,
		"0,1\n1,0":  `{"vector":[0,1]} {"vector":[1,0]}`,
		",x\n0.0,7": `{"vector":[7]}`,
		"x,y":       "", " [ ] ": "",
	} {
		if rows, err := readPiped(text); err != nil || exported(rows) != want {
			t.Errorf("%q: got %s, %v", text, exported(rows), err)
		}
	}
	for text, want := range map[string]string{
		"1,2,x\n3,4,5":       `line 1: column "3": "x" is not a number`,
		",2.5,3\n3.5,4,5":    `line 1: column "1": "" is not a number`,
		"a,b\n1,NaN":         `line 2: column "b": "NaN" is not a number`,
		"a,b\n1,1e39":        "too large",
		"a,,b\n1,2,3":        "has no name",
		"id,x\na,1\n,2":      `line 3: column "id": the id is missing`,
		"0,1,2\n3,4,5":       "could be a header or a vector",
		"[[1],\n[2]":         "line 2: the file is truncated",
		"[[1] [2]]":          `expected "," or "]"`,
		"[[1]]\n[[2]]":       "line 2: more text follows",
		"[[1],\n\n[1,null]]": "line 3: vector[1] is null",
	} {
		_, err := readPiped(text)
		testkit.WantError(t, err, want)
	}
}

func TestSpoolLeavesNothingToRead(t *testing.T) {
	folder, secret := t.TempDir(), strings.Repeat("secret", 100)
	t.Setenv("TMPDIR", folder)
	s, err := newSpool()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	data, err := s.fill(strings.NewReader(secret), int64(len(secret)))
	if got, _ := io.ReadAll(io.NewSectionReader(data, 37, 100)); err != nil || string(got) != secret[37:137] {
		t.Errorf("got %q, %v", got, err)
	}
	stored, _ := io.ReadAll(io.NewSectionReader(s.file, 0, 1<<20))
	if names, _ := os.ReadDir(folder); len(names) > 0 || bytes.Contains(stored, []byte("secret")) {
		t.Errorf("files %v hold %q", names, stored)
	}
	_, err = s.fill(endless(0), 100)
	testkit.WantError(t, err, "is not copied")
}

// What encoding/csv writes must split into the same cells, and nothing may panic.
func FuzzCells(f *testing.F) {
	f.Add("a,\"b\"\n1;2", "sep=;\n,0,1\n1.234,5")
	f.Fuzz(func(t *testing.T, a, b string) {
		_, _ = readPiped(a + b)
		_, _ = readTable("-", a+b)
		var text strings.Builder
		_ = csv.NewWriter(&text).WriteAll([][]string{{a, b, "end"}})
		rows, _ := splitSample(strings.Split(text.String(), "\n"), ",")
		if want := []string{strings.TrimSpace(a), strings.TrimSpace(b), "end"}; len(rows) != 1 || !slices.Equal(rows[0], want) {
			t.Errorf("got %q", rows)
		}
	})
}

// An array of objects must split as encoding/json splits it.
func FuzzJSONArray(f *testing.F) {
	f.Add(`[{"a":"\\\"]}","b":[{}]} , {}]`)
	f.Fuzz(func(t *testing.T, text string) {
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || checkSurrogates(text) != nil || strings.ToValidUTF8(text, "") != text {
			return
		}
		src, _ := openSource("-", strings.NewReader(text), &new(Reader).read)
		records := newJSONSplitter(src)
		for _, record := range want {
			if record[0] != '{' {
				return
			}
			if got, err := records.next(); got != string(record) {
				t.Fatalf("got %q, %v; want %q", got, err, record)
			}
		}
	})
}
