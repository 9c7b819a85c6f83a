package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/chart"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/knn"
)

func (a *app) evalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval NAME (FILE | --queries FILE --qrels FILE)",
		Short: "Measure predictions against labels, or search against judgments",
		Long: `Predict as predict does, and compare with the rows' labels: accuracy, precision,
recall, F1 and a confusion matrix or, with --regress, RMSE and R².

With --queries and --qrels, measure the encrypted search: nDCG@10, MAP, and precision,
recall and F1 of the first k hits (default 10). For texts, TF-IDF, BM25 and LSI on the
decrypted documents stand beside it.`,
		Example: `  sotto eval tumours test.csv --plot confusion.png
  sotto eval faces probes.npy --labels names.txt -k 1 --json
  sotto eval papers --queries queries.jsonl --qrels qrels.tsv`,
		Args: takesName(1, 2),
	}
	var qrels string
	options, file, picture, asJSON := knnFlags(cmd), a.queryFlags(cmd), plotFlag(cmd), jsonFlag(cmd)
	cmd.Flags().Func("queries", queriesUsage, setText(&file.path))
	cmd.Flags().Func("qrels", "a `FILE` of relevance judgments: query, document and score", setText(&qrels))
	cmd.Flags().Func("label", "with --text, the `COLUMN` of the labels", setText(&file.columns.Label))
	cmd.Flags().Func("labels", "a `FILE` with each vector's label, one a line", setText(&file.labels))
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		switch judged := len(args) == 1; {
		case (qrels != "") != judged || (file.path != "") != judged:
			return wrongCall("give either a file of labelled rows, or --queries and --qrels")
		case judged && slices.ContainsFunc([]string{"weights", "regress", "labels", "label", "plot"}, cmd.Flags().Changed):
			return wrongCall("--weights, --regress, --labels, --label and --plot are for predictions, not for --qrels")
		case judged && !cmd.Flags().Changed("k"):
			options.K = 10
		}
		return nil
	}
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		if qrels != "" {
			return a.evalRetrieval(ctx, c, *file, qrels, options.K, *asJSON)
		}
		file.path, file.check = args[1], func(row input.Row) error {
			_, err := knn.Truth(row.Metadata, options.Regress)
			return err
		}
		var outcomes []knn.Outcome
		err := a.eachPrediction(ctx, c, *options, *file, func(row input.Row, p knn.Prediction) error {
			truth, err := knn.Truth(row.Metadata, options.Regress)
			outcomes = append(outcomes, knn.Outcome{Truth: truth, Predicted: p})
			return err
		})
		if err != nil {
			return err
		}
		report := a.reportClassification
		if options.Regress {
			report = a.reportRegression
		}
		return report(outcomes, *asJSON, *picture)
	})
	return cmd
}

func fourPlaces(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }

func (c *console) reportRegression(outcomes []knn.Outcome, asJSON bool, picture string) (err error) {
	r, explained := knn.Regress(outcomes), "undefined"
	if r.R2 != nil {
		explained = fourPlaces(*r.R2)
	}
	if asJSON {
		err = c.printJSON(r)
	} else {
		err = c.printTable([][]string{{"rows", strconv.Itoa(r.Rows)}, {"RMSE", fmt.Sprintf("%.6g", r.RMSE)}, {"R²", explained}})
	}
	if err != nil || picture == "" {
		return err
	}
	points := make([][2]float64, len(outcomes))
	for i, o := range outcomes {
		points[i] = [2]float64{o.Truth.Value, o.Predicted.Value}
	}
	return chart.Agreement(picture, fmt.Sprintf("RMSE %.4g, R² %s", r.RMSE, explained), points)
}

func (c *console) reportClassification(outcomes []knn.Outcome, asJSON bool, picture string) (err error) {
	r := knn.Classify(outcomes)
	labels, counts := r.Confusion()
	for i, label := range labels {
		labels[i] = printable(label)
	}
	if asJSON {
		err = c.printJSON(r)
	} else {
		err = c.printClassification(r, labels, counts)
	}
	if err != nil || picture == "" {
		return err
	}
	title := fmt.Sprintf("Accuracy %.4f (%d of %d)", r.Accuracy, r.Correct, r.Rows)
	if len(labels) < len(r.Classes) {
		title += fmt.Sprintf(", %d of %d labels", len(labels), len(r.Classes))
	}
	return chart.Confusion(picture, title, labels, counts)
}

func (c *console) printClassification(r knn.Classification, labels []string, counts [][]int) error {
	c.print("Accuracy %s (%d of %d)", fourPlaces(r.Accuracy), r.Correct, r.Rows)
	c.print("")
	line := func(name string, rows int, r knn.Rates) []string {
		return []string{name, fourPlaces(r.Precision), fourPlaces(r.Recall), fourPlaces(r.F1), strconv.Itoa(rows)}
	}
	rates := [][]string{{"LABEL", "PRECISION", "RECALL", "F1", "ROWS"}}
	for _, class := range r.Classes {
		rates = append(rates, line(class.Label, class.Rows, class.Rates))
	}
	if err := c.printTable(append(rates, line("(mean)", r.Rows, r.Rates))); err != nil {
		return err
	}
	c.print("")
	if len(labels) < len(r.Classes) {
		c.print("The %d labels with the most mistakes:", len(labels))
	}
	matrix := [][]string{append([]string{"TRUE \\ PREDICTED"}, labels...)}
	for i, row := range counts {
		cells := []string{labels[i]}
		for _, count := range row {
			cells = append(cells, strconv.Itoa(count))
		}
		matrix = append(matrix, cells)
	}
	return c.printTable(matrix)
}
