package input

import (
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sottodb/sotto/internal/testkit"
)

// inFolder moves the test to a new folder that holds the files.
func inFolder(t testing.TB, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, data := range files {
		if err := os.WriteFile(name, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func readAll(options Options, paths ...string) (rows []Row, err error) {
	r, err := Open(paths, options)
	if err != nil {
		return nil, err
	}
	for row, err := range r.Rows() {
		if err != nil {
			return rows, err
		}
		row.Vector = slices.Clone(row.Vector)
		rows = append(rows, row)
	}
	return rows, nil
}

func readPiped(data string) ([]Row, error) {
	return readAll(Options{Stdin: iotest.HalfReader(strings.NewReader(data))}, "-")
}

func readFile(t testing.TB, name, data string) ([]Row, error) {
	inFolder(t, map[string]string{name: data})
	return readAll(Options{}, name)
}

func vectors(all ...[]float32) (rows []Row) {
	for _, vector := range all {
		rows = append(rows, Row{Vector: vector})
	}
	return rows
}

func wantRows(t *testing.T, name string, got []Row, err error, want []Row) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.60v, %v; want %.60v", name, got[:min(len(got), 4)], err, want[:min(len(want), 4)])
	}
}

func TestSeveralFilesWithIDsAndLabels(t *testing.T) {
	inFolder(t, map[string]string{
		"a.NPY":   npy(1, "<f4", false, "1, 2", little([]float32{1, 2})),
		"b.fvecs": fvecs([]float32{3, 4}),
		"c.jsonl": "\n" + `{"id":"own","vector":[5,6],"metadata":{"k":true}}`,
		"ids":     "\ufeff007\r\nb c \ré\r\n\r\n",
	})
	paths := []string{"a.NPY", "b.fvecs", "c.jsonl"}
	options := func() Options { return Options{IDs: "ids", Labels: "-", Stdin: strings.NewReader("1\n2\n3")} }
	rows, err := readAll(options(), paths...)
	wantRows(t, "rows", rows, err, []Row{
		{"007", []float32{1, 2}, map[string]any{"label": "1"}, ""},
		{"b c", []float32{3, 4}, map[string]any{"label": "2"}, ""},
		{"é", []float32{5, 6}, map[string]any{"label": "3", "k": true}, ""},
	})

	r, _ := Open(paths, options())
	var places []string
	for _, err := range r.Rows() {
		if err == nil {
			places = append(places, r.Position().String())
		}
	}
	if want := []string{"a.NPY, row 0", "b.fvecs, row 0", "c.jsonl, line 2"}; !slices.Equal(places, want) {
		t.Errorf("positions %q, want %q", places, want)
	}
	if read, total := r.Progress(); read != total || total == 0 {
		t.Errorf("progress %d of %d at the end", read, total)
	}

	r, _ = Open(paths, options())
	for _, err := range r.Rows() {
		if err == nil {
			break // the runtime panics if anything more is yielded
		}
	}
}

func TestErrorsAcrossFiles(t *testing.T) {
	inFolder(t, map[string]string{
		"a.jsonl": "[1]\n[2]", "wide.jsonl": "[1,2]", "a.xlsx": "1",
		"one": "x\n\n", "three": "x\ny\nz", "latin": "x\n\xe9", "nul": "x\x00",
	})
	for _, c := range []struct {
		paths   string
		options Options
		want    string
	}{
		{"a.jsonl wide.jsonl", Options{}, "wide.jsonl, line 1: the vector has 2 values, but earlier rows have 1"},
		{"a.jsonl a.xlsx", Options{}, "a.xlsx: unsupported format"},
		{".", Options{}, ".: is a folder"},
		{"-", Options{IDs: "-"}, "only once"},
		{"a.jsonl", Options{IDs: "one"}, "one: too few ids: it has 1, and none for a.jsonl, line 2"},
		{"a.jsonl", Options{Labels: "three"}, "three, line 3: too many labels for 2 rows"},
		{"a.jsonl", Options{IDs: "latin"}, "latin, line 2: invalid UTF-8"},
		{"a.jsonl", Options{IDs: "nul"}, "control character"},
		{"-", Options{Stdin: iotest.ErrReader(errors.New("broken"))}, "standard input: broken"},
	} {
		_, err := readAll(c.options, strings.Fields(c.paths)...)
		testkit.WantError(t, err, c.want)
	}
	if _, err := Open([]string{"a.jsonl"}, Options{Labels: "absent"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing labels: %v", err)
	}
}

func TestPipeHasNoTotal(t *testing.T) {
	inFolder(t, map[string]string{"a.jsonl": "[1]"})
	r, _ := Open([]string{"a.jsonl", "-"}, Options{})
	if _, total := r.Progress(); total != 0 {
		t.Errorf("total %d", total)
	}
}

func BenchmarkRows(b *testing.B) {
	const rows, dim = 10_000, 384
	values := make([]float32, rows*dim)
	for i := range values {
		values[i] = float32(i*7919%10007)/50021 - 0.1
	}
	var text []byte
	for vector := range slices.Chunk(values, dim) {
		text, _ = AppendJSON(text, Row{ID: "id", Vector: vector})
	}
	files := map[string]string{
		"c.npy":       npy(1, "<f4", false, "10000, 384", little(values)),
		"fortran.npy": npy(1, "<f4", true, "10000, 384", little(values)),
		"a.jsonl":     string(text),
	}
	inFolder(b, files)
	for name, data := range files {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				r, _ := Open([]string{name}, Options{})
				for _, err := range r.Rows() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
