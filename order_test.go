package sotto

import (
	"testing"

	"github.com/sottodb/sotto/internal/format"
)

func TestAFirstEditBesideAMergeKeepsItsPlace(t *testing.T) {
	for _, held := range []step{compacting, mergingAll((*format.Segment).GetTail)} {
		ctx, s, records := t.Context(), newSite(t).with(tiny), randomRecords(1, 20, 3)
		relay, first, second := s.serveByRelay(t), s.collection(t), s.collection(t)
		for _, some := range [][]Record{records[:16], records[16:19], records[19:]} {
			need(first.Add(ctx, some...))(t)
		}
		want := need(first.Select(ctx, Selection{}))(t)
		new(model).during(t, relay, first, held, func() {
			check(t, second.Edit(ctx, ExistingIDs, Edit{ID: "r18", Vector: []float32{1, 2, 3}}))
		})
		wantEqual(t, "records", need(second.Select(ctx, Selection{}))(t), want)
	}
}

func TestARecordIsNotNumberedAsOneThatItsWriteDeletes(t *testing.T) {
	ctx, c := t.Context(), newSite(t).collection(t)
	added := need(c.Write(ctx, Settings{}, func(yield func(Change, error) bool) {
		_ = yield(Change{Record{ID: "0"}, true}, nil) && yield(Change{Vector: []float32{1}}, nil)
	}))(t)
	if count := need(c.Count(ctx, nil))(t); count != 1 {
		t.Errorf("%+v left %d records", added, count)
	}
}
