package main

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/federation"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/learn"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/table"
)

// federated trains across sites, beside the same in the clear, and central training.
func (b *bench) federated() {
	if b.heading("Federated training: accuracy on every fifth row"); !b.has("digits", "corel1k") {
		return
	}
	var curves []any
	for _, set := range [][2]string{{"digits", b.tableOf("digits")}, {"COREL", b.corelTable()}} {
		t := b.readTraining(set[1])
		central := t.accuracy(must(learn.Train(b.ctx, &t.plan.Schema, t.train, learn.Options{})))
		b.figure(set[0]+", central", "%.1f%%", central)
		for _, sites := range []int{5, 20}[:max(1, 2/b.shrink)] {
			curves = append(curves, fmt.Sprintf("%s, %d sites", set[0], sites), t.compare(sites, central))
		}
	}
	if b.plots != "" {
		p := plot.New()
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Encrypted federated training", "round", "accuracy, %"
		check(plotutil.AddLinePoints(p, curves...))
		check(p.Save(7*vg.Inch, 4*vg.Inch, filepath.Join(b.plots, "federated.png")))
	}
}

// corelTable writes the photographs' dinov2 vectors, with the label last.
func (b *bench) corelTable() string {
	encoder, _ := b.model(dinoV2, false)
	pictures := sample(b.corelPictures(), max(25, 1000/b.shrink))
	vectors, path := make([][]float32, len(pictures)), filepath.Join(b.folder, "corel.csv")
	parallel.Each(len(pictures), func(i int) {
		vectors[i] = must(encoder.Image(must(encode.DecodeImage(must(os.ReadFile(pictures[i]))))))
	})
	writeFile(path, func(w *bufio.Writer) {
		for i := range vectors[0] {
			fmt.Fprintf(w, "x%d,", i)
		}
		fmt.Fprintln(w, "class")
		for i, vector := range vectors {
			for _, x := range vector {
				fmt.Fprintf(w, "%g,", x)
			}
			fmt.Fprintln(w, filepath.Base(filepath.Dir(pictures[i])))
		}
	})
	return path
}

type training struct {
	*bench
	plan        federation.Plan
	train, test []table.Values
}

func (b *bench) readTraining(path string) (t training) {
	data := must(input.OpenTable(path, nil))
	defer data.Close()
	schema, _, err := table.Fit(b.ctx, table.Options{Label: data.Columns()[len(data.Columns())-1]}, data)
	for row, err := range (&table.Encoder{Schema: must(schema, err), NeedLabel: true}).Values(data) {
		if check(err); (len(t.train)+len(t.test))%5 == 0 {
			t.test = append(t.test, row)
		} else {
			t.train = append(t.train, row)
		}
	}
	t.bench, t.plan = b, federation.NewPlan().For(schema, t.train)
	t.plan.Rounds = max(2, t.plan.Rounds/b.shrink)
	return t
}

func (t training) accuracy(f *model.File) float64 {
	right := 0
	for _, row := range t.test {
		if modeltest.Predict(f, row.Cells) == row.Label {
			right++
		}
	}
	return 100 * float64(right) / float64(len(t.test))
}

func (t training) inTheClear(sites int, epsilon float64) float64 {
	state := must(t.plan.Start())
	check(state.Lead(t.ctx, federation.InTheClear(must(federation.Deal(t.train, sites, epsilon))), func(int) error { return nil }))
	return t.accuracy(state.Model())
}

// compare returns the learning curve under encryption.
func (t training) compare(sites int, central float64) (curve plotter.XYs) {
	state, start := must(t.plan.Start()), time.Now()
	answerers := federation.Answerers(must(federation.Deal(t.train, sites, 0)))
	check(federation.Simulate(t.ctx, federate.Options{}, answerers, func(ctx context.Context, sum federation.Summer) error {
		return state.Lead(ctx, sum, func(int) error {
			curve = append(curve, plotter.XY{X: float64(state.Round), Y: t.accuracy(state.Model())})
			return nil
		})
	}))
	elapsed, encrypted, open, zeros := time.Since(start), curve[len(curve)-1].Y, t.inTheClear(sites, 0), 0
	for _, w := range state.Weights {
		if w == 0 {
			zeros++
		}
	}
	t.figure("  "+strconv.Itoa(sites)+" sites", "%.1f%% encrypted, in %.1f s, with %d%% zeros; %.1f%% in the clear",
		encrypted, elapsed.Seconds(), 100*zeros/len(state.Weights), open)
	t.atMost("    points from the same in the clear", math.Abs(encrypted-open), 0.5, "")
	t.atMost("    points below central training", central-encrypted, 3, "")
	for _, epsilon := range []float64{8, 2} {
		runs, total := max(1, 5/t.shrink), 0.0
		for range runs {
			total += t.inTheClear(sites, epsilon)
		}
		t.figure(fmt.Sprintf("    with ε = %g, the mean of %d runs", epsilon, runs), "%.1f%%", total/float64(runs))
	}
	return curve
}
