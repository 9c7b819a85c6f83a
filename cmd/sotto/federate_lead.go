package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/federation"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/server"
)

// A training is the flags of whoever leads one.
type training struct {
	*examples
	options *federate.Options
	columns *table.Options
	output  *string
	plan    federation.Plan
}

func (a *app) trainingFlags(cmd *cobra.Command, names ...string) *training {
	t := &training{
		a.exampleFlags(cmd, true), federationFlags(cmd, append(names, "sites", "min-sites")...), tableFlags(cmd), outputFlag(cmd),
		federation.NewPlan(),
	}
	cmd.Flags().Func("rounds", fmt.Sprintf("train for `N` rounds (default %d)", t.plan.Rounds), setPositive(&t.plan.Rounds))
	cmd.Flags().Func("l1", fmt.Sprintf("the `WEIGHT` of the penalty that makes weights zero (default %g)", t.plan.L1), setNumber(&t.plan.L1, false))
	cmd.Flags().Func("l2", fmt.Sprintf("the `WEIGHT` of the penalty that keeps them small (default %g)", t.plan.L2), setNumber(&t.plan.L2, false))
	return t
}

// readPlan takes the columns, scales and classes from some rows, and returns those.
func (t *training) readPlan(ctx context.Context, paths []string) ([]table.Values, error) {
	if t.options.Sites == 0 || *t.output == "" {
		return nil, wrongCall("give the number of sites with --sites, and the model's file with -o")
	}
	if err := keepApart(paths, *t.output); err != nil {
		return nil, err
	}
	schema, rows, err := t.fit(ctx, paths, *t.columns)
	if err != nil {
		return nil, err
	}
	t.plan = t.plan.For(schema, rows)
	return rows, nil
}

// finish writes the model, and returns its file.
func (t *training) finish(s federation.State) ([]byte, error) {
	file, err := s.Model().Encode()
	if err != nil {
		return nil, err
	}
	return file, t.writeJointModel(*t.output, file)
}

func (a *app) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate DATA... --sites N -o FILE",
		Short: "Run a whole federation on this machine",
		Long: `Deal rows unevenly to sites, and train through a real aggregator and key service on
loopback. The rows are tables with --label, vectors with --labels, or folders of pictures.`,
		Example: "  sotto federate simulate data.csv --label diagnosis --sites 5 -o model.json",
		Args:    takes(1, math.MaxInt),
	}
	t, epsilon := a.trainingFlags(cmd, "capacity", "key-bits"), epsilonFlag(cmd)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		rows, err := t.readPlan(ctx, args)
		if err != nil {
			return err
		}
		state, err := t.plan.Start()
		if err != nil {
			return err
		}
		if *epsilon > 0 {
			a.say("In a simulation, ε covers only the weights: the model's scales and categories come from all the rows, without noise.")
		}
		sites, err := federation.Deal(rows, t.options.Sites, *epsilon)
		if err != nil {
			return err
		}
		err = federation.Simulate(ctx, *t.options, federation.Answerers(sites), func(ctx context.Context, sum federation.Summer) error {
			return state.Lead(ctx, sum, func(sites int) error {
				a.reportRound(state, sites)
				return nil
			})
		})
		if err == nil {
			_, err = t.finish(state)
		}
		return err
	})
	return cmd
}

func (c *console) reportRound(s federation.State, sites int) {
	c.say("Round %d of %d summed %s.", s.Round, s.Plan.Rounds, counted(sites, "site"))
}

func (a *app) aggregateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "aggregate SAMPLE... --sites N --keys URL -o FILE",
		Short: "Lead a federation, and write its model",
		Long: `Serve the rounds of a training, and print the server's URL once it listens. The sample
gives the columns, categories, classes and rough scales, which every site is told: its
rows may be made up. Each site needs a token of its own, from "sotto token create".
SOTTO_KEYS_TOKEN is the aggregator's at the key service. The same call resumes a run.`,
		Example: "  sotto federate aggregate sample.csv --label diagnosis --sites 5 --keys https://keys.example.org -o model.json",
		Args:    takes(1, math.MaxInt),
	}
	t, config := a.trainingFlags(cmd, "keys"), federate.Config()
	address, folder := listenFlags(cmd, "127.0.0.1:7600", &config.CertFile, &config.KeyFile), tokensFlag(cmd, "site-tokens")
	cmd.Flags().DurationVar(&t.options.Wait, "wait", 0, "the `TIME` to wait for late sites, once enough have answered (default 1m)")
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if err := a.reachKeyServices(t.options); err != nil {
			return err
		}
		if _, err := t.readPlan(ctx, args); err != nil {
			return err
		}
		aggregator, err := federate.NewAggregator(*t.options)
		if err != nil {
			return err
		}
		defer aggregator.Close()
		state, err := t.plan.Resume(t.progress())
		if err != nil {
			return hinted{err, "delete that file to start anew"}
		}
		return a.withData(ctx, data{location: *folder}, func(store *server.Store) error {
			return a.serve(store, *address, config, func(listener net.Listener, config server.Config) error {
				serving, stop := context.WithCancel(ctx)
				both, serving := errgroup.WithContext(serving)
				both.Go(func() error { return store.ServeSessions(serving, listener, config, aggregator.Service()) })
				both.Go(func() error {
					defer stop()
					return hintAtFederation(t.lead(serving, aggregator, state))
				})
				return both.Wait()
			})
		})
	})
	return cmd
}

func (t *training) progress() string { return *t.output + ".progress" }

// lead saves the state before anything else, which shows early whether the model can be written.
func (t *training) lead(ctx context.Context, aggregator *federate.Aggregator, state federation.State) error {
	save := func() error {
		saved, err := json.Marshal(state)
		return errors.Join(err, durable.WriteFile(t.progress(), saved))
	}
	if err := save(); err != nil {
		return err
	}
	if state.Round > 0 {
		t.say("Resuming after round %d, from %s.", state.Round, t.progress())
	}
	err := state.Lead(ctx, aggregator.Sum, func(sites int) error {
		defer t.reportRound(state, sites)
		return save()
	})
	if err != nil {
		return err
	}
	file, err := t.finish(state)
	if err == nil {
		err = aggregator.Finish(ctx, file)
	}
	if err != nil {
		return err
	}
	return os.Remove(t.progress())
}
