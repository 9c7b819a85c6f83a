package sotto

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/wire"
)

func TestForgedScanIsCaught(t *testing.T) {
	type answers = []*wire.ScanResponse
	r := newRogue(t)
	c, records := rogueCollection(t, r.site, 3)
	search := func() ([][]Hit, error) {
		return c.SearchBatch(t.Context(), Query{Vector: records[0].Vector, K: 3}, Query{Vector: records[40].Vector, K: 3})
	}
	r.lie("Scan", rogueAnswers(func(a answers) answers { slices.Reverse(a); return a }))
	earlier := r.watch(t, c.db, func() {
		hits, err := search()
		if check(t, err); hits[0][0].ID != "r0" || hits[1][0].ID != "r40" {
			t.Fatalf("true answers in another order gave %v", hits)
		}
	}).only("Scan")[0]

	edit := func(change func(answers)) rogueLie {
		return rogueAnswers(func(a answers) answers { change(a); return a })
	}
	for name, lie := range map[string]rogueLie{
		"first word changed":       edit(func(a answers) { a[0].Answers[1] ^= 1 }),
		"second limb changed":      edit(func(a answers) { a[1].Answers[scan.AnswerBytes-3] ^= 1 }),
		"second query changed":     edit(func(a answers) { a[2].Answers[scan.AnswerBytes+1] ^= 1 }),
		"spare bit set":            edit(func(a answers) { a[0].Answers[scan.AnswerBytes-4] ^= 1 }),
		"zeros":                    edit(func(a answers) { clear(a[1].Answers) }),
		"answer cut short":         edit(func(a answers) { a[1].Answers = a[1].Answers[:scan.AnswerBytes] }),
		"blocks swapped":           edit(func(a answers) { a[0].First, a[1].First = 1, 0 }),
		"block in another's place": edit(func(a answers) { a[1].Answers = a[0].Answers }),
		"block out of range":       edit(func(a answers) { a[2].First = 1<<32 - 1 }),
		"queries swapped": edit(func(a answers) {
			for _, block := range a {
				block.Answers = slices.Concat(block.Answers[scan.AnswerBytes:], block.Answers[:scan.AnswerBytes])
			}
		}),
		"block dropped":         rogueAnswers(func(a answers) answers { return a[:2] }),
		"block repeated":        rogueAnswers(func(a answers) answers { return append(a, a[0]) }),
		"nothing":               rogueAnswers(func(answers) answers { return nil }),
		"same search, replayed": func(call *rogueCall, _ func()) { call.response = earlier.response },
	} {
		t.Run(name, func(t *testing.T) {
			r.lie("Scan", lie)
			calls := r.watch(t, c.db, func() {
				if hits, err := search(); hits != nil || !errors.Is(err, ErrIntegrity) || err.Error() != segment.ErrAnswer.Error() {
					t.Errorf("got %v and the error %v", hits, err)
				}
			})
			if len(calls.only("Scan")) != 1 || len(calls) != 3 {
				t.Errorf("want one scan between Begin and End, got\n%s", calls.shape())
			}
		})
	}
}

