package main

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
)

// batchSize is how many queries share passes over the index, and memory for their hits.
const batchSize = 256

// A search holds what all the queries of one call have in common.
type search struct {
	*console
	query           sotto.Query
	metric          sotto.Metric
	asJSON, several bool
}

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search NAME (--vector 1,2,3 | --queries FILE)",
		Short: "Find the nearest records",
		Long: `Find the records nearest to a vector, or to each row of a file, nearest first.
Under cosine and dot a hit has a score, and higher is nearer. Under l2 it has a
distance, and lower is nearer.`,
		Example: `  sotto search notes --vector 0.1,0.7,0.2 --where '{"year": {"$gte": 2020}}' --documents
  sotto search faces --queries queries.npy -k 1 --threshold 0.6 --json`,
		Args: cobra.MatchAll(takesName(1, many), refuseText),
	}
	s := search{console: a.console, query: sotto.Query{K: 10}}
	var file string
	flags, where, asJSON := cmd.Flags(), whereFlag(cmd), jsonFlag(cmd)
	flags.Func("vector", "the query, as `NUMBERS` such as 1,2,3", func(text string) (err error) {
		s.query.Vector, err = input.ParseVector(text)
		return err
	})
	flags.Func("queries", "a `FILE` of queries, in any format that add reads", setText(&file))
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
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if (file == "") == (s.query.Vector == nil) {
			return wrongCall("give either --vector or --queries")
		}
		return nil
	}
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, _ []string) error {
		settings, err := c.Settings(ctx)
		if err != nil {
			return err
		}
		s.query.Where, s.metric, s.asJSON, s.several = where.Filter, settings.Metric, *asJSON, file != ""
		answer := func(batch []input.Row) error { return s.answer(ctx, c, batch) }
		if s.several {
			return a.eachBatch(ctx, settings, queryFile{path: file}, answer)
		}
		return answer([]input.Row{{ID: "0", Vector: s.query.Vector}})
	})
	return cmd
}

func refuseText(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("collection %s takes vectors, not text: give --vector or --queries", args[0])
	}
	return nil
}

func (s *search) answer(ctx context.Context, c *sotto.Collection, batch []input.Row) error {
	queries := make([]sotto.Query, len(batch))
	for i, row := range batch {
		queries[i] = s.query
		queries[i].Vector = row.Vector
	}
	found, err := c.SearchBatch(ctx, queries...)
	if err != nil {
		return err
	}
	show := s.printHitsTable
	if s.asJSON {
		show = s.printHitsJSON
	}
	if err := show(batch, found); err != nil {
		return err
	}
	return s.out.Flush()
}
