package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME FILE...",
		Short: "Add or replace records",
		Long: `Add the rows of files, or of standard input as "-": all of them, or none. The
collection is created on first use. A row replaces the record with its id, and a
row without an id gets the next unused number.

Vectors come from .npy, .npz, .fvecs, .bvecs, Parquet, JSON, JSON Lines, CSV or TSV,
gzipped or not. With --label the files are tables: the first add fits a schema that
turns their columns into vectors, and the metric is l2 unless --metric says otherwise.

A line of JSON Lines is {"id": "a", "vector": [1, 2], "metadata": {}, "document": ""}.`,
		Example: `  sotto add notes notes.jsonl
  sotto add faces faces.npy --metric l2 --ids ids.txt --labels names.txt
  sotto add tumours train.csv --label diagnosis --id patient`,
		Args: takesName(2, many),
	}
	settings, tables := settingsFlags(cmd), tableFlags(cmd)
	var options input.Options
	cmd.Flags().Func("ids", "a `FILE` with each row's id, one a line", setText(&options.IDs))
	cmd.Flags().Func("labels", "a `FILE` with each row's metadata field \"label\", one a line", setText(&options.Labels))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		job := addition{a, args[0], args[1:], *settings, *tables, options}
		if err := job.checkFiles(); err != nil {
			return err
		}
		return a.withCollection(ctx, job.name, mayCreate, func(c *sotto.Collection) error { return job.run(ctx, c) })
	})
	return cmd
}

// An addition is one call of add.
type addition struct {
	*app
	name     string
	paths    []string
	settings sotto.Settings
	tables   table.Options
	vectors  input.Options
}

// checkFiles finds a mistyped name before a first key is made. It leaves pipes unread.
func (j addition) checkFiles() error {
	for _, path := range j.paths {
		if info, err := os.Stat(path); path != "-" && (err != nil || info.IsDir() || info.Mode().IsRegular()) {
			if _, err := input.Open([]string{path}, input.Options{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j addition) run(ctx context.Context, c *sotto.Collection) error {
	current, err := c.Settings(ctx)
	if err != nil && !errors.Is(err, sotto.ErrNotFound) {
		return err
	}
	j.settings.Metric = cmp.Or(j.settings.Metric, current.Metric)
	schema, err := schemaOf(current)
	switch {
	case err != nil:
		return err
	case schema != nil || j.tables.Label != "":
		j.settings.Encoder = current.Encoder
		return j.addTables(ctx, c, schema)
	case shapesSchema(j.tables):
		return wrongCall("--id, --scale, --keep, --ignore and --categorical are for tables, which need --label")
	}
	reader, err := openInput(ctx, j.paths, j.vectors)
	if err != nil {
		return err
	}
	return j.add(ctx, c, reader)
}

// addTables fits a schema if there is none.
func (j addition) addTables(ctx context.Context, c *sotto.Collection, schema *table.Schema) error {
	if j.vectors.IDs != "" || j.vectors.Labels != "" {
		return errLabelsForTable
	}
	rows, err := openTables(ctx, j.paths)
	if err != nil {
		return err
	}
	defer rows.close()
	if schema == nil {
		schema, err = j.fit(ctx, j.tables, &j.settings, rows.tables)
	} else {
		err = agrees(j.tables, schema)
	}
	if err != nil {
		return err
	}
	rows.Encoder = table.Encoder{Schema: schema, NeedLabel: true, NeedID: true}
	defer j.reportOddCells(rows)
	return j.add(ctx, c, rows)
}

func (j addition) add(ctx context.Context, c *sotto.Collection, rows source) error {
	added, err := addRows(ctx, c, j.settings, rows)
	if err == nil {
		j.reportAdded(j.name, j.settings, added)
	}
	return err
}

func addRows(ctx context.Context, c *sotto.Collection, settings sotto.Settings, reader source) (sotto.Added, error) {
	defer showProgress(reader.Progress)()
	added, err := c.AddFrom(ctx, settings, func(yield func(sotto.Record, error) bool) {
		for row, err := range reader.Rows() {
			if !yield(sotto.Record(row), err) {
				return
			}
		}
	})
	if invalid, ok := errors.AsType[*sotto.RecordError](err); ok {
		return added, fmt.Errorf("%v: %w", reader.Position(), invalid.Err)
	}
	if err == nil && added.Count == 0 {
		err = errors.New("the input has no rows")
	}
	return added, err
}

func (a *app) reportAdded(name string, settings sotto.Settings, added sotto.Added) {
	if added.Created {
		a.reportCreated(name, settings)
	}
	numbers := fmt.Sprint(added.FirstNumber)
	if added.Numbered > 1 {
		numbers += fmt.Sprint(" to ", added.FirstNumber+uint64(added.Numbered-1))
	}
	switch records := counted(added.Count, "record"); added.Numbered {
	case 0:
		a.say("Added %s to %s.", records, name)
	case added.Count:
		a.say("Added %s to %s, numbered %s.", records, name, numbers)
	default:
		a.say("Added %s to %s: %d with no id, numbered %s.", records, name, added.Numbered, numbers)
	}
}