// If the outcome depended on the record, a server could find it by spoiling one shelf at a time.
func TestSpoiledReadFailsAlikeForEveryRecord(t *testing.T) {
	r := newRogue(t)
	r.stock(t)
	c := r.open(t).Collection("c")
	_, err := c.Get(t.Context(), "r0") // fills the cache
	check(t, err)

	const vectors, documents = 0, 1 // the order of a read's fetches
	spoils := []struct{ fetch, shelf, query int }{
		{vectors, 0, 0}, {documents, 1, 1},
		{vectors, 0, 1}, {documents, 0, 0}, {documents, 0, 1}, {documents, 1, 0},
	}
	if testing.Short() {
		spoils = spoils[:2]
	}
	for _, spoil := range spoils {
		t.Run(fmt.Sprintf("%+v", spoil), func(t *testing.T) {
			var first string
			for _, id := range []string{"r0", "r1", "r3", "r100", "r117", "missing"} {
				r.lie("Fetch", rogueNth(spoil.fetch, rogueAnswers(func(a []*wire.ScanResponse) []*wire.ScanResponse {
					a[spoil.shelf].Answers[spoil.query*scan.SlotAnswerBytes+1] ^= 1
					return a
				})))
				calls := r.watch(t, c.db, func() {
					if got, err := c.Get(t.Context(), id, "missing too"); got != nil || err == nil || err.Error() != segment.ErrAnswer.Error() {
						t.Errorf("%s: got %d records and the error %v", id, len(got), err)
					}
				})
				if n := len(calls.only("Fetch")); n != spoil.fetch+1 {
					t.Errorf("%s: %d fetches, so the read went on or was retried", id, n)
				}
				if first == "" {
					first = calls.footprint()
				} else if calls.footprint() != first {
					t.Errorf("%s sent\n%sand r0 sent\n%s", id, calls.footprint(), first)
				}
			}
		})
	}

	t.Run("loose object", func(t *testing.T) {
		read := func(id string) (calls rogueTraffic, err error) {
			db := r.stranger(t).open(t)
			calls = r.watch(t, db, func() { _, err = db.Collection("c").Get(t.Context(), id) })
			return calls, err
		}
		r.lie("Fetch", nil)
		calls, err := read("r100")
		check(t, err)
		long := slices.MaxFunc(calls.only("Get"), func(a, b *rogueCall) int { return len(a.response) - len(b.response) })
		r.lie("Get", func(call *rogueCall, honest func()) {
			if honest(); slices.Equal(call.request, long.request) {
				call.response[100] ^= 1
			}
		})
		there, errThere := read("r100")
		missing, errMissing := read("missing")
		if !errors.Is(errThere, ErrIntegrity) || fmt.Sprint(errThere) != fmt.Sprint(errMissing) || there.footprint() != missing.footprint() {
			t.Errorf("the record in it gave %v after\n%sand a missing one gave %v after\n%s",
				errThere, there.footprint(), errMissing, missing.footprint())
		}
	})
}

func TestSwappedObjectIsCaught(t *testing.T) {
	r := newRogue(t)
	_, records := rogueCollection(t, r.site, 2) // the segments' objects have the same sizes
	search := func(s *site) (calls rogueTraffic, hits []Hit, err error) {
		db := s.open(t)
		calls = r.watch(t, db, func() {
			hits, err = db.Collection("c").Search(t.Context(), Query{Vector: records[0].Vector, K: 1, Vectors: true})
		})
		return calls.only("Get"), hits, err
	}
	objects, _, err := search(r.stranger(t))
	check(t, err)

	for i, asked := range objects {
		twin := slices.IndexFunc(objects, func(o *rogueCall) bool { return o != asked && len(o.response) == len(asked.response) })
		r.lie("Get", func(call *rogueCall, honest func()) {
			if honest(); slices.Equal(call.request, asked.request) {
				call.response = objects[twin].response
			}
		})
		client := r.stranger(t)
		calls, hits, err := search(client)
		if hits != nil || !errors.Is(err, ErrIntegrity) {
			t.Errorf("object %d: got %v and the error %v", i, hits, err)
		}
		if calls = slices.DeleteFunc(calls, func(call *rogueCall) bool { return !slices.Equal(call.request, asked.request) }); len(calls) != 1 {
			t.Errorf("object %d was asked for %d times", i, len(calls))
		}
		r.lie("Get", nil)
		if _, _, err := search(client); err != nil {
			t.Errorf("object %d stayed in the cache: %v", i, err)
		}
	}
}

