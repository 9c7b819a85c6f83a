package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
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
	asked, flags, where, asJSON := a.probeFlags(cmd), cmd.Flags(), whereFlag(cmd), jsonFlag(cmd)
	flags.FuncP("k", "k", "at most `N` hits for each query (default 10)", setPositive(&s.query.K))
	thresholdFlag(cmd, "the lowest `SCORE` to show or, under l2, the greatest distance", &s.query.Threshold)
	stageFlags(cmd, &s.query.Shortlist, &s.query.OneStage)
	flags.BoolVar(&s.query.Documents, "documents", false, "also read the hits' documents, and metadata that is not filterable")
	flags.BoolVar(&s.query.Vectors, "vectors", false, "also read the hits' vectors")
	a.revealReadsFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error { return asked.take(args[1:]) }
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, _ []string) error {
		d, err := c.Describe(ctx)
		if err != nil {
			return err
		}
		// Another collection of this name could have another encoder.
		c, settings := c.Pin(d.ID), d.Settings
		s.query.Where, s.metric, s.encoder, s.asJSON, s.several = where.Filter, settings.Metric, describeEncoder(settings), *asJSON, asked.several()
		return asked.each(ctx, settings, func(batch []input.Row) error { return s.answer(ctx, c, batch) })
	})
	return cmd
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
