package encode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/hub/hubtest"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/internal/transformer/toy"
)

// A job asks testdata/reference.py for one model's vectors.
type job struct {
	Folder, Prefix  string
	Texts, Pictures []string
	// Resave names a folder for a copy in half precision that pools by the first token.
	Resave string
}

func TestVectorsEqualHuggingFaces(t *testing.T) {
	// The encoders keep their models one folder down.
	options := &Options{CacheDir: t.TempDir()}
	testkit.Need(0, os.MkdirAll(hubtest.Client(t).CacheDir, 0o700))(t)
	testkit.Need(0, os.Symlink(testkit.Need(filepath.Abs(hubtest.Client(t).CacheDir))(t), filepath.Join(options.CacheDir, "models")))(t)
	if exec.Command("python3", "-c", "import importlib.util as u; assert u.find_spec('sentence_transformers') and u.find_spec('PIL')").Run() != nil {
		t.Skip("needs python3 with sentence-transformers and pillow")
	}
	texts := []string{
		"Side effects of statins", "", "Café déjà vu, 東京の病院 🙂 [SEP] ÅNGSTRÖM",
		strings.Repeat("The tenant shall keep the premises, and each part of them, in good repair. ", 50),
	}
	var pictures []string
	for i, size := range [][2]int{{384, 256}, {90, 301}} {
		var file bytes.Buffer
		testkit.Need(0, png.Encode(&file, blotches(uint64(i), size[0], size[1])))(t)
		pictures = append(pictures, filepath.Join(saved(t, "pictures", toy.Model{"a.png": file.Bytes()}), "a.png"))
	}
	downloaded := func(name string) string {
		testkit.Need(New(t.Context(), Spec{Name: name}, options))(t)
		return filepath.Dir(hubtest.Path(t, repositories[name], weightsFile))
	}
	resaved := filepath.Join(t.TempDir(), "resaved")
	names := []string{MiniLM, E5, DINOv2, saved(t, "dino", toy.DINO(toy.Small, 1)), resaved}
	jobs := []job{
		{Folder: downloaded(MiniLM), Texts: texts}, {Folder: downloaded(E5), Prefix: "passage: ", Texts: texts},
		{Folder: downloaded(DINOv2), Pictures: pictures}, {Folder: names[3], Pictures: pictures},
		{Folder: downloaded(MiniLM), Prefix: "note: ", Texts: texts, Resave: resaved},
	}
	python := exec.CommandContext(t.Context(), "python3", "testdata/reference.py")
	python.Stdin, python.Stderr = bytes.NewReader(testkit.Need(json.Marshal(jobs))(t)), t.Output()
	var want [][][]float32
	testkit.Need(0, json.Unmarshal(testkit.Need(python.Output())(t), &want))(t)

	for i, j := range jobs {
		for quantise, least := range map[bool]float64{false: 0.99999, true: 0.99} {
			e := testkit.Need(New(t.Context(), Spec{Name: names[i], INT8: quantise}, options))(t)
			var got [][]float32
			for _, path := range j.Pictures {
				got = append(got, testkit.Need(e.Image(testkit.Need(DecodeImage(testkit.Need(os.ReadFile(path))(t)))(t)))(t))
			}
			if j.Texts != nil {
				got = testkit.Need(e.Documents(t.Context(), j.Texts...))(t)
			}
			for n, vector := range want[i] {
				what := fmt.Sprintf("%v, input %d: the cosine is %.7f", e.Describe(), n, cosine(got[n], vector))
				if t.Log(what); !(cosine(got[n], vector) >= least) {
					t.Error(what)
				}
			}
		}
	}
}
