package encode

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/internal/transformer/toy"
)

func saved(t *testing.T, name string, model toy.Model) string {
	folder := filepath.Join(t.TempDir(), name)
	if err := model.Save(folder); err != nil {
		t.Fatal(err)
	}
	return folder
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

// blotches is a picture with detail at every scale.
func blotches(seed uint64, width, height int) *image.RGBA {
	img, rng := image.NewRGBA(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(seed, 0))
	for n := range 300 {
		x, y, size, colour := rng.IntN(width), rng.IntN(height), 2+width/(1+n/4), rng.Uint32()
		for row := max(0, y-size); row < min(height, y+size); row++ {
			for col := max(0, x-size); col < min(width, x+size); col++ {
				copy(img.Pix[img.PixOffset(col, row):], []byte{byte(colour), byte(colour >> 8), byte(colour >> 16), 255})
			}
		}
	}
	return img
}

var notes = []string{
	"statins lower cholesterol", "cholesterol clogs arteries", "statins can make muscles ache",
	"the lease ends in march", "rent is due under the lease", "the tenant pays rent", "",
}

func TestALoadedEncoderIsTheSealedOne(t *testing.T) {
	bert, dino := saved(t, "bert", toy.BERT(toy.Small, 1)), saved(t, "dino", toy.DINO(toy.Small, 1))
	for _, spec := range []Spec{
		{Name: bert}, {Name: bert, INT8: true, QueryPrefix: "q "}, {Name: dino}, {Name: "Histogram"},
		{Name: LSI}, {Name: Autoencoder, INT8: true, Width: 16, Depth: 2, Loss: "mse", Dropout: new(0.0), Epochs: 2},
	} {
		ctx := t.Context()
		made := testkit.Need(New(ctx, spec, nil))(t)
		if made.NeedsTraining() {
			untrained := testkit.Need(Load(ctx, made.Sealed(), nil))(t)
			_, err := untrained.Queries(ctx, "a")
			testkit.WantError(t, err, "has not been trained")
			testkit.Need(0, made.Train(ctx, notes))(t)
			testkit.WantError(t, made.Train(ctx, notes), "trained already")
		}
		loaded := testkit.Need(Load(ctx, made.Sealed(), nil))(t)
		vectors := func(e *Encoder) [][]float32 {
			if e.Describe().Pictures {
				_, err := e.Queries(ctx, "a")
				testkit.WantError(t, err, "takes pictures")
				return [][]float32{testkit.Need(e.Image(blotches(1, 40, 30)))(t), testkit.Need(e.Image(blotches(2, 1, 90)))(t)}
			}
			_, err := e.Image(blotches(1, 4, 4))
			testkit.WantError(t, err, "takes text")
			return append(testkit.Need(e.Documents(ctx, notes...))(t), testkit.Need(e.Queries(ctx, notes[0]))(t)...)
		}
		got := vectors(loaded)
		if !reflect.DeepEqual(got, vectors(made)) || !bytes.Equal(loaded.Sealed(), made.Sealed()) || !(cosine(got[0], got[1]) < 0.9999) {
			t.Errorf("%v: the loaded encoder differs, or gives two inputs one vector", made.Describe())
		}
		if d := testkit.Need(Describe(made.Sealed()))(t); d.Admits(spec) != nil || d.Admits(Spec{}) != nil || d.Admits(Spec{Name: MiniLM}) == nil {
			t.Errorf("%v does not admit exactly its own spec", d)
		}
	}
}

func TestAnotherModelIsRefused(t *testing.T) {
	ctx, model := t.Context(), toy.BERT(toy.Small, 1)
	folder := saved(t, "model", model)
	sealed := testkit.Need(New(ctx, Spec{Name: folder}, nil))(t).Sealed()
	for name, data := range map[string][]byte{
		"model.safetensors": toy.BERT(toy.Small, 2)["model.safetensors"],
		"vocab.txt":         bytes.Replace(model["vocab.txt"], []byte("a\n##a\nb"), []byte("b\n##a\na"), 1),
		"config.json":       []byte("{"),
	} {
		testkit.Need(0, toy.Model{name: data}.Save(folder))(t)
		_, err := Load(ctx, sealed, nil)
		testkit.WantError(t, err, name+" is not the file that the collection's vectors were made with")
		testkit.Need(0, model.Save(folder))(t)
	}

	// A file that was not there is not read, and a copy elsewhere will do.
	model["modules.json"] = []byte(`[{"type": "Dense"}]`)
	testkit.Need(0, os.RemoveAll(folder))(t)
	_, err := Load(ctx, sealed, nil)
	testkit.WantError(t, err, folder)
	testkit.Need(Load(ctx, sealed, &Options{ModelFolder: saved(t, "copy", model)}))(t)
}

func TestDownloadsAreCachedAndMended(t *testing.T) {
	const commit = "0123456789012345678901234567890123456789"
	model, requests := toy.BERT(toy.Small, 1), 0
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests++
		w.Header().Set("X-Repo-Commit", commit)
		if strings.HasPrefix(r.URL.Path, "/api/") {
			fmt.Fprintf(w, `{"sha": %q}`, commit)
		} else if data, ok := model[filepath.Base(r.URL.Path)]; ok {
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			_, _ = w.Write(data)
		} else {
			w.Header().Set("X-Error-Code", "EntryNotFound")
			http.NotFound(w, r)
		}
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_OFFLINE", "")
	var tasks []string
	ctx, options := t.Context(), &Options{CacheDir: t.TempDir(), Progress: func(task Task) func() {
		return func() { tasks = append(tasks, task.Name) }
	}}
	made := testkit.Need(New(ctx, Spec{Name: "owner/e5-small"}, options))(t)
	if got := made.Describe().String(); got != `owner/e5-small at 012345678901, document-prefix "passage: ", query-prefix "query: "` {
		t.Errorf("the encoder is %s", got)
	}
	if tasks[len(tasks)-1] != "Downloading model.safetensors of owner/e5-small" {
		t.Errorf("progress was shown for %q", tasks)
	}

	requests = 0
	testkit.Need(New(ctx, Spec{Name: "owner/e5-small"}, options))(t)
	if testkit.Need(Load(ctx, made.Sealed(), options))(t); requests > 0 {
		t.Errorf("a cached model took %d requests", requests)
	}
	cached := testkit.Need(filepath.Glob(filepath.Join(options.CacheDir, "models/owner/*/*/files")))(t)[0]
	testkit.Need(0, toy.Model{weightsFile: toy.BERT(toy.Small, 2)[weightsFile]}.Save(cached))(t)
	mended := testkit.Need(Load(ctx, made.Sealed(), options))(t)
	if !reflect.DeepEqual(testkit.Need(mended.Queries(ctx, "a"))(t), testkit.Need(made.Queries(ctx, "a"))(t)) {
		t.Error("a damaged cache gave other vectors")
	}
}

func TestAnEndpointMustServeTheSameModel(t *testing.T) {
	swapped := false
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		var data []any
		for i, text := range request.Input {
			vector := []int{len(text), 1}
			if swapped {
				vector = []int{1, len(text)}
			}
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	defer service.Close()
	ctx, options := t.Context(), &Options{Endpoint: service.URL, EndpointKey: "secret"}
	sealed := testkit.Need(New(ctx, Spec{Name: "openai:model", QueryPrefix: "q: "}, options))(t).Sealed()
	if _, err := Load(ctx, sealed, nil); !errors.Is(err, ErrNoEndpoint) || bytes.Contains(sealed, []byte("127.0.0.1")) || bytes.Contains(sealed, []byte("secret")) {
		t.Errorf("without a URL, %s gave %v", sealed, err)
	}
	e := testkit.Need(Load(ctx, sealed, options))(t)
	if got := testkit.Need(e.Queries(ctx, "ab", "c"))(t); !reflect.DeepEqual(got, [][]float32{{5, 1}, {4, 1}}) {
		t.Errorf("got %v", got)
	}
	swapped = true
	_, err := e.Queries(ctx, "ab")
	testkit.WantError(t, err, "does not serve the model")
}

func TestSpecsAndModelsThatAreRefused(t *testing.T) {
	with := func(files map[string]string) Spec {
		model := toy.BERT(toy.Small, 1)
		for name, data := range files {
			model[name] = []byte(data)
		}
		return Spec{Name: saved(t, "model", model)}
	}
	const pooling = `[{"type": "sentence_transformers.models.Pooling", "path": "p"}]`
	for want, spec := range map[string]Spec{
		`no encoder is named "minlm"`:  {Name: "minlm"},
		"name the endpoint's model":    {Name: "openai:"},
		"minilm has no option width":   {Name: "sentence-transformers/all-MiniLM-L6-v2", Training: Training{Width: 8}},
		"lsi has no option depth":      {Name: LSI, Training: Training{Depth: 2}},
		"histogram has no option int8": {Name: Histogram, INT8: true},
		`no recipe is named "best"`:    {Name: Autoencoder, Training: Training{Recipe: "best"}},
		"the dropout is NaN":           {Name: Autoencoder, Training: Training{Dropout: new(math.NaN())}},
		"which have no prefix":         {Name: saved(t, "dino", toy.DINO(toy.Small, 1)), QueryPrefix: "q"},
		`supported: "x.Dense"`:         with(map[string]string{"modules.json": `[{"type": "x.Dense"}]`}),
		`pools by "max_tokens"`:        with(map[string]string{"modules.json": pooling, "p/config.json": `{"pooling_mode_max_tokens": true}`}),
		"leaves none for the text":     with(map[string]string{"sentence_bert_config.json": `{"max_seq_length": 2}`}),
		"and the model only 77":        with(map[string]string{"vocab.txt": string(toy.BERT(toy.Small, 1)["vocab.txt"]) + "extra\n"}),
	} {
		_, err := New(t.Context(), spec, nil)
		testkit.WantError(t, err, want)
	}
}

func TestWhatIsSealedStaysReadable(t *testing.T) {
	const first = `{"encoder":{"encoder":"e5","int8":true,"query-prefix":"q","document-prefix":"d","width":1,"vocabulary":2,"depth":3,` +
		`"loss":"bce","dropout":0,"epochs":4,"recipe":"paper","pictures":true,"revision":"r","repository":"o/n","folder":"/f",` +
		`"files":{"a":"b"},"probe":[0.5]}}` + "\nweights\n"
	d, weights, err := unseal([]byte(first))
	if again, _ := d.seal(weights); err != nil || string(again) != first {
		t.Errorf("got %s: %v", again, err)
	}
	for _, other := range []string{"", `{"table":{}}`, "\x00\x01"} {
		if _, err := Describe([]byte(other)); !errors.Is(err, ErrNoEncoder) {
			t.Errorf("%q: got %v", other, err)
		}
	}
	_, err = Describe([]byte(`{"encoder":{"encoder":"lsi","new":1}}`))
	testkit.WantError(t, err, "needs a later Sotto")
}

// Any recipient can write a collection's encoder.
func TestASealedEncoderMustBeWhole(t *testing.T) {
	for _, description := range []string{
		fmt.Sprintf(`{"encoder":%q}`, saved(t, "bert", toy.BERT(toy.Small, 1))),
		`{"encoder":"openai:any"}`,
		`{"encoder":"lsi","pictures":true}`,
	} {
		_, err := Load(t.Context(), []byte(`{"encoder":`+description+"}\n"), nil)
		testkit.WantError(t, err, "malformed")
	}
}