func TestForgedHeadIsCaught(t *testing.T) {
	r := newRogue(t)
	c, records := rogueCollection(t, r.site, 2)
	older := rogueDecode[wire.Head](r.head(t, "c"))
	check(t, c.Share(t.Context(), newSite(t).key.Recipient()))
	_, err := c.Add(t.Context(), records[0])
	check(t, err)
	_, err = c.db.Collection("other").Add(t.Context(), records[0])
	check(t, err)
	genuine, other := r.head(t, "c"), rogueDecode[wire.Head](r.head(t, "other"))

	for name, forge := range map[string]func(*wire.Head){
		"format":           func(h *wire.Head) { h.Format = 0 },
		"name":             func(h *wire.Head) { h.Name = "other" },
		"dimension":        func(h *wire.Head) { h.Dimension++ },
		"object left out":  func(h *wire.Head) { h.Objects = nil },
		"lists reordered":  func(h *wire.Head) { slices.Reverse(h.Lists) },
		"manifest changed": func(h *wire.Head) { h.Manifest[100] ^= 1 },
		"no manifest":      func(h *wire.Head) { h.Manifest = nil },
		"older manifest":   func(h *wire.Head) { h.Manifest = older.Manifest },
		"older envelope":   func(h *wire.Head) { h.Envelope = older.Envelope },
		"envelope changed": func(h *wire.Head) { h.Envelope[len(h.Envelope)/2] ^= 1 },
		"another collection": func(h *wire.Head) {
			*h = wire.Head{Format: 1, Name: "c", Envelope: other.Envelope, Manifest: other.Manifest}
		},
	} {
		t.Run(name, func(t *testing.T) {
			head := rogueDecode[wire.Head](genuine)
			forge(head)
			r.showHead(rogueEncode(head))
			for _, db := range []*DB{c.db, r.stranger(t).open(t)} {
				calls := r.watch(t, db, func() {
					if _, err := db.Collection("c").Add(t.Context(), records[1]); !errors.Is(err, ErrIntegrity) {
						t.Errorf("got the error %v", err)
					}
				})
				if len(calls) != 2 {
					t.Errorf("want only Begin and End, got\n%s", calls.shape())
				}
			}
		})
	}
}

// Anyone can wrap a key to a public recipient, and would then read all that is written under it.
func TestServersOwnKeyIsRefused(t *testing.T) {
	r := newRogue(t)
	operator := r.stranger(t)
	operator.key = newSite(t).key
	bait, records := rogueCollection(t, operator, 1)
	check(t, bait.Share(t.Context(), r.key.Recipient()))
	check(t, bait.db.link.Close())

	c := r.open(t).Collection("c")
	calls := r.watch(t, c.db, func() {
		if _, err := c.Add(t.Context(), records[0]); !errors.Is(err, ErrWrongKey) {
			t.Errorf("add: %v", err)
		}
		if hits, err := c.Search(t.Context(), Query{Vector: records[0].Vector, K: 1}); hits != nil || !errors.Is(err, ErrWrongKey) {
			t.Errorf("search: %v, %v", hits, err)
		}
		if err := c.Accept(t.Context()); !errors.Is(err, ErrWrongKey) {
			t.Errorf("accept: %v", err)
		}
	})
	if len(calls.only("Begin")) != 3 || len(calls.only("End")) != 3 || len(calls) != 6 {
		t.Errorf("something was sent under the server's key:\n%s", calls.shape())
	}
}

func TestContextEndsAStalledCall(t *testing.T) {
	r := newRogue(t)
	_, records := rogueCollection(t, r.site, 1)
	for _, method := range []string{"Begin", "Get", "Scan", "Put"} {
		t.Run(method, func(t *testing.T) {
			c := r.stranger(t).open(t).Collection("c")
			ctx, cancel := context.WithCancel(t.Context())
			r.lie(method, func(*rogueCall, func()) {
				cancel()
				select {
				case <-t.Context().Done():
				case <-time.After(10 * time.Second):
					t.Error("the call outlived its context")
				}
			})
			defer r.lie(method, nil)
			_, err := c.Search(ctx, Query{Vector: records[0].Vector, K: 1})
			if err == nil {
				_, err = c.Add(ctx, records[0])
			}
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got the error %v", err)
			}
		})
	}
}
