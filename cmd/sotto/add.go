package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME FILE|FOLDER...",
		Short: "Add or replace records",
		Long: `Add documents, pictures, or the rows of files or of standard input as "-", in one
write. The collection is created on first use.

Text, Markdown, HTML and PDF are cut into passages. JPEG, PNG, WebP and GIF are stored
as thumbnails. Adding a folder again takes in what changed, and removes what is gone.
The encoder is minilm for text and dinov2 for pictures, unless --encoder says otherwise.

Rows come from .npy, .npz, .fvecs, .bvecs, Parquet, JSON, JSON Lines, CSV or TSV, gzipped
or not. A row replaces the record with its id, and one without gets the next unused number.
A line of JSON Lines is {"id": "a", "vector": [1, 2], "metadata": {}, "document": ""}, or
a text to encode: {"_id": "a", "title": "", "text": ""}.

With --text the files are tables with a column of text. With --label alone they are
tables of features: the first add fits a schema that turns their columns into vectors,
and the metric is l2 unless --metric says otherwise.`,
		Example: `  sotto add notes ./folder
  sotto add photos ./pictures --int8
  sotto add papers corpus.jsonl --encoder autoencoder
  sotto add tickets tickets.csv --text body --id number
  sotto add faces faces.npy --metric l2 --ids ids.txt --labels names.txt
  sotto add tumours train.csv --label diagnosis --id patient`,
		Args: takesName(2, many),
	}
	j := &addition{app: a, settings: settingsFlags(cmd), tables: tableFlags(cmd), spec: a.encoderFlags(cmd), reduction: a.reduceFlags(cmd)}
	textFlag(cmd, &j.text)
	cmd.Flags().Func("ids", "a `FILE` with each row's id, one a line", setText(&j.vectors.IDs))
	cmd.Flags().Func("labels", "a `FILE` with each row's metadata field \"label\", one a line", setText(&j.vectors.Labels))
	cmd.PreRunE = func(*cobra.Command, []string) error { return cmp.Or(checkSpec(*j.spec), j.reduction.check()) }
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		j.name, j.paths = args[0], args[1:]
		if err := j.findFiles(ctx); err != nil {
			return err
		}
		return a.withCollection(ctx, j.name, mayCreate, func(c *sotto.Collection) error {
			j.collection = c
			return j.run(ctx)
		})
	})
	return cmd
}

// An addition is one call of add.
type addition struct {
	*app
	name      string
	paths     []string
	settings  *sotto.Settings
	spec      *encode.Spec
	reduction *reducing
	tables    *table.Options
	text      string
	vectors   input.Options

	// listing is set if the paths are folders, documents or pictures.
	listing    *corpus.Listing
	collection *sotto.Collection
	// current is zero for a collection that does not exist.
	current sotto.Description
}

// findFiles finds a mistyped name before a first key is made. It leaves pipes unread.
func (j *addition) findFiles(ctx context.Context) error {
	if slices.ContainsFunc(j.paths, corpus.Takes) {
		return j.list(ctx)
	}
	for _, path := range j.paths {
		if info, err := os.Stat(path); path != "-" && (err != nil || info.Mode().IsRegular()) {
			if _, err := input.Open([]string{path}, input.Options{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *addition) run(ctx context.Context) (err error) {
	if j.current, err = j.collection.Describe(ctx); err != nil && !errors.Is(err, sotto.ErrNotFound) {
		return err
	}
	j.settings.Metric = cmp.Or(j.settings.Metric, j.current.Metric)
	schema, err := schemaOf(j.current.Settings)
	switch {
	case err != nil:
		return err
	case schema != nil && (j.listing != nil || j.text != "" || j.choosesEncoder()):
		return errors.New("the collection takes tables through its schema, and has no encoder of text or pictures")
	case j.listing != nil:
		return j.addFiles(ctx)
	case j.text != "":
		return j.addTextColumn(ctx)
	case schema != nil || j.tables.Label != "":
		return j.addTables(ctx, schema)
	case shapesSchema(*j.tables):
		return wrongCall("--id, --scale, --keep, --ignore and --categorical are for tables, which need --label or --text")
	}
	rows, err := openInput(ctx, j.paths, j.vectors)
	if err != nil {
		return err
	}
	return j.addRows(ctx, rows)
}

// addTables fits a schema if there is none.
func (j *addition) addTables(ctx context.Context, schema *table.Schema) error {
	if j.choosesEncoder() || describeEncoder(j.current.Settings) != nil {
		return errors.New("an encoder takes a table's text: name its column with --text")
	}
	rows, err := j.openTables(ctx)
	if err != nil {
		return err
	}
	defer rows.close()
	if j.settings.Encoder = j.current.Encoder; schema == nil {
		schema, err = j.fit(ctx, *j.tables, j.settings, rows.tables)
	} else {
		err = agrees(*j.tables, schema)
	}
	if err != nil {
		return err
	}
	rows.Encoder = table.Encoder{Schema: schema, NeedLabel: true, NeedID: true}
	defer j.reportOddCells(rows)
	return j.addRows(ctx, rowSource{rows})
}

func (j *addition) addTextColumn(ctx context.Context) error {
	if j.tables.Scale != "" || j.tables.Keep != nil {
		return wrongCall("--scale and --keep are for tables of features, not for --text")
	}
	rows, err := j.openTables(ctx)
	if err != nil {
		return err
	}
	defer rows.close()
	rows.text, rows.options = j.text, *j.tables
	return j.addRows(ctx, rowSource{rows})
}

func (j *addition) openTables(ctx context.Context) (*tableSource, error) {
	if j.vectors != (input.Options{}) {
		return nil, errLabelsForTable
	}
	return openTables(ctx, j.paths)
}

// addRows looks at the first row, since a text there calls for an encoder.
func (j *addition) addRows(ctx context.Context, rows source) error {
	next, stop := iter.Pull2(rows.Items(ctx))
	defer stop()
	first, err, more := next()
	if err != nil {
		return err
	} else if !more {
		return errors.New("the input has no rows")
	}
	items := replay([]corpus.Item{first}, next)
	var added sotto.Added
	if first.IsText() || j.choosesEncoder() || describeEncoder(j.current.Settings) != nil {
		var encoder *encode.Encoder
		if encoder, err = j.encoder(ctx, encode.MiniLM); err != nil {
			return err
		}
		added, err = j.writeEncoded(ctx, encoder, items, rows.Progress)
	} else {
		added, err = j.write(ctx, refuseTexts(items), rows.Progress)
	}
	if err == nil {
		j.reportAdded(j.name, *j.settings, added)
	}
	return err
}

func (j *addition) write(ctx context.Context, items corpus.Items, progress func() (int64, int64)) (sotto.Added, error) {
	items, stop, err := j.reduce(ctx, items)
	defer stop()
	if err != nil {
		return sotto.Added{}, err
	}
	defer j.showProgress(encode.Task{Name: "Adding", InBytes: true, Done: progress})()
	var at input.Position
	added, err := j.collection.Write(ctx, *j.settings, func(yield func(sotto.Change, error) bool) {
		for item, err := range items {
			if at = item.At; !yield(item.Change, err) {
				return
			}
		}
	})
	if invalid, ok := errors.AsType[*sotto.RecordError](err); ok {
		return added, fmt.Errorf("%v: %w", at, invalid.Err)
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
