package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/research/audit"
	"github.com/sottodb/sotto/research/projection"
)

func (a *app) researchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "research",
		Short:   "Run a published scheme that is not secure, for comparison",
		Long:    "Run a published scheme that is not secure, for comparison. Nothing here can back a collection.",
		Example: "  sotto research projection retrieve ./pictures\n  sotto research audit",
		RunE:    needsSubcommand,
	}
	cmd.AddCommand(a.projectionCommand(), a.auditCommand())
	return cmd
}

// seedFlag's value is 0 unless the flag is given, which [projection.NewRand] takes as no seed.
func seedFlag(cmd *cobra.Command) *int {
	seed := new(int)
	cmd.Flags().Func("seed", "draw the projection's keys and data from this `NUMBER`, to repeat a run", setPositive(seed))
	return seed
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show what the projection scheme leaks, and try the same on Sotto's index",
		Long: `Play the paper's three scenarios on made-up vectors and keys, in this process:
ciphertexts only, known plaintexts, and a user who imitates the system.`,
		Example: "  sotto research audit\n  sotto research audit --keys 8 --known 3 --json",
		Args:    takes(0, 0),
	}
	o, seed, asJSON := audit.Options{Keys: 4, Known: 7}, seedFlag(cmd), jsonFlag(cmd)
	cmd.Flags().Func("keys", "each side has `N` keys, from 2 to 8 (default 4)", setPositive(&o.Keys))
	cmd.Flags().Func("known", "`N` plaintexts of each key are known, up to 64 (default 7)", setPositive(&o.Known))
	cmd.RunE = a.do(func(ctx context.Context, _ []string) error {
		if err := o.Check(); err != nil {
			return usageError{err}
		}
		findings, err := audit.Run(ctx, o, projection.NewRand(uint64(*seed)))
		if err != nil {
			return err
		}
		rows := [][]string{{"SCENARIO", "RECOVERS", "MEASURE", "PROJECTION", "SOTTO'S INDEX"}}
		for _, f := range findings {
			if rows = append(rows, []string{f.Scenario, f.Recovers, f.Measure, scoreText(f.Projection), scoreText(f.Sotto)}); *asJSON {
				if err := a.printJSON(f); err != nil {
					return err
				}
			}
		}
		if *asJSON {
			return nil
		}
		return a.printTable(rows)
	})
	return cmd
}

func scoreText(s audit.Score) string {
	verdict := "chance"
	if s.Leaks {
		verdict = "LEAKS "
	}
	return fmt.Sprintf("%6.3f %s (luck reaches %.3f)", s.Value, verdict, s.Limit)
}
