package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/hub"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	miniLM     = "sentence-transformers/all-MiniLM-L6-v2"
	miniLMONNX = "Xenova/all-MiniLM-L6-v2"
	dinoV2     = "facebook/dinov2-small"
	// An encoder and its peers each take this many pieces of a sample.
	pieces = 5
)

// model returns an encoder, and the folder of its files for the peers.
func (b *bench) model(repo string, quantise bool) (*encode.Encoder, string) {
	e := must(encode.New(b.ctx, encode.Spec{Name: repo, INT8: quantise}, &encode.Options{CacheDir: b.cacheDir()}))
	return e, filepath.Dir(b.modelFile(repo, "model.safetensors"))
}

func (b *bench) modelFile(repo, file string) string {
	client := &hub.Client{CacheDir: filepath.Join(b.cacheDir(), "models")}
	return must(client.Path(b.ctx, must(client.Resolve(b.ctx, repo)), file))
}

// cacheDir is the command's too.
func (b *bench) cacheDir() string { return filepath.Join(b.home, "cache", "sotto") }

func (b *bench) readRows(path string) (rows []input.Row) {
	for row, err := range must(input.Open([]string{filepath.Join(b.data, path)}, input.Options{})).Rows() {
		row.Vector = slices.Clone(row.Vector)
		rows = append(rows, must(row, err))
	}
	return rows
}

func (b *bench) corelPictures() []string {
	return must(filepath.Glob(must(filepath.Abs(filepath.Join(b.data, "corel1k/*/*.jpg")))))
}

// sample takes some items at even steps.
func sample[T any](items []T, n int) (some []T) {
	for i := range min(n, len(items)) {
		some = append(some, items[i*len(items)/min(n, len(items))])
	}
	return some
}

func (b *bench) jsonFile(name string, value any) string {
	path := filepath.Join(b.folder, name)
	check(os.WriteFile(path, must(json.Marshal(value)), 0o600))
	return path
}

// inTurns returns each contender's time for all the pieces, which differ in size.
func inTurns(contenders ...contender) []time.Duration {
	times := make([]time.Duration, len(contenders))
	for _, warmUp := range contenders {
		warmUp(0)
	}
	for piece := range pieces {
		for i, c := range contenders {
			time.Sleep(200 * time.Millisecond) // for the last one's threads to stop spinning
			times[i] += c(piece)
		}
	}
	return times
}

func (b *bench) encoders() {
	if b.has("scifact", "corel1k") {
		b.textEncoders()
		b.pictureEncoders()
	}
}

func (b *bench) textEncoders() {
	var texts []string
	for _, row := range sample(b.readRows("scifact/corpus.jsonl.gz"), pieces*max(1, 128/b.shrink)) {
		texts = append(texts, row.Document)
	}
	parts := slices.Collect(slices.Chunk(texts, len(texts)/pieces))
	ours := func(e *encode.Encoder) contender { return whole(func(n int) { must(e.Documents(b.ctx, parts[n]...)) }) }
	floats, folder := b.model(miniLM, false)
	bytes, _ := b.model(miniLM, true)
	p := b.startPeer("onnx_peer.py", folder, b.modelFile(miniLMONNX, "onnx/model.onnx"), b.jsonFile("texts.json", parts))
	defer p.stop()
	b.heading("minilm on %d of SciFact's abstracts, from text to vector, with %s kernels, beside %s", len(texts), tensor.Name(), p.name)
	b.mustAgree(p, must(floats.Documents(b.ctx, texts[0]))[0])
	times := inTurns(ours(floats), ours(bytes), p.contender("batches", pieces), p.contender("threads", pieces), p.contender("workers", pieces))
	for i, name := range []string{"Sotto", "Sotto, INT8", "ONNX Runtime, sorted batches of 16", "ONNX Runtime, one text on all cores", "ONNX Runtime, a text on each core"} {
		b.figure(name, "%.1f texts a second", float64(len(texts))/times[i].Seconds())
	}
	b.atLeast("gain on ONNX Runtime's best", ratio(slices.Min(times[2:]), times[0]), 1, "×")
	b.atLeast("gain with INT8", ratio(slices.Min(times[2:]), times[1]), 2, "×")
}

func (b *bench) pictureEncoders() {
	paths := sample(b.corelPictures(), pieces*max(1, 24/b.shrink))
	parts := slices.Collect(slices.Chunk(paths, len(paths)/pieces))
	vectorOf := func(e *encode.Encoder, path string) []float32 {
		return must(e.Image(must(encode.DecodeImage(must(os.ReadFile(path))))))
	}
	ours := func(e *encode.Encoder) contender {
		return whole(func(n int) { parallel.Each(len(parts[n]), func(i int) { vectorOf(e, parts[n][i]) }) })
	}
	floats, folder := b.model(dinoV2, false)
	bytes, _ := b.model(dinoV2, true)
	p := b.startPeer("dino_peer.py", folder, b.jsonFile("pictures.json", parts))
	defer p.stop()
	b.heading("dinov2 on %d of COREL's photographs, from file to vector, beside %s", len(paths), p.name)
	b.mustAgree(p, vectorOf(floats, paths[0]))
	times := inTurns(ours(floats), ours(bytes), p.contender("batches", pieces), p.contender("workers", pieces))
	for i, name := range []string{"Sotto", "Sotto, INT8", "PyTorch, batches of 8", "PyTorch, a picture on each core"} {
		b.figure(name, "%.1f pictures a second", float64(len(paths))/times[i].Seconds())
	}
	b.atLeast("gain on PyTorch's best", ratio(slices.Min(times[2:]), times[0]), 1, "×")
}
