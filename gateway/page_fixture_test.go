package gateway_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sottodb/sotto"
	encoders "github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/picture"
	"github.com/sottodb/sotto/server"
)

// A spy is a server before a site's folder, which keeps its scans and can alter their answers.
type spy struct {
	cheating atomic.Bool

	mu    sync.Mutex
	scans []spiedScan
}

type spiedScan struct{ up, down []byte }

func (s *site) spy(t testing.TB) *spy {
	spy, store := new(spy), need(server.Open(s.folder))(t)
	handler := need(store.Handler(server.Config{Token: token}))(t)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != "Scan" {
			handler.ServeHTTP(w, r)
			return
		}
		up, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(up))
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, r)
		down := answer.Body.Bytes()
		if spy.cheating.Load() {
			down[1000] ^= 1 // within the first block's answer
		}
		spy.mu.Lock()
		spy.scans = append(spy.scans, spiedScan{up, down})
		spy.mu.Unlock()
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = w.Write(down)
	}))
	t.Cleanup(func() {
		listener.Close()
		check(t, store.Close())
	})
	s.address = listener.URL
	return spy
}

// take returns the scans since it was last called.
func (s *spy) take() (scans []spiedScan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scans, s.scans = s.scans, nil
	return scans
}

func fillCollection(t testing.TB, c *sotto.Collection, settings sotto.Settings, records []sotto.Record) {
	check(t, c.Create(t.Context(), settings))
	need(c.Add(t.Context(), records...))(t)
}

func leaflets(t testing.TB) (records []sotto.Record) {
	for line := range strings.Lines(string(need(os.ReadFile("testdata/leaflets.jsonl"))(t))) {
		records = append(records, decode[sotto.Record](t, line))
	}
	return records
}

// addTexts makes an indexed collection, with an encoder that is trained on its records.
func addTexts(t testing.TB, c *sotto.Collection, records []sotto.Record) {
	var texts []string
	for _, r := range records {
		texts = append(texts, r.Document)
	}
	encoder := need(encoders.New(t.Context(), encoders.Spec{Name: encoders.LSI}, nil))(t)
	check(t, encoder.Train(t.Context(), texts))
	for i, vector := range need(encoder.Documents(t.Context(), texts...))(t) {
		records[i].Vector = vector
	}
	fillCollection(t, c, sotto.Settings{Encoder: encoder.Sealed()}, records)
	check(t, c.Compact(t.Context()))
}

var paints = map[string]color.RGBA{"red": {200, 30, 30, 255}, "green": {30, 160, 60, 255}, "blue": {30, 60, 200, 255}}

// stripes is a picture in one of the paints, on white.
func stripes(paint string, width int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, 96, 64))
	for i := range 96 * 64 {
		if img.Set(i%96, i/96, paints[paint]); i%96/width%4 == 0 {
			img.Set(i%96, i/96, color.White)
		}
	}
	return img
}

func pngOf(t testing.TB, img image.Image) []byte {
	var file bytes.Buffer
	check(t, png.Encode(&file, img))
	return file.Bytes()
}

// addPictures makes a collection of ten pictures in each paint.
func addPictures(t testing.TB, c *sotto.Collection) {
	encoder := need(encoders.New(t.Context(), encoders.Spec{Name: encoders.Histogram}, nil))(t)
	var records []sotto.Record
	for n := range 30 {
		paint := []string{"red", "green", "blue"}[n%3]
		img := stripes(paint, 2+n/3)
		records = append(records, sotto.Record{
			ID: "pictures/" + strconv.Itoa(n) + ".png", Vector: need(encoder.Image(img))(t),
			Metadata: object{"label": paint}, Document: string(picture.Thumbnail(img)),
		})
	}
	fillCollection(t, c, sotto.Settings{Encoder: encoder.Sealed()}, records)
}

// markup would load a file, and set a variable, if a page took it as HTML.
const markup = `<img src="/taken" onerror="window.taken=1"><script>window.taken=1</script>`

// addHostile makes a collection with no encoder, whose records a page could get wrong.
func addHostile(t testing.TB, c *sotto.Collection) {
	thumbnail := string(picture.Thumbnail(stripes("red", 4)))
	records := []sotto.Record{
		{ID: markup, Document: markup, Metadata: object{markup: markup, "$odd": object{"$gt": 1}}},
		{ID: "scan\u2069\u202egpj.exe", Document: "\u202eturned", Metadata: object{"serial": int64(9007199254740993), "tags": []string{"a", "b"}}},
		{ID: "neighbour", Metadata: object{"serial": int64(9007199254740992), "range": object{"$gt": 1}}},
		{ID: strings.Repeat("long", 500), Document: strings.Repeat("W", 5000), Metadata: object{strings.Repeat("k", 500): strings.Repeat("v", 500)}},
		{ID: "svg", Document: `<svg xmlns="http://www.w3.org/2000/svg" onload="window.taken=1"/>`},
		{ID: "png", Document: string(pngOf(t, stripes("red", 4)))},
		{ID: "false start", Document: "\xff\xd8\xff" + markup},
		{ID: "cut short", Document: thumbnail[:len(thumbnail)-100]},
		{ID: "jpeg", Document: thumbnail},
	}
	for i := range records {
		records[i].Vector = []float32{float32(i), 1}
	}
	fillCollection(t, c, sotto.Settings{Metric: sotto.L2}, records)
}
