package input

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func TestFilesFromPython(t *testing.T) {
	if err := exec.Command("python3", "-c", "import numpy, pyarrow").Run(); err != nil {
		t.Skip("needs python3 with numpy and pyarrow:", err)
	}
	script, _ := filepath.Abs("testdata/write.py")
	inFolder(t, nil)
	if out, err := exec.Command("python3", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Run("same rows", testSameRows)
	t.Run("records", testRecords)
	t.Run("tables", testParquetTables)
}

func testSameRows(t *testing.T) {
	want := make([]Row, 300)
	for i := range 1500 {
		want[i/5].Vector = append(want[i/5].Vector, float32(i*7%101))
	}
	paths, _ := filepath.Glob("same/*")
	if len(paths) < 60 {
		t.Fatalf("only %d files", len(paths))
	}
	for _, path := range paths {
		rows, err := readAll(Options{}, path)
		wantRows(t, path, rows, err, want)
		data, _ := os.ReadFile(path)
		rows, err = readPiped(gzipped(string(data)))
		wantRows(t, path+", gzipped and piped", rows, err, want)
	}
}

func testRecords(t *testing.T) {
	for path, want := range map[string]string{
		"bool.npy":      `{"vector":[1,0]}`,
		"bool.parquet":  `{"vector":[1,0]}`,
		"long.npy":      `{"vector":[-0.1,0,1e-40,3e+38]}`,
		"ids.npz":       `{"id":"é","vector":[0],"metadata":{"label":"-1"}} {"id":"bb","vector":[35],"metadata":{"label":"2"}}`,
		"index.parquet": `{"id":"k","vector":[1]}`,
		"json.parquet":  `{"vector":[1],"metadata":{"a":1},"document":"t"}`,
		"records.parquet": `{"id":"18446744073709551615","vector":[0.5],"metadata":{"a":[{"b":1},{"b":2}],"at":"1970-01-01T00:00:01.5Z",` +
			`"counts":[1,null],"day":"2024-02-29","map":{"k":[true]},"price":-1.50},"document_base64":"/w=="} ` +
			`{"id":"7","vector":[1.5],"metadata":{"counts":[],"score":0.1}}`,
	} {
		if rows, err := readAll(Options{}, path); err != nil || exported(rows) != want {
			t.Errorf("%s: got %s, %v", path, exported(rows), err)
		}
	}
	for path, want := range map[string]string{
		"huge.npy":      "too large for float32",
		"complex.npy":   "complex numbers",
		"short.npz":     `short.npz, row 1: array "ids": it has 1 values`,
		"two.npz":       `which of the arrays "train", "test"`,
		"null.parquet":  `null.parquet, row 1: column "v": the vector is null`,
		"hole.parquet":  `row 1: column "v": vector[1] is null`,
		"empty.parquet": `row 1: column "v": the vector is empty`,
		"two.parquet":   `which of the columns "a", "b"`,
		"flat.parquet":  "--label",
	} {
		_, err := readAll(Options{}, path)
		testkit.WantError(t, err, want)
	}
}

func testParquetTables(t *testing.T) {
	want := []string{"x|kind|ok|name"}
	for i := range 300 {
		want = append(want, fmt.Sprint([]string{"0.1|a|true", "|b|false", "3||"}[i%3], "|name ", i))
	}
	for _, path := range []string{"flat.parquet", "flat-DELTA_BYTE_ARRAY.parquet", "flat-DELTA_LENGTH_BYTE_ARRAY.parquet"} {
		if got, err := readTable(path, ""); err != nil || got != strings.Join(want, " / ") {
			t.Errorf("%s: got %.200s, %v", path, got, err)
		}
	}
}
