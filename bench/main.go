// Bench measures Sotto beside its peers, in one run on one machine. It uses the
// real command, and a real server in a process of its own. Start it with
// bench/run, on Linux, with nothing else running.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sottodb/sotto/internal/kernel"
)

// options are the flags of a run.
type options struct {
	only                        []string
	parent, data, models, plots string
	concrete                    string
	// shrink divides every size, for a quick look.
	shrink int
}

// A bench is one run.
type bench struct {
	options
	ctx    context.Context
	out    io.Writer
	folder string
	*store
}

var suites = []struct {
	name string
	run  func(*bench)
}{
	{"384", func(b *bench) { b.search(shape{1_000_000, 384}, targets{faiss: 2.3, ckks: 12, full: true}) }},
	{"128", func(b *bench) { b.search(shape{1_000_000, 128}, targets{faiss: 3.2, ckks: 12}) }},
	{"768", func(b *bench) { b.search(shape{500_000, 768}, targets{faiss: 2.3}) }},
	{"small", func(b *bench) { b.search(shape{10_000, 384}, targets{faiss: 3, plus: 4 * time.Millisecond}) }},
	{"shapes", (*bench).shapes},
	{"growth", (*bench).growth},
	{"cluster", (*bench).cluster},
	{"documents", (*bench).documents},
	{"newcomer", (*bench).newcomer},
	{"knn", (*bench).knn},
	{"input", (*bench).input},
	{"encoders", (*bench).encoders},
	{"retrieval", (*bench).retrieval},
	{"autoencoder", (*bench).autoencoder},
	{"sweeps", (*bench).autoencoderSweeps},
	{"gateway", (*bench).gateway},
	{"verify", (*bench).verify},
	{"identify", (*bench).identify},
	{"reduction", (*bench).reduction},
	{"stages", (*bench).stages},
	{"classifiers", (*bench).privateClassifiers},
	{"paillier", (*bench).paillier},
	{"sums", (*bench).sums},
	{"federated", (*bench).federated},
	{"projection", (*bench).projection},
}

func main() {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the suites to run")
	parent := flag.String("folder", "", "where to keep up to 15 GB of data (default: the temporary folder)")
	shrink := flag.Int("shrink", 1, "divide every size by this")
	data := flag.String("data", "../shared/data", "the folder of the test sets that docs/development.md lists")
	models := flag.String("models", "", "a folder that keeps downloaded models between runs")
	plots := flag.String("plots", "", "a folder for the pictures of the knn and federated suites (default: none)")
	concrete := flag.String("concrete", "", "a Python that has concrete-ml, which needs an older version (default: leave it out)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, options{
		only: strings.Split(*only, ","), parent: *parent, data: *data, models: *models, plots: *plots, concrete: *concrete,
		shrink: max(*shrink, 1),
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, o options) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	b := &bench{options: o, ctx: ctx, out: out, folder: must(os.MkdirTemp(o.parent, "sotto-bench"))}
	defer os.RemoveAll(b.folder)
	if o.models != "" {
		check(errors.Join(os.MkdirAll(o.models, 0o700), os.MkdirAll(filepath.Join(b.folder, "cache", "sotto"), 0o700)))
		check(os.Symlink(must(filepath.Abs(o.models)), filepath.Join(b.folder, "cache", "sotto", "models")))
	}
	b.store = startStore(ctx, b.folder)
	defer b.stop()

	fmt.Fprintf(out, "%d cores, %s kernels, %s. Times are medians.\n", runtime.GOMAXPROCS(0), kernel.Name(), runtime.Version())
	for _, s := range suites {
		if slices.Contains(o.only, s.name) {
			s.run(b)
		}
	}
	return nil
}

// has reports whether some test sets are there, and says so if not.
func (b *bench) has(sets ...string) bool {
	for _, set := range sets {
		if _, err := os.Stat(filepath.Join(b.data, set)); err != nil {
			b.figure("left out", "%v: see -data", err)
			return false
		}
	}
	return true
}

// A failure unwinds the run, so that its files and processes are cleaned up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
