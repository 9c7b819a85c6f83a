package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/research/projection"
)

func (a *app) projectionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "projection",
		Short: "Multi-key random projection, and its paper's four experiments",
		Long: `The scheme of Ibrahim, Farouk and Fakhr: vectors times keys drawn at random, and
support vector regressions that compute on them. It is not secure.`,
		Example: "  sotto research projection retrieve ./pictures --json",
		RunE:    needsSubcommand,
	}
	cmd.AddCommand(a.projectionTrainCommand(), a.projectionComputeCommand(),
		a.retrieveCommand(), a.sizesCommand(), a.extrapolateCommand(), a.compareCommand())
	return cmd
}

// schemeFlags has those that shape a system. Keys and SVRs both default to count.
func schemeFlags(cmd *cobra.Command, count int) *projection.Params {
	p, flags := &projection.Params{Keys: count, SVRs: count}, cmd.Flags()
	flags.Func("operation", "the cloud's `OPERATION`: distance, which is squared (the default), or dot", func(text string) error {
		for _, p.Operation = range []projection.Operation{projection.Distance, projection.Dot} {
			if text == p.Operation.String() {
				return nil
			}
		}
		return fmt.Errorf("%q is neither distance nor dot", text)
	})
	flags.Func("keys", fmt.Sprintf("each side has `N` keys for each SVR (default %d)", count), setPositive(&p.Keys))
	flags.Func("svrs", fmt.Sprintf("the cloud has `N` SVRs (default %d)", count), setPositive(&p.SVRs))
	flags.Func("features", "a vector has `N` values (default 7)", setPositive(&p.Features))
	flags.Func("expansion", "a ciphertext has `N` times as many (default 60)", setPositive(&p.Expansion))
	return p
}

// systemFlags is schemeFlags for a command that trains one system.
func systemFlags(cmd *cobra.Command) *projection.Params {
	p := schemeFlags(cmd, 1)
	cmd.Flags().BoolVar(&p.Basic, "basic", false, "use the basic algorithm: one SVR, which answers in the clear")
	cmd.Flags().Func("examples", "train each SVR on `N` synthetic pairs (default 5000, or what the keys need)", setPositive(&p.Examples))
	return p
}

func completeParams(p *projection.Params) (err error) {
	if *p, err = p.Complete(); err != nil {
		return usageError{err}
	}
	return nil
}

func (a *app) projectionTrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "train FOLDER",
		Short:   "As the trusted party, make keys and models, and save a file for each role",
		Example: "  sotto research projection train ./roles --keys 4 --svrs 2",
		Args:    takes(1, 1),
	}
	p, seed, asJSON := systemFlags(cmd), seedFlag(cmd), jsonFlag(cmd)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if err := cmp.Or(completeParams(p), projection.CheckNewFolder(args[0])); err != nil {
			return err
		}
		rng := projection.NewRand(uint64(*seed))
		trusted, err := a.trainProjection(ctx, *p, rng)
		if err != nil {
			return err
		}
		system := trusted.Deal(rng)
		errors, err := system.Test(ctx, rng)
		if err != nil {
			return err
		}
		if err := projection.Save(args[0], trusted, system); err != nil {
			return err
		}
		if a.say("Saved the roles in %s. They protect nothing: see `sotto research audit`.", args[0]); *asJSON {
			return a.printJSON(errors)
		}
		a.print("MSE %.3g at the cloud, %.3g at the user", errors.Cloud, errors.User)
		return nil
	})
	return cmd
}

func (a *app) trainProjection(ctx context.Context, p projection.Params, rng *rand.Rand) (*projection.TrustedParty, error) {
	a.say("Training %s on %s, with %s a side.", counted(p.SVRs, "SVR"), counted(p.Examples, "example"), counted(p.Keys, "key"))
	if p.Examples < p.Unknowns() {
		a.say("That is too few for an SVR's %d unknowns, so its results will be poor.", p.Unknowns())
	}
	return projection.Train(ctx, p, rng)
}

func (a *app) projectionComputeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compute FOLDER --user VECTOR --stored VECTOR",
		Short:   "Pass two vectors, each no longer than 1, through saved roles",
		Example: "  sotto research projection compute ./roles --user .1,.2,0,0,0,0,.3 --stored 0,.5,0,0,.4,0,0",
		Args:    takes(1, 1),
	}
	var query, stored []float32
	asJSON := jsonFlag(cmd)
	cmd.Flags().Func("user", "the user's `VECTOR`", setVector(&query))
	cmd.Flags().Func("stored", "the database owner's `VECTOR`", setVector(&stored))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if query == nil || stored == nil {
			return wrongCall("both --user and --stored are needed")
		}
		system, err := projection.Load(args[0])
		if err != nil {
			return err
		}
		p := system.User.Params()
		if len(query) != p.Features || len(stored) != p.Features {
			return fmt.Errorf("the vectors have %d and %d values, and the roles take %d", len(query), len(stored), p.Features)
		}
		results, err := system.Compute(ctx, query, stored, projection.NewRand(0))
		if err != nil {
			return err
		}
		inTheClear := float32(p.Operation.Of(query, stored))
		if *asJSON {
			return a.printJSON(map[string]any{"operation": p.Operation.String(), "result": results[0], "clear": inTheClear})
		}
		a.print("%v %.6f (%.6f in the clear)", p.Operation, results[0], inTheClear)
		return nil
	})
	return cmd
}
