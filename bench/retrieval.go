package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/relevance"
)

// mustAgree makes sure that a peer does the same work: its vector for the first input
// is ours. JPEG decoders differ a little.
func (b *bench) mustAgree(p *peer, ours []float32) {
	_, theirs := p.ask("first", 0)
	var cosine float64
	for i, x := range theirs {
		cosine += float64(ours[i]) * must(strconv.ParseFloat(x, 64))
	}
	if !(cosine > 0.99) {
		check(fmt.Errorf("%s gives another vector, with a cosine of %f", p.name, cosine))
	}
}

// retrieval adds whole test sets with the command, and searches them under encryption.
func (b *bench) retrieval() {
	if !b.has("scifact", "corel1k") {
		return
	}
	client := b.newClient(false)
	defer client.Close()
	b.sciFact(client.DB)
	b.corel(client.DB)
}

// addIndexed returns the seconds that add took.
func (b *bench) addIndexed(c *sotto.Collection, records int, args ...string) float64 {
	elapsed, _ := b.sotto(append([]string{"add"}, args...)...)
	check(c.Compact(b.ctx))
	b.mustBeIndexed(c, records)
	return elapsed.Seconds()
}

func (b *bench) sciFact(db *sotto.DB) {
	qrels := filepath.Join(b.data, "scifact/qrels.tsv")
	judgments, queries := must(relevance.ReadJudgments(qrels)), b.readRows("scifact/queries.jsonl")
	corpus := b.readRows("scifact/corpus.jsonl.gz")
	queries = queries[:max(1, len(queries)/b.shrink)]
	if b.shrink > 1 {
		corpus = shrunk(corpus, b.shrink, judgments[queries[0].ID])
	}
	corpusFile, queriesFile := b.beirFile("corpus.jsonl", corpus), b.beirFile("queries.jsonl", queries)
	_, folder := b.model(miniLM, false)
	p := b.startPeer("sentences_peer.py", folder, corpusFile, queriesFile)
	defer p.stop()
	b.heading("SciFact, %d abstracts and %d queries, with minilm, beside %s on plaintext", len(corpus), len(queries), p.name)

	var measures []relevance.Measures
	elapsed, _ := p.ask("encode", 0)
	for n, query := range queries {
		_, ranking := p.ask("best", n)
		measures = append(measures, relevance.Measure(ranking, judgments[query.ID], 10))
	}
	theirs := relevance.Mean(measures).NDCG
	b.figure("sentence-transformers", "nDCG@10 %.4f, encoded in %.0f s", theirs, elapsed.Seconds())
	for _, flags := range [][]string{nil, {"--int8"}} {
		name := "scifact" + strings.Join(flags, "")
		seconds := b.addIndexed(db.Collection(name), len(corpus), append([]string{name, corpusFile}, flags...)...)
		var ours struct {
			NDCG float64 `json:"ndcg@10"`
		}
		report := must(b.command("eval", name, "--queries", queriesFile, "--qrels", qrels, "--json").Output())
		check(json.NewDecoder(strings.NewReader(string(report))).Decode(&ours))
		b.figure(strings.Join(append([]string{"Sotto"}, flags...), " "), "nDCG@10 %.4f, added in %.0f s", ours.NDCG, seconds)
		b.atMost("  difference, in thousandths", 1000*math.Abs(theirs-ours.NDCG), 5, "")
		b.newProcess(name, queries[0].Document, "--documents")
	}
}

func (b *bench) newProcess(args ...string) {
	times := b.race(1, whole(func(int) { b.sotto(append([]string{"search"}, args...)...) }))
	b.figure("  sotto search, as a new process", "%.0f ms", ms(times[0]))
}

// shrunk keeps every n-th row, and those that are judged.
func shrunk(rows []input.Row, n int, judged map[string]float64) (kept []input.Row) {
	for i, row := range rows {
		if i%n == 0 || judged[row.ID] > 0 {
			kept = append(kept, row)
		}
	}
	return kept
}

func (b *bench) beirFile(name string, rows []input.Row) string {
	return writeFile(filepath.Join(b.folder, name), func(w *bufio.Writer) {
		for _, row := range rows {
			check(json.NewEncoder(w).Encode(map[string]string{"_id": row.ID, "text": row.Document}))
		}
	})
}

func (b *bench) corel(db *sotto.DB) {
	paths := sample(b.corelPictures(), max(2, 1000/b.shrink))
	b.heading("COREL, %d photographs: how often the nearest other one has the same label", len(paths))
	b.model(dinoV2, false)
	for n, flags := range [][]string{{"--encoder=dinov2"}, {"--encoder=dinov2", "--int8"}, {"--encoder=histogram"}} {
		name := fmt.Sprint("corel", n)
		c := db.Collection(name)
		seconds := b.addIndexed(c, len(paths), append(append([]string{name}, flags...), paths...)...)
		var records []sotto.Record
		var queries []sotto.Query
		for r, err := range c.Export(b.ctx) {
			records, queries = append(records, must(r, err)), append(queries, sotto.Query{Vector: r.Vector, K: 2})
		}
		right := 0
		for i, hits := range must(c.SearchBatch(b.ctx, queries...)) {
			if hits[0].ID == records[i].ID {
				hits = hits[1:]
			}
			if hits[0].Metadata["label"] == records[i].Metadata["label"] {
				right++
			}
		}
		accuracy := 100 * float64(right) / float64(len(records))
		if b.figure(strings.Join(flags, " "), "%.1f%%, added in %.0f s", accuracy, seconds); n == 0 {
			b.atLeast("  accuracy", accuracy, 95, "%")
		}
		b.newProcess(name, "--image", paths[0])
	}
}
