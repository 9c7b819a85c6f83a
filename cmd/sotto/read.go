package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
)

func (a *app) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get NAME ID...",
		Short: "Read records by id",
		Long: `Read whole records, without showing the server which. If an id is unknown, the
others are still printed, and the command fails.`,
		Example: "  sotto get notes 7 12 --json",
		Args:    takesName(2, many),
	}
	asJSON := jsonFlag(cmd)
	a.revealReadsFlag(cmd)
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		records, err := c.Get(ctx, args[1:]...)
		if err == nil && len(records) > 0 {
			err = a.printRecords(records, columns{vector: true, document: true}, *asJSON)
		}
		if unknown := unknownIDs(args[1:], idsOf(records)); err == nil && unknown != nil {
			return fmt.Errorf("not in %s: %s", args[0], strings.Join(unknown, ", "))
		}
		return err
	})
	return cmd
}

func (a *app) countCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "count NAME",
		Short:   "Print the number of records",
		Example: `  sotto count notes --where '{"year": 2024}'`,
		Args:    takesName(1, 1),
	}
	where := whereFlag(cmd)
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, _ []string) error {
		count, err := c.Count(ctx, where.Filter)
		if err == nil {
			a.print("%d", count)
		}
		return err
	})
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [NAME]",
		Short: "List the collections, or the records of one",
		Long: `List the store's collections, which takes no key. With a name, list that
collection's ids and filterable metadata, in the byte order of the ids.`,
		Example: `  sotto list
  sotto list notes --where '{"year": 2024}' --limit 100 --after note-0099`,
		Args: takesName(0, 1),
	}
	var page sotto.Page
	where, asJSON := whereFlag(cmd), jsonFlag(cmd)
	cmd.Flags().StringVar(&page.After, "after", "", "start after this `ID`")
	cmd.Flags().Func("limit", "at most `N` records (default all)", setPositive(&page.Limit))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		page.Where = where.Filter
		if len(args) == 1 {
			return a.withCollection(ctx, args[0], existing, func(c *sotto.Collection) error { return a.listRecords(ctx, c, page, *asJSON) })
		}
		if page.Where != nil || page.After != "" || page.Limit != 0 {
			return wrongCall("--where, --after and --limit need a collection's name")
		}
		return a.listCollections(ctx, *asJSON)
	})
	return cmd
}

func (a *app) listCollections(ctx context.Context, asJSON bool) error {
	names, err := a.collections(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		a.say("There are no collections in %s.", a.store())
	}
	for _, name := range names {
		if !asJSON {
			a.print("%s", name)
		} else if err := a.printJSON(map[string]string{"name": name}); err != nil {
			return err
		}
	}
	return nil
}

// listRecords makes one call however long the list is: a call for each page would
// show the server how many records pass the filter.
func (a *app) listRecords(ctx context.Context, c *sotto.Collection, page sotto.Page, asJSON bool) error {
	limit := page.Limit
	if 0 < limit && limit < many {
		page.Limit++ // to learn whether more follow
	}
	records, err := c.List(ctx, page)
	if err != nil {
		return err
	}
	if limit > 0 && len(records) > limit {
		records = records[:limit]
		defer a.say("More follow: continue with --after %q.", records[limit-1].ID)
	}
	return a.printRecords(records, columns{}, asJSON)
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export NAME",
		Short: "Print every record as JSON Lines",
		Long: `Print every record, decrypted, as JSON Lines that add reads back bit for bit.
The collection's settings are not included: a message names the flags that add needs.`,
		Example: `  sotto export faces > faces.jsonl
  sotto export faces | sotto add copy - --metric l2`,
		Args: takesName(1, 1),
		RunE: a.onCollection(func(ctx context.Context, c *sotto.Collection, _ []string) error {
			settings, err := c.Settings(ctx)
			if err != nil {
				return err
			}
			if flags := flagsFor(settings); flags != "" {
				a.say("To make the same collection from these lines, give add%s.", flags)
			}
			for record, err := range c.Export(ctx) {
				if err != nil {
					return err
				}
				if err := a.printRecord(record); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}
