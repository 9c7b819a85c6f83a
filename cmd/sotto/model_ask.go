package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/internal/table"
)

func (a *app) modelPredictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "predict MODEL TABLE",
		Short:   "Classify a table's rows in the clear, as the model's owner",
		Long:    "Classify a table's rows in the clear. A client that asks gets exactly the same classes.",
		Example: "  sotto model predict model.json rows.csv --json",
		Args:    takes(2, 2),
	}
	asJSON, data := jsonFlag(cmd), a.exampleFlags(cmd, false)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		m, err := readModel(args[0], classify.Parse)
		if err != nil {
			return err
		}
		return data.classifyTable(ctx, args[1], *asJSON, classifier{
			form: m.Form(), admit: func(int) error { return nil },
			classify: func(_ context.Context, rows ...classify.Row) ([]string, error) { return m.Predict(rows...) },
		})
	})
	return cmd
}

func (a *app) modelAskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ask URL TABLE",
		Short: "Get the class of each row from a served model, showing it none",
		Long: `Get the class of each row of a table. The model's owner learns only how many rows
there are. SOTTO_TOKEN is the owner's access token, and SOTTO_HOST_TOKEN the host's.`,
		Example: "  sotto model ask http://127.0.0.1:7500 rows.csv --json",
		Args:    takes(2, 2),
	}
	var o classify.Options
	cmd.Flags().Func("host", "the `URL` of the host that keeps a split model", setText(&o.Host))
	keyBitsFlag(cmd, &o.KeyBits)
	asJSON, data := jsonFlag(cmd), a.exampleFlags(cmd, false)
	cmd.RunE = a.do(func(ctx context.Context, args []string) (err error) {
		o.Token, o.HostToken = accessToken(), strings.TrimSpace(os.Getenv("SOTTO_HOST_TOKEN"))
		o.AllowPlainHTTP = a.allowPlainHTTP
		switch {
		case !isURL(args[0]):
			return wrongCall("%q is not a URL: `sotto model predict` takes a model's file", args[0])
		case o.Token == "":
			return errNoToken
		case o.Host != "" && o.HostToken == "":
			return errors.New("the host needs an access token of its own: set SOTTO_HOST_TOKEN")
		}
		if o.RootCAs, err = a.authorities(); err != nil {
			return err
		}
		defer collectRarely()()
		client, err := classify.Dial(ctx, args[0], o)
		if err != nil {
			return hintAtModel(err)
		}
		defer client.Close()
		return data.classifyTable(ctx, args[1], *asJSON, classifier{client.Form(), client.Classify, func(rows int) error {
			if rows > client.Left() {
				return fmt.Errorf("the table has %s, and the token's quota has room for %d now", counted(rows, "row"), client.Left())
			}
			return nil
		}})
	})
	return cmd
}

func hintAtModel(err error) error {
	_, fromHost := errors.AsType[*classify.HostError](err)
	switch {
	case errors.Is(err, classify.ErrNeedsHost):
		return hinted{err, "give it with --host"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return hinted{err, "is `sotto model serve` running there?"}
	case fromHost && connect.CodeOf(err) == connect.CodeUnauthenticated:
		return hinted{err, "check SOTTO_HOST_TOKEN"}
	}
	return err
}

// A classifier is a model, here or elsewhere.
type classifier struct {
	form     classify.Form
	classify func(context.Context, ...classify.Row) ([]string, error)
	// admit may refuse a table for its number of rows.
	admit func(rows int) error
}

// classifyTable checks the whole table first, so that a bad row costs no quota and does
// not follow half of the results.
func (e *examples) classifyTable(ctx context.Context, path string, asJSON bool, c classifier) error {
	tables, err := e.open(ctx, []string{path})
	if err != nil {
		return err
	}
	defer tables.close()
	tables.Schema = &table.Schema{ID: c.form.ID}
	for _, column := range c.form.Columns {
		read := table.Column{Name: column.Name, Categories: column.Categories}
		if len(read.Categories) == 0 {
			read.Numeric = new(table.Numeric)
		}
		tables.Schema.Columns = append(tables.Schema.Columns, read)
	}
	t, total := tables.tables[0], 0
	for row, err := range tables.Values(t) {
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if err := c.form.Check(row.Cells); err != nil {
			return fmt.Errorf("%v, %w", t.Position(), err)
		}
		total++
	}
	if total == 0 {
		return fmt.Errorf("%s: the table has no rows", t.Name())
	}
	if err := c.admit(total); err != nil {
		return err
	}
	e.reportOddCells(tables)

	out := predictionPrinter{console: e.console, asJSON: asJSON}
	var ids []string
	var rows []classify.Row
	flush := func() error {
		classes, err := c.classify(ctx, rows...)
		for i := 0; i < len(classes) && err == nil; i++ {
			err = out.print(cmp.Or(ids[i], strconv.Itoa(out.row)), classes[i], classes[i])
		}
		ids, rows = ids[:0], rows[:0]
		return cmp.Or(err, e.out.Flush(), context.Cause(ctx))
	}
	for row, err := range tables.Values(t) {
		if ids, rows = append(ids, row.ID), append(rows, row.Cells); err == nil && len(rows) == 2048 {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}
