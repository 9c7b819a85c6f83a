package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

// examples are the flags for what a classifier reads. Vectors and pictures become a table,
// whose columns are named for their encoder, so that a model refuses those of another.
type examples struct {
	*app
	labels, encoder string
}

func (a *app) exampleFlags(cmd *cobra.Command, labelled bool) *examples {
	e := &examples{app: a}
	if labelled {
		cmd.Flags().Func("labels", "read vectors, whose labels are the lines of this `FILE`", setText(&e.labels))
	}
	cmd.Flags().Func("encoder", "the `ENCODER` of a folder of pictures: dinov2 (the default), histogram or another model", setText(&e.encoder))
	a.modelFolderFlag(cmd)
	return e
}

func arePictures(path string) bool { return corpus.Takes(path) && !input.Takes(path) }

func (e *examples) areTables(paths []string) bool {
	return e.labels == "" && !slices.ContainsFunc(paths, arePictures) && !slices.ContainsFunc(paths, input.OnlyVectors)
}

func (e *examples) open(ctx context.Context, paths []string) (*tableSource, error) {
	var from source
	var err error
	prefix := "x"
	switch pictures := slices.ContainsFunc(paths, arePictures); {
	case pictures && e.labels != "", !pictures && e.encoder != "":
		return nil, wrongCall("--labels goes with vectors, and --encoder with pictures, whose labels are their folders")
	case e.areTables(paths):
		return openTables(ctx, paths)
	case pictures:
		prefix = filepath.Base(cmp.Or(e.encoder, encode.DINOv2)) + ":"
		from, err = e.pictures(ctx, paths)
	default:
		from, err = openInput(ctx, paths, input.Options{Labels: e.labels})
	}
	if err != nil {
		return nil, err
	}
	stop := e.showProgress(encode.Task{Name: "Reading", Done: from.Progress})
	text, err := asCSV(from.Items(ctx), prefix)
	if stop(); err != nil {
		return nil, err
	}
	t, err := input.MadeTable(paths[0], text)
	return &tableSource{tables: []*input.Table{t}}, err
}

func (e *examples) pictures(ctx context.Context, paths []string) (source, error) {
	listing, err := corpus.Find(ctx, paths)
	if err != nil {
		return nil, err
	}
	if len(listing.Pictures) == 0 {
		return nil, errors.Join(append(listing.Unreadable, errors.New("found no JPEG, PNG, WebP or GIF file"))...)
	}
	encoder, err := encode.New(ctx, encode.Spec{Name: cmp.Or(e.encoder, encode.DINOv2)}, e.encodeOptions())
	if err != nil {
		return nil, err
	}
	if !encoder.Describe().Pictures {
		return nil, fmt.Errorf("encoder %s takes texts, and these are pictures", e.encoder)
	}
	e.reportOthers(listing.Others)
	files := corpus.NewSync(listing, encoder, nil, cacheFolder())
	files.Warn = e.reportLeftOut
	return files, nil
}

// The columns that vectors have before their numbers.
const idColumn, labelColumn = "id", sotto.LabelField

func asCSV(items corpus.Items, prefix string) (*bytes.Buffer, error) {
	var text bytes.Buffer
	out, rows := csv.NewWriter(&text), 0 // A buffer never fails.
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if len(item.Vector) == 0 {
			return nil, fmt.Errorf("%v: the row has no vector", item.At)
		}
		if rows == 0 {
			header := []string{idColumn, labelColumn}
			for i := range item.Vector {
				header = append(header, prefix+strconv.Itoa(i))
			}
			_ = out.Write(header)
		}
		cells := []string{cmp.Or(item.ID, strconv.Itoa(rows)), ""}
		if label := item.Metadata[labelColumn]; label != nil {
			cells[1] = fmt.Sprint(label)
		}
		for _, x := range item.Vector {
			cells = append(cells, strconv.FormatFloat(float64(x), 'e', -1, 32))
		}
		_ = out.Write(cells)
		rows++
	}
	if out.Flush(); rows == 0 {
		return nil, errors.New("there are no rows")
	}
	return &text, nil
}

// fit reads training rows, and fits a schema to them.
func (e *examples) fit(ctx context.Context, paths []string, columns table.Options) (*table.Schema, []table.Values, error) {
	if e.areTables(paths) == (columns.Label == "") {
		return nil, nil, wrongCall("give a table's column of classes with --label, or vectors' classes with --labels; a picture's is its folder")
	}
	tables, err := e.open(ctx, paths)
	if err != nil {
		return nil, nil, err
	}
	defer tables.close()
	if !e.areTables(paths) {
		columns.Label, columns.ID, columns.Keep = labelColumn, idColumn, tables.tables[0].Columns()[2:]
	}
	schema, err := e.fitSchema(ctx, columns, tables.tables)
	if err != nil {
		return nil, nil, err
	}
	rows, err := tables.labelled(ctx, schema)
	return schema, rows, err
}

// labelled reads all rows through a schema.
func (s *tableSource) labelled(ctx context.Context, schema *table.Schema) (rows []table.Values, _ error) {
	s.Schema, s.NeedLabel = schema, true
	for _, t := range s.tables {
		for row, err := range s.Values(t) {
			if err = cmp.Or(context.Cause(ctx), err); err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: the table has no rows", s.tables[0].Name())
	}
	return rows, nil
}
