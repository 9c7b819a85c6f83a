package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

func tableFlags(cmd *cobra.Command) *table.Options {
	o, flags := new(table.Options), cmd.Flags()
	flags.Func("label", "read tables, whose `COLUMN` of this name is the label", setText(&o.Label))
	flags.Func("id", "the table's `COLUMN` of ids", setText(&o.ID))
	flags.Func("scale", "the `SCALE` of a table's numbers: standard (the default) or none", func(text string) (err error) {
		o.Scale, err = table.ParseScale(text)
		return err
	})
	flags.StringSliceVar(&o.Keep, "keep", nil, "`COLUMNS` to use although they look like identifiers")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "`COLUMNS` to leave out")
	flags.StringSliceVar(&o.Categorical, "categorical", nil, "`COLUMNS` whose numbers are codes")
	return o
}

func textFlag(cmd *cobra.Command, column *string) {
	cmd.Flags().Func("text", "read tables, whose `COLUMN` of this name is the text to encode", setText(column))
}

// shapesSchema reports whether a table flag other than --label was given.
func shapesSchema(o table.Options) bool {
	return o.ID != "" || o.Scale != "" || len(o.Keep)+len(o.Ignore)+len(o.Categorical) > 0
}

// fit learns the schema of a new collection from its first tables, and puts it in the settings.
func (a *app) fit(ctx context.Context, o table.Options, settings *sotto.Settings, tables []*input.Table) (*table.Schema, error) {
	settings.Metric = cmp.Or(settings.Metric, sotto.L2)
	o.KeepOrigin = settings.Metric != sotto.L2
	schema, err := a.fitSchema(ctx, o, tables)
	if err != nil {
		return nil, err
	}
	settings.Encoder, err = json.Marshal(encoding{schema})
	return schema, err
}

func (a *app) fitSchema(ctx context.Context, o table.Options, tables []*input.Table) (*table.Schema, error) {
	schema, notes, err := table.Fit(ctx, o, tables...)
	for _, note := range notes {
		a.say("%s", note)
	}
	return schema, err
}

// agrees refuses flags that contradict a collection's schema, so that the first
// command can be repeated, and another cannot seem to have worked.
func agrees(o table.Options, schema *table.Schema) error {
	for _, flag := range [][3]string{
		{"label", o.Label, schema.Label}, {"id", o.ID, schema.ID}, {"scale", string(o.Scale), string(schema.Scale)},
	} {
		if name, given, fixed := flag[0], flag[1], flag[2]; given != "" && input.Fold(given) != input.Fold(fixed) {
			return fmt.Errorf("the collection's schema is fixed, and its --%s is %q", name, fixed)
		}
	}
	features := map[string]*table.Column{}
	for i, column := range schema.Columns {
		features[input.Fold(column.Name)] = &schema.Columns[i]
	}
	for _, rule := range []struct {
		flag    string
		columns []string
		holds   func(*table.Column) bool
	}{
		{"keep", o.Keep, func(c *table.Column) bool { return c != nil }},
		{"ignore", o.Ignore, func(c *table.Column) bool { return c == nil }},
		{"categorical", o.Categorical, func(c *table.Column) bool { return c != nil && c.Numeric == nil }},
	} {
		for _, name := range rule.columns {
			if !rule.holds(features[input.Fold(name)]) {
				return fmt.Errorf("the collection's schema is fixed, and was not made with --%s %q", rule.flag, name)
			}
		}
	}
	return nil
}
