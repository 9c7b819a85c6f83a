package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

// A trained model comes with its test rows, and their classes in the clear.
type trained struct {
	*bench
	path    string
	rows    []classify.Row
	classes []string
}

// privateClassifiers pairs models with sets as Bost et al. do.
func (b *bench) privateClassifiers() {
	for _, c := range []struct{ set, kind string }{
		{"breast-cancer-diagnostic", "linear"}, {"credit-approval", "linear"},
		{"breast-cancer-original", "bayes"}, {"nursery", "bayes"}, {"audiology", "bayes"},
		{"nursery", "tree --max-depth 4"},
	}[:max(1, 6/b.shrink)] {
		if b.heading("A private model of %s: %s", c.set, c.kind); b.has(c.set) {
			b.trainModel(c.set, c.kind).againstThePaper()
		}
	}
	const set = "breast-cancer-diagnostic"
	if b.heading("Private trees of %s", set); b.has(set) {
		b.trees(set)
	}
}

func (b *bench) tableOf(set string) string { return filepath.Join(b.data, set, set+".csv") }

// trainModel keeps every fifth row for tests.
func (b *bench) trainModel(set, kind string) *trained {
	t, training := &trained{bench: b, path: filepath.Join(b.folder, "model.json")}, filepath.Join(b.folder, "train.csv")
	writeFile(training, func(w *bufio.Writer) {
		for i, line := range slices.Collect(strings.Lines(string(must(os.ReadFile(b.tableOf(set)))))) {
			if i%5 != 1 { // The header is line 0.
				must(w.WriteString(line))
			}
		}
	})
	b.sotto(append([]string{"model", "train", training, "--label", "class", "-o", t.path, "--kind"}, strings.Fields(kind)...)...)

	file, all, row := must(os.ReadFile(t.path)), must(input.OpenTable(b.tableOf(set), nil)), 0
	defer all.Close()
	for values, err := range (&table.Encoder{Schema: &must(model.Parse(file)).Schema}).Values(all) {
		if check(err); row%5 == 0 {
			t.rows = append(t.rows, values.Cells)
		}
		row++
	}
	t.rows = t.rows[:max(2, len(t.rows)/b.shrink)]
	t.classes = must(must(classify.Parse(file)).Predict(t.rows...))
	return t
}

// An asker is the client of a server in a process of its own.
type asker struct {
	*trained
	*classify.Client
	stop func()
}

func (t *trained) serve(scheme classify.Scheme) asker {
	server := t.start("model", "serve", t.path, "--scheme", string(scheme), "--quota", "1000000000", "--data", filepath.Join(t.folder, "tokens"))
	client := must(classify.Dial(t.ctx, server.url, classify.Options{Token: t.secret}))
	return asker{t, client, func() { _ = client.Close(); server.stop() }}
}

func (a asker) ask(from, to int) {
	if got := must(a.Classify(a.ctx, a.rows[from:to]...)); !slices.Equal(got, a.classes[from:to]) {
		check(fmt.Errorf("rows %d to %d got other classes than in the clear", from, to-1))
	}
}

func (a asker) askOne(n int) { a.ask(n%len(a.rows), n%len(a.rows)+1) }

// oneRow describes a call on a session that is open.
func (a asker) oneRow(elapsed time.Duration) string {
	a.askOne(0)
	before := a.Traffic()
	a.askOne(1)
	after := a.Traffic()
	return fmt.Sprintf("%.2f ms, %d round trips, %.1f KB", ms(elapsed), after.RoundTrips-before.RoundTrips,
		float64(after.Sent-before.Sent+after.Received-before.Received)/1000)
}

func (a asker) report(what string, elapsed time.Duration) {
	a.figure(what, "%s", a.oneRow(elapsed))
	all := a.race(1, whole(func(int) { a.ask(0, len(a.rows)) }))[0]
	a.figure(fmt.Sprintf("  %d rows at once, all as in the clear", len(a.rows)), "%.3f ms a row", ms(all)/float64(len(a.rows)))
}

func (t *trained) againstThePaper() {
	ours, paper := t.serve(classify.Transfer), t.serve(classify.Paillier)
	defer ours.stop()
	defer paper.stop()
	times := t.race(1, whole(ours.askOne), whole(paper.askOne))
	ours.report("one row, on oblivious transfer", times[0])
	t.figure("one row, on Paillier and Goldwasser–Micali", "%s", paper.oneRow(times[1]))
	t.atLeast("gain on the paper's schemes", ratio(times[1], times[0]), 20, "×")
}

func (b *bench) trees(set string) {
	const depth, queries = 8, 20
	tree := b.trainModel(set, "tree --max-depth "+strconv.Itoa(depth)).serve(classify.Transfer)
	defer tree.stop()
	contenders := []contender{whole(tree.askOne)}
	name := ""
	if b.concrete != "" {
		python := b.startPeerWith(b.concrete, "concrete_peer.py", b.tableOf(set), strconv.Itoa(depth))
		defer python.stop()
		name, contenders = python.name, append(contenders, python.contender("predict", queries))
	}
	times := b.race(2, contenders...)
	tree.report(fmt.Sprintf("one row, a tree of depth up to %d", depth), times[0])
	if name != "" {
		b.figure(name, "%.0f ms", ms(times[1]))
		b.atLeast("gain on Concrete ML", ratio(times[1], times[0]), 2, "×")
	}
	forest := b.trainModel(set, "forest").serve(classify.Transfer)
	defer forest.stop()
	forest.report("one row, a forest of 16 such trees", b.race(2, whole(forest.askOne))[0])
}
