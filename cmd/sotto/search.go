package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
)

// batchSize is how many queries share passes over the index, and memory for their hits.
const batchSize = 256

// A search holds what all the queries of one call have in common.
type search struct {
	*app
	query           sotto.Query
	metric          sotto.Metric
	encoder         *encode.Description
	asJSON, several bool
}

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search NAME (TEXT | --image FILE | --vector 1,2,3 | --queries FILE)",
		Short: "Find the nearest records",
		Long: `Find the records nearest to a text, a picture, a vector, or each query of a file,
nearest first. Under cosine and dot a hit has a score, and higher is nearer. Under
l2 it has a distance, and lower is nearer.`,
		Example: `  sotto search notes "side effects of statins" --documents
  sotto search photos --image query.jpg --where '{"label": "beach"}'
  sotto search faces --vector 0.1,0.7,0.2 -k 1 --threshold 0.6
  sotto search papers --queries queries.jsonl --json`,
		Args: takesName(1, many),
	}
	s := search{app: a, query: sotto.Query{K: 10}}
	var image string
	file, flags, where, asJSON := a.queryFlags(cmd), cmd.Flags(), whereFlag(cmd), jsonFlag(cmd)
	flags.Func("image", "the query, as a picture in this `FILE`", setText(&image))
	flags.Func("vector", "the query, as `NUMBERS` such as 1,2,3", func(text string) (err error) {
		s.query.Vector, err = input.ParseVector(text)
		return err
	})
	flags.Func("queries", queriesUsage, setText(&file.path))
	flags.FuncP("k", "k", "at most `N` hits for each query (default 10)", setPositive(&s.query.K))
	flags.Func("threshold", "the lowest `SCORE` to show or, under l2, the greatest distance", func(text string) error {
		threshold, err := strconv.ParseFloat(text, 64)
		if s.query.Threshold = &threshold; err != nil || math.IsNaN(threshold) {
			return fmt.Errorf("%q is not a number", text)
		}
		return nil
	})
	flags.BoolVar(&s.query.Documents, "documents", false, "also read the hits' documents, and metadata that is not filterable")
	flags.BoolVar(&s.query.Vectors, "vectors", false, "also read the hits' vectors")
	a.revealReadsFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		given := slices.DeleteFunc([]bool{len(args) > 1, image != "", s.query.Vector != nil, file.path != ""}, func(is bool) bool { return !is })
		if len(given) != 1 {
			return wrongCall("give one of a text, --image, --vector and --queries")
		} else if len(args) > 1 && strings.TrimSpace(strings.Join(args[1:], "")) == "" {
			return wrongCall("the text to search for is empty")
		}
		return nil
	}
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		settings, err := c.Settings(ctx)
		if err != nil {
			return err
		}
		s.query.Where, s.metric, s.encoder, s.asJSON, s.several = where.Filter, settings.Metric, describeEncoder(settings), *asJSON, file.path != ""
		answer := func(batch []input.Row) error { return s.answer(ctx, c, batch) }
		if s.several {
			return a.eachBatch(ctx, settings, *file, answer)
		}
		row := input.Row{ID: "0", Vector: s.query.Vector, Document: strings.Join(args[1:], " ")}
		if row.Vector == nil {
			if row.Vector, err = a.encodeQuery(ctx, settings, row.Document, image); err != nil {
				return err
			}
		}
		return answer([]input.Row{row})
	})
	return cmd
}

// encodeQuery takes a text, or else the path of a picture.
func (a *app) encodeQuery(ctx context.Context, settings sotto.Settings, text, path string) ([]float32, error) {
	encoder, err := a.loadEncoder(ctx, settings)
	if err != nil {
		return nil, err
	}
	if text != "" {
		vectors, err := encoder.Queries(ctx, text)
		if err != nil {
			return nil, err
		}
		return vectors[0], nil
	}
	img, err := corpus.ReadPicture(path)
	if err != nil {
		return nil, err
	}
	return encoder.Image(img)
}

// searchRows asks the query with each row's vector. A text whose vector is zero has no
// word that the encoder knows, and finds nothing. It is sent like any other.
func searchRows(ctx context.Context, c *sotto.Collection, query sotto.Query, rows []input.Row) ([][]sotto.Hit, error) {
	queries := make([]sotto.Query, len(rows))
	for i, row := range rows {
		queries[i] = query
		queries[i].Vector = row.Vector
	}
	found, err := c.SearchBatch(ctx, queries...)
	for i := range found {
		if saysNothing(rows[i]) {
			found[i] = nil
		}
	}
	return found, err
}

func saysNothing(row input.Row) bool {
	return row.Document != "" && !slices.ContainsFunc(row.Vector, func(x float32) bool { return x != 0 })
}

func (s *search) answer(ctx context.Context, c *sotto.Collection, batch []input.Row) error {
	found, err := searchRows(ctx, c, s.query, batch)
	if err != nil {
		return err
	}
	for _, row := range batch {
		if saysNothing(row) {
			s.say("The encoder knows no word of %.80q.", row.Document)
		}
	}
	show := s.printHitsTable
	if s.asJSON {
		show = s.printHitsJSON
	} else if s.encoder != nil && !s.encoder.Pictures && s.query.Documents && !s.query.Vectors {
		show = s.printPassages
	}
	if err := show(batch, found); err != nil {
		return err
	}
	return s.out.Flush()
}
