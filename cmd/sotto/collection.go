package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
)

func (a *app) createCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create an empty collection",
		Long: `Create an empty collection. Its settings are fixed, and its dimension will be that
of its first record. The server sees its name.`,
		Example: `  sotto create faces --metric l2 --filterable site,year
  sotto create notes --encoder e5 --int8`,
		Args: takesName(1, 1),
	}
	settings, spec, reduction := settingsFlags(cmd), a.encoderFlags(cmd), a.reduceFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *spec != (encode.Spec{}) && spec.Name == "" {
			return wrongCall("an encoder's options need --encoder")
		} else if reduction.Dimension > 0 && (reduction.from == "" || spec.Name != "") {
			return wrongCall("a reduction is learned from vectors: give --reduce-from, or give --reduce to the first add")
		}
		return cmp.Or(checkSpec(*spec), reduction.check())
	}
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		return a.withCollection(ctx, args[0], mayCreate, func(c *sotto.Collection) (err error) {
			if reduction.Dimension > 0 {
				if settings.Reduction, err = reduction.learn(ctx, settings.Metric, nil); err != nil {
					return err
				}
			}
			if spec.Name != "" {
				encoder, err := encode.New(ctx, *spec, a.encodeOptions())
				if err != nil {
					return err
				}
				settings.Encoder = encoder.Sealed()
			}
			if err := c.Create(ctx, *settings); err != nil {
				return err
			}
			a.reportCreated(args[0], *settings)
			return nil
		})
	})
	return cmd
}

func (a *app) reportCreated(name string, settings sotto.Settings) {
	kind := string(cmp.Or(settings.Metric, sotto.Cosine))
	if encoder := describeEncoder(settings); encoder != nil {
		kind += ", " + encoder.Name
	}
	a.say("Created collection %s (%s) in %s.", name, kind, a.store())
}

func (a *app) dropCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "drop NAME",
		Short:   "Delete a collection and all its data",
		Example: "  sotto drop notes",
		Args:    takesName(1, 1),
		RunE:    a.applying((*sotto.Collection).Drop, "Dropped %s."),
	}
}

// applying makes the body of a command that calls one method, and says so.
func (a *app) applying(method func(*sotto.Collection, context.Context) error, doneFormat string) runFunc {
	return a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		if err := method(c, ctx); err != nil {
			return err
		}
		a.say(doneFormat, args[0])
		return nil
	})
}

type infoJSON struct {
	Name           string       `json:"name"`
	Metric         sotto.Metric `json:"metric"`
	Dimension      int          `json:"dimension"`
	Filterable     []string     `json:"filterable"`
	Count          int          `json:"count"`
	Indexed        int          `json:"indexed"`
	IndexBytes     int64        `json:"index_bytes"`
	Segments       int          `json:"segments"`
	Version        uint64       `json:"version"`
	Epoch          uint64       `json:"epoch"`
	Format         int          `json:"format"`
	Owner          string       `json:"owner"`
	Recipients     []string     `json:"recipients"`
	IndexDimension int          `json:"index_dimension"`
	Reduction      string       `json:"reduction,omitempty"`
	*encode.Description
}

func (a *app) infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info NAME",
		Short:   "Show a collection's settings, size and recipients",
		Example: "  sotto info notes --json",
		Args:    takesName(1, 1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		i, err := c.Info(ctx)
		if err != nil {
			return err
		}
		if *asJSON {
			indexed, method := i.Dimension, ""
			if i.Reduction != nil {
				indexed, method = i.Reduction.To(), i.Reduction.Method()
			}
			return a.printJSON(infoJSON{args[0], i.Metric, i.Dimension, i.Filterable, i.Count, i.Indexed, i.IndexBytes,
				i.Segments, i.Version, i.Epoch, i.Format, i.Owner, i.Recipients, indexed, method, describeEncoder(i.Settings)})
		}
		return a.printTable(infoRows(args[0], i))
	})
	return cmd
}

func infoRows(name string, i sotto.Info) (rows [][]string) {
	add := func(title string, value any) { rows = append(rows, []string{title, fmt.Sprint(value)}) }
	add("name", name)
	add("metric", i.Metric)
	add("dimension", i.Dimension)
	if i.Reduction != nil {
		add("reduced to", reductionText(i.Reduction))
	}
	add("filterable", filterableText(i.Settings))
	if encoder := describeEncoder(i.Settings); encoder != nil {
		add("encoder", encoder)
	}
	add("records", i.Count)
	add("indexed", i.Indexed)
	add("index size", byteSize(i.IndexBytes))
	add("segments", i.Segments)
	add("version", i.Version)
	add("key epoch", i.Epoch)
	add("format", i.Format)
	add("owner", i.Owner)
	for _, recipient := range i.Recipients {
		add("recipient", recipient)
	}
	return rows
}
