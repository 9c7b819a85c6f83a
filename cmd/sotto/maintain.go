package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
)

func (a *app) compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact NAME",
		Short: "Rebuild the index, and drop deleted records",
		Long: `Index recent small writes, drop deleted and replaced records, and rebuild the
index. Writes do this by themselves when it is due. With --reduce, the new index has
another reduction, learned from a sample of the records, or none.`,
		Example: `  sotto compact notes
  sotto compact faces --reduce 32`,
		Args: takesName(1, 1),
	}
	r := a.reduceFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return r.check() }
	cmd.RunE = a.applying(func(c *sotto.Collection, ctx context.Context) error {
		switch {
		case r.undo:
			return c.Reduce(ctx, nil)
		case r.Dimension == 0:
			return c.Compact(ctx)
		}
		settings, err := c.Settings(ctx)
		if err != nil {
			return err
		}
		reduction, err := r.learn(ctx, settings.Metric, c.Export(ctx))
		if err != nil {
			return err
		}
		return c.Reduce(ctx, reduction)
	}, "Compacted %s.")
	return cmd
}

func (a *app) acceptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "accept NAME",
		Short: "Accept a collection that was deliberately restored or replaced",
		Long: `Take a collection as the store now has it, after it was refused as rolled back or
replaced. Do this only if you know why: a cheating server looks the same.`,
		Example: "  sotto accept notes",
		Args:    takesName(1, 1),
		RunE:    a.applying((*sotto.Collection).Accept, "Accepted %s as the store now has it."),
	}
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [NAME]",
		Short: "Verify a collection, or all of them",
		Long: `Verify every stored object, and the index by a checked scan. A damaged index can
be rebuilt from the stored vectors. Other damage takes a backup.`,
		Example: `  sotto check
  sotto check notes --repair`,
		Args: takesName(0, 1),
	}
	repair := cmd.Flags().Bool("repair", false, "rebuild what can be rebuilt, and check again")
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return a.checkAll(ctx, *repair)
		}
		return a.withCollection(ctx, args[0], existing, func(c *sotto.Collection) error { return a.check(ctx, c, args[0], *repair) })
	})
	return cmd
}

// checkAll carries on past a collection that fails.
func (a *app) checkAll(ctx context.Context, repair bool) error {
	names, err := a.collections(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("there are no collections in %s", a.store())
	}
	key, err := a.loadKey(ctx)
	if err != nil {
		return err
	}
	failed := 0
	for _, name := range names {
		// A DB for each, or one would keep every catalog in memory.
		err := a.withDB(key, func(db *sotto.DB) error { return a.check(ctx, db.Collection(name), name, repair) })
		if err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			a.complain(err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed the check", failed, counted(len(names), "collection"))
	}
	return nil
}

func (a *app) check(ctx context.Context, c *sotto.Collection, name string, repair bool) error {
	report, err := c.Check(ctx)
	for _, damaged := range report.Damaged {
		a.print("%s: damaged: %s", name, damaged)
	}
	if report.Damaged != nil {
		err = fmt.Errorf("collection %s: %w", name, err)
	}
	switch {
	case err == nil:
		a.print("%s: ok, %s", name, counted(report.Objects, "object"))
		return a.out.Flush()
	case report.Repairable && repair:
		if err := c.Compact(ctx); err != nil {
			return fmt.Errorf("repair %s: %w", name, err)
		}
		a.say("Rebuilt %s from its stored records.", name)
		return a.check(ctx, c, name, false)
	case report.Repairable:
		return hinted{err, "`sotto check " + name + " --repair` rebuilds it"}
	case errors.Is(err, sotto.ErrIntegrity):
		return hinted{err, "it cannot be rebuilt: `sotto restore --replace` mends it from a backup"}
	}
	return err
}
