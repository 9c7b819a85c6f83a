package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/knn"
)

func knnFlags(cmd *cobra.Command) *knn.Options {
	o, flags := &knn.Options{K: 5}, cmd.Flags()
	flags.FuncP("k", "k", "`N` neighbours vote (default 5)", setPositive(&o.K))
	flags.Func("weights", "the `WEIGHTS` of the votes: uniform (the default) or distance", func(text string) error {
		if o.ByDistance = text == "distance"; !o.ByDistance && text != "uniform" {
			return fmt.Errorf("%q is neither uniform nor distance", text)
		}
		return nil
	})
	flags.BoolVar(&o.Regress, "regress", false, "average labels that are numbers")
	return o
}

// eachPrediction calls use with every row of a file and its prediction.
func (a *app) eachPrediction(ctx context.Context, c *sotto.Collection, o knn.Options, f queryFile, use func(input.Row, knn.Prediction) error) error {
	model, err := knn.New(ctx, c, o)
	if err != nil {
		return err
	}
	return a.eachBatch(ctx, model.Settings(), f, func(batch []input.Row) error {
		predictions, err := model.Predict(ctx, vectorsOf(batch)...)
		for i := 0; i < len(predictions) && err == nil; i++ {
			err = use(batch[i], predictions[i])
		}
		return cmp.Or(err, a.out.Flush())
	})
}

func (a *app) predictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "predict NAME FILE",
		Short: "Predict each row's label from its nearest records",
		Long: `Classify each row of a file by the labels of its nearest records, or regress. The
file holds what the collection was made from: a table, texts, vectors, or pictures in
a folder. A tied vote goes to the label that sorts first. The server learns neither
rows, labels, neighbours nor predictions.`,
		Example: `  sotto add tumours train.csv --label diagnosis
  sotto predict tumours new.csv -k 7 --weights distance`,
		Args: takesName(2, 2),
	}
	options, file, asJSON := knnFlags(cmd), a.queryFlags(cmd), jsonFlag(cmd)
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		out := predictionPrinter{console: a.console, asJSON: *asJSON}
		file.path = args[1]
		return a.eachPrediction(ctx, c, *options, *file, func(row input.Row, p knn.Prediction) error {
			if options.Regress {
				return out.print(row.ID, p.Value, strconv.FormatFloat(p.Value, 'g', 8, 64))
			}
			return out.print(row.ID, p.Label, p.Label)
		})
	})
	return cmd
}

// A predictionPrinter numbers the rows that it prints.
type predictionPrinter struct {
	console *console
	asJSON  bool
	row     int
	ids     growingColumn
}

// print writes a prediction's value in JSON, or its text in a table.
func (p *predictionPrinter) print(id string, value any, text string) error {
	defer func() { p.row++ }()
	if p.asJSON {
		return p.console.printJSON(struct {
			Row        int `json:"row"`
			Prediction any `json:"prediction"`
		}{p.row, value})
	}
	width := p.ids.fit(id)
	if p.row == 0 {
		p.console.print("%-*s  %s", width, "ROW", "PREDICTION")
	}
	p.console.print("%-*s  %s", width, id, text)
	return nil
}
