package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
)

// list finds the documents and pictures of the paths.
func (j *addition) list(ctx context.Context) (err error) {
	if j.text != "" || j.tables.Label != "" || shapesSchema(*j.tables) || j.vectors != (input.Options{}) {
		return wrongCall("the flags for tables, --ids and --labels do not go with folders, documents or pictures")
	}
	if i := slices.IndexFunc(j.paths, input.Takes); i >= 0 && !corpus.Takes(j.paths[i]) {
		return wrongCall("%s holds rows: add it apart from folders, documents and pictures", j.paths[i])
	}
	if j.listing, err = corpus.Find(ctx, j.paths); err != nil {
		return err
	}
	if l := j.listing; len(l.Documents)+len(l.Pictures) == 0 {
		// This also keeps a disk that is not mounted from emptying its collection.
		j.reportOthers(l.Others)
		return errors.Join(append(l.Unreadable,
			errors.New("found no text, Markdown, HTML, PDF, JPEG, PNG, WebP or GIF file; files of rows must be named one by one"))...)
	}
	return nil
}

func (j *addition) addFiles(ctx context.Context) error {
	l, byDefault := j.listing, encode.MiniLM
	if len(l.Pictures) > len(l.Documents) {
		byDefault = encode.DINOv2
	}
	e, err := j.encoder(ctx, byDefault)
	if err != nil {
		return err
	}
	taken, left, kind, otherKind, unit := l.Documents, l.Pictures, "document", "picture", "passage"
	if e.Describe().Pictures {
		taken, left, kind, otherKind, unit = left, taken, otherKind, kind, "picture"
	}
	if len(taken) == 0 {
		return fmt.Errorf("encoder %s takes %ss, and these are %ss", e.Describe().Name, kind, otherKind)
	}
	var stored []sotto.Record
	if j.current.Metric != "" {
		if stored, err = j.collection.List(ctx, sotto.Page{}); err != nil {
			return err
		}
	}

	files := corpus.NewSync(l, e, stored, cacheFolder())
	files.Warn = j.reportLeftOut
	added, err := j.writeEncoded(ctx, e, files.Items(ctx), files.Progress)
	if err != nil {
		return err
	}
	if j.reportOthers(l.Others); len(left) > 0 {
		j.say("Left out %s, since the collection takes %ss. Add them to another with --encoder.", counted(len(left), otherKind), kind)
	}
	for _, folder := range l.Empty {
		j.say("Left out %s: it holds no document or picture.", folder)
	}
	if added.Created {
		j.reportCreated(j.name, *j.settings)
	}
	return j.reportSync(files, added.Count, unit)
}

func (j *addition) reportSync(files *corpus.Sync, added int, unit string) error {
	summary := fmt.Sprintf("Added %s to %s", counted(added, unit), j.name)
	if unit == "passage" && added > 0 {
		summary += " from " + counted(files.Read, "file")
	}
	for _, part := range []struct {
		files int
		what  string
	}{{files.Unchanged, "unchanged"}, {files.Lost, "gone, and removed"}, {files.Unreadable, "unreadable"}} {
		if part.files > 0 {
			summary += fmt.Sprintf("; %s %s", counted(part.files, "file"), part.what)
		}
	}
	if added+files.Unchanged == 0 && (files.Read == 0 || j.current.Metric == "") {
		return errors.New(strings.Replace(summary, "Added 0", "added no", 1))
	}
	j.say("%s.", summary)
	return nil
}

func (c *console) reportLeftOut(file error) { c.say("Left out %v.", file) }

func (c *console) reportOthers(paths []string) {
	const named = 10
	if len(paths) > named {
		c.say("Left out %d files of other kinds, such as %s.", len(paths), strings.Join(paths[:named], ", "))
		return
	}
	for _, path := range paths {
		c.say("Left out %s: it is not of a kind that Sotto reads in folders.", path)
	}
}
