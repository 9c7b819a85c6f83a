package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
)

// changing is onCollection for a command that changes records. It reads the
// settings as add does, so that a server cannot tell the commands apart.
func (a *app) changing(work func(ctx context.Context, c *sotto.Collection, args []string) error) runFunc {
	return a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		if _, err := c.Settings(ctx); err != nil {
			return err
		}
		return work(ctx, c, args)
	})
}

func (a *app) updateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update NAME ID... --set JSON",
		Short: "Change records' metadata",
		Long: `Set fields in the metadata of records, and remove those set to null. Other fields
stay. If an id is unknown, nothing changes.`,
		Example: `  sotto update notes 7 12 --set '{"reviewed": true, "draft": null}'`,
		Args:    takesName(2, many),
	}
	var fields map[string]any
	cmd.Flags().Func("set", "the fields to change, as a `JSON` object", func(text string) (err error) {
		if fields != nil {
			return errors.New("given twice: put all the fields in one object")
		}
		fields, err = parseObject(text)
		return err
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(fields) == 0 {
			return wrongCall("give --set with at least one field")
		}
		return nil
	}
	cmd.RunE = a.changing(func(ctx context.Context, c *sotto.Collection, args []string) error {
		changes := map[string]map[string]any{}
		for _, id := range args[1:] {
			changes[id] = fields
		}
		if err := c.Update(ctx, changes); err != nil {
			return err
		}
		a.say("Updated %s in %s.", counted(len(changes), "record"), args[0])
		return nil
	})
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME (ID... | --where JSON)",
		Short: "Delete records",
		Long: `Delete records by id or by filter. Unknown ids are named, and are no failure. A
filter with no condition deletes nothing. The data stays in the store, sealed,
until a merge or compact drops it.`,
		Example: `  sotto delete notes 7 12
  sotto delete notes --where '{"year": {"$lt": 2020}}' --dry-run`,
		Args: takesName(1, many),
	}
	where := whereFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the ids that would be deleted, and change nothing")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (len(args) == 1) == (where.Filter == nil) {
			return wrongCall("give either ids or --where")
		}
		return nil
	}
	cmd.RunE = a.changing(func(ctx context.Context, c *sotto.Collection, args []string) error {
		name, selected := args[0], sotto.Page{Where: where.Filter}
		if where.Filter == nil {
			selected.IDs = args[1:]
		} else if !where.hasCondition {
			a.say("Deleted nothing: the filter has no condition. `sotto drop %s` deletes everything.", name)
			return nil
		}
		verb, act := "Deleted", deleteRecords
		if *dryRun {
			verb, act = "Would delete", a.previewDelete
		}
		ids, err := act(ctx, c, selected)
		if err != nil {
			return err
		}
		a.say("%s %s from %s.", verb, counted(len(ids), "record"), name)
		if unknown := unknownIDs(selected.IDs, ids); unknown != nil {
			a.say("Not in %s: %s.", name, strings.Join(unknown, ", "))
		}
		return nil
	})
	return cmd
}

func deleteRecords(ctx context.Context, c *sotto.Collection, selected sotto.Page) (ids []string, err error) {
	if selected.IDs != nil {
		return c.Delete(ctx, selected.IDs...)
	}
	return c.DeleteWhere(ctx, selected.Where)
}

func (a *app) previewDelete(ctx context.Context, c *sotto.Collection, selected sotto.Page) (ids []string, err error) {
	records, err := c.List(ctx, selected)
	for _, r := range records {
		a.print("%s", r.ID)
	}
	return idsOf(records), err
}
