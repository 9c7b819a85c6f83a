package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
)

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME FILE...",
		Short: "Add or replace records",
		Long: `Add the rows of .npy, .fvecs or .jsonl files, or of standard input as "-": all of
them, or none. The collection is created on first use. A row replaces the record
with its id, and a row without an id gets the next unused number.

A line of JSON Lines is {"id": "a", "vector": [1, 2], "metadata": {}, "document": ""}.`,
		Example: `  sotto add notes notes.jsonl
  sotto add faces faces.npy --metric l2 --ids ids.txt --labels names.txt`,
		Args: takesName(2, many),
	}
	settings := settingsFlags(cmd)
	var options input.Options
	cmd.Flags().Func("ids", "a `FILE` with each row's id, one a line", setText(&options.IDs))
	cmd.Flags().Func("labels", "a `FILE` with each row's metadata field \"label\", one a line", setText(&options.Labels))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		reader, err := openInput(ctx, args[1:], options)
		if err != nil {
			return err
		}
		return a.withCollection(ctx, args[0], mayCreate, func(c *sotto.Collection) error {
			added, err := addRows(ctx, c, *settings, reader)
			if err == nil {
				a.reportAdded(args[0], *settings, added)
			}
			return err
		})
	})
	return cmd
}

func addRows(ctx context.Context, c *sotto.Collection, settings sotto.Settings, reader *input.Reader) (sotto.Added, error) {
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

// openInput opens files of rows, with a standard input that a signal interrupts.
func openInput(ctx context.Context, paths []string, options input.Options) (*input.Reader, error) {
	options.Stdin = &interruptible{ctx: ctx, source: os.Stdin}
	return input.Open(paths, options)
}

// An interruptible reader gives up a blocked read when its context ends.
type interruptible struct {
	ctx    context.Context
	source io.Reader
	relay  *io.PipeReader // made by the first read, so that an unused source is left alone
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.relay == nil {
		var w *io.PipeWriter
		r.relay, w = io.Pipe()
		context.AfterFunc(r.ctx, func() { w.CloseWithError(context.Cause(r.ctx)) })
		go func() {
			_, err := io.Copy(w, r.source)
			w.CloseWithError(err)
		}()
	}
	return r.relay.Read(p)
}
