package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/research/experiment"
	"github.com/sottodb/sotto/research/projection"
)

// reporting gives an experiment's command its body, and the flags that they all have.
func (a *app) reporting(cmd *cobra.Command, run func(context.Context, []string, *rand.Rand) (experiment.Report, error)) *cobra.Command {
	var folder string
	cmd.Flags().FuncP("output", "o", "also write the table as CSV, and the plots, in this `FOLDER`", setText(&folder))
	seed, asJSON := seedFlag(cmd), jsonFlag(cmd)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if info, err := os.Stat(folder); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a folder", folder)
		}
		report, err := run(ctx, args, projection.NewRand(uint64(*seed)))
		if err != nil {
			return err
		}
		if *asJSON {
			err = a.printJSON(report)
		} else {
			err = a.printTable(report.Table())
		}
		if err != nil || folder == "" {
			return err
		}
		return report.Save(folder)
	})
	return cmd
}

func (a *app) readPictures(ctx context.Context, folder string, p projection.Params) (*experiment.Pictures, error) {
	return experiment.ReadPictures(ctx, folder, p.Features, experiment.Watcher{Progress: a.showProgress, Warn: a.reportLeftOut})
}

func (a *app) retrieveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retrieve FOLDER",
		Short: "Experiment 1: find each picture's nearest, projected and in the clear",
		Long: `Every second picture is a query, and the rest are the database. A picture's label is
the name of its folder. Its features are a PCA of the histogram encoder's.`,
		Example: "  sotto research projection retrieve ./corel1k --json\n  sotto research projection retrieve ./corel1k --keys 4 --svrs 2 -o results",
		Args:    takes(1, 1),
	}
	var roles string
	p := systemFlags(cmd)
	cmd.Flags().Func("roles", "use the roles that train saved in this `FOLDER`", setText(&roles))
	for _, name := range []string{"operation", "keys", "svrs", "features", "expansion", "basic", "examples"} {
		cmd.MarkFlagsMutuallyExclusive("roles", name)
	}
	return a.reporting(cmd, func(ctx context.Context, args []string, rng *rand.Rand) (_ experiment.Report, err error) {
		var system projection.System
		if roles == "" {
			err = completeParams(p)
		} else if system, err = projection.Load(roles); err == nil {
			*p = system.User.Params()
		}
		if err != nil {
			return nil, err
		}
		pictures, err := a.readPictures(ctx, args[0], *p)
		if err != nil {
			return nil, err
		}
		if roles == "" {
			trusted, err := a.trainProjection(ctx, *p, rng)
			if err != nil {
				return nil, err
			}
			system = trusted.Deal(rng)
		}
		r, err := experiment.Retrieve(ctx, pictures, system, rng)
		if err == nil && r.Classes == 1 {
			a.say("All the pictures have one label, so only the agreement means anything. A label is a folder's name.")
		}
		return r, err
	})
}

const sweptKeys = 8

func (a *app) sweep(ctx context.Context, p projection.Params, folder []string, rng *rand.Rand) (_ *experiment.Sizes, err error) {
	if err := completeParams(&p); err != nil {
		return nil, err
	}
	sweep := experiment.Sweep{Params: p, Done: func(keys int, examples []int) {
		a.say("With %s, the SVRs needed %s examples.", counted(keys, "key"), strings.Trim(fmt.Sprint(examples), "[]"))
	}}
	if len(folder) > 0 {
		if sweep.Pictures, err = a.readPictures(ctx, folder[0], p); err != nil {
			return nil, err
		}
	}
	return sweep.Run(ctx, rng)
}

func (a *app) sizesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sizes [FOLDER]",
		Short: "Experiment 2: the least training size, for 1 to 8 keys and SVRs",
		Long: `Find the fewest examples with which each SVR reaches an MSE of 0.001 and, given a
folder of pictures, an accuracy of 0.6 on them. It takes a few minutes.`,
		Example: "  sotto research projection sizes ./corel1k -o results",
		Args:    takes(0, 1),
	}
	p := schemeFlags(cmd, sweptKeys)
	return a.reporting(cmd, func(ctx context.Context, args []string, rng *rand.Rand) (experiment.Report, error) {
		return a.sweep(ctx, *p, args, rng)
	})
}

func (a *app) extrapolateCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:     "extrapolate [FILE]",
		Short:   "Experiment 3: extend those sizes to 16 keys and SVRs",
		Long:    "Fit a polynomial to the sizes.csv of experiment 2. Without a file, run that experiment first.",
		Example: "  sotto research projection extrapolate results/sizes.csv -o results",
		Args:    takes(0, 1),
	}, func(ctx context.Context, args []string, rng *rand.Rand) (_ experiment.Report, err error) {
		var sizes *experiment.Sizes
		if len(args) > 0 {
			sizes, err = experiment.ReadSizes(args[0])
		} else {
			sizes, err = a.sweep(ctx, projection.Params{Keys: sweptKeys, SVRs: sweptKeys}, nil, rng)
		}
		if err != nil {
			return nil, err
		}
		if sizes, err = sizes.Extrapolate(); err == nil {
			a.say("For K keys and L SVRs the fit is %v, with an RMSE of %.0f examples.", sizes.Fit, sizes.Fit.RMSE)
		}
		return sizes, err
	})
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compare",
		Short:   "Experiment 4: time and size, beside BFV at N = 8192 and Sotto's engine",
		Example: "  sotto research projection compare -o results",
		Args:    takes(0, 0),
	}
	rounds := 20
	cmd.Flags().Func("rounds", "time `N` rounds of five queries (default 20)", setPositive(&rounds))
	return a.reporting(cmd, func(ctx context.Context, _ []string, rng *rand.Rand) (experiment.Report, error) {
		return experiment.Compare(ctx, rounds, rng)
	})
}
