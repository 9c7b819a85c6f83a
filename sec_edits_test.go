package sotto

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEditsLookAlikeWhicheverIDsExist(t *testing.T) {
	// The documents are on shelves, and as long as those that the edits bring.
	base, ctx, document := newSite(t).with(tiny), t.Context(), strings.Repeat("x", 20)
	base.layout.LooseSlots = 0
	records := randomRecords(1, 40, rogueDimension)
	for i := range records {
		records[i].ID, records[i].Document = fmt.Sprint(100+i), document
	}
	need(base.collection(t).Add(ctx, records...))(t)

	edit := func(scope Scope, e Edit) func(*Collection, []string) error {
		return func(c *Collection, ids []string) error {
			edits := make([]Edit, len(ids))
			for i, id := range ids {
				edits[i], edits[i].ID = e, id
			}
			return c.Edit(ctx, scope, edits...)
		}
	}
	vector, fields := records[0].Vector, map[string]any{"a": 1}
	for name, write := range map[string]func(*Collection, []string) error{
		"insert":                edit(NewIDs, Edit{Vector: vector, Document: &document}),
		"upsert":                edit(AllIDs, Edit{Vector: vector, Metadata: fields, Document: &document}),
		"update metadata":       edit(ExistingIDs, Edit{Metadata: fields}),
		"update a document":     edit(ExistingIDs, Edit{Document: &document}),
		"upsert, keep document": edit(AllIDs, Edit{Vector: vector}),
		"delete": func(c *Collection, ids []string) error {
			_, err := c.DeleteSelected(ctx, Selection{IDs: ids})
			return err
		},
	} {
		for _, size := range scaled([]int{2, tiny.BulkEntries}, []int{2}) {
			if size > 2 && strings.Contains(name, "keep") {
				continue // a segment shows its documents' padded size, and kept ones count
			}
			t.Run(fmt.Sprint(name, " of ", size), func(t *testing.T) {
				expectAlike(t, map[string]int{"all exist": 100, "half exist": 140 - size/2, "none exists": 500}, func(first int) string {
					r := newRogue(t)
					r.key = base.key
					check(t, os.CopyFS(r.folder, os.DirFS(base.folder)))
					c, ids := r.collection(t), make([]string, size)
					for i := range ids {
						ids[i] = fmt.Sprint(first + i)
					}
					return r.watch(t, c.db, func() { check(t, write(c, ids)) }).shape()
				})
			})
		}
	}
}
