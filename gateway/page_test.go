package gateway_test

import (
	"bytes"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway"
)

const pageCollections = "/sotto/v1/collections"

type pageAnswer struct {
	Records []struct {
		ID, Text string
		JPEG     []byte
		Bytes    int
		Fields   []struct {
			Name   string
			Values []string
		}
	}
	Total     int
	Why       string
	Thumbnail []byte
	Calls     []struct {
		Method   string
		Up, Down struct {
			Bytes   int
			Glimpse string
		}
	}
}

func (a pageAnswer) ids() (ids []string) {
	for _, r := range a.Records {
		ids = append(ids, r.ID)
	}
	return ids
}

func pageOf(t *testing.T, db *sotto.DB) client {
	return client{t, need(gateway.New(db, gateway.Config{Token: token}))(t), pageCollections}
}

// in returns a client under the path of a collection that the page lists.
func (c client) in(name string) client {
	c.t.Helper()
	for _, listed := range decode[struct{ Collections []struct{ ID, Name string } }](c.t, c.call("GET", "")).Collections {
		if listed.Name == name {
			c.path += "/" + listed.ID
			return c
		}
	}
	c.t.Fatalf("%s is not listed", name)
	return c
}

func (c client) page(route string, body object) pageAnswer {
	c.t.Helper()
	return decode[pageAnswer](c.t, c.call("POST /"+route, encode(c.t, body)))
}

func TestPageFilesAreOpenAndConfined(t *testing.T) {
	c := pageOf(t, newSite(t).open(t))
	for path, kind := range map[string]string{"/": "text/html", "/app.js": "text/javascript", "/style.css": "text/css"} {
		w, r := httptest.NewRecorder(), request("GET", path, "")
		r.Header = http.Header{}
		c.ServeHTTP(w, r)
		for name, want := range map[string]string{
			"Content-Type": kind, "Content-Security-Policy": "default-src 'none'", "X-Content-Type-Options": "nosniff",
			"X-Frame-Options": "DENY", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
		} {
			if got := w.Header().Get(name); w.Code != http.StatusOK || !strings.HasPrefix(got, want) {
				t.Errorf("%s: %d, with %s %q", path, w.Code, name, got)
			}
		}
	}
	for _, route := range []string{"GET ", "POST /0/records", "POST /0/search", "POST /0/encoder"} {
		method, path, _ := strings.Cut(route, " ")
		r := request(method, pageCollections+path+"?token="+token, "{}")
		r.Header = http.Header{}
		if status, _ := c.send(r); status != http.StatusUnauthorized {
			t.Errorf("%s without the header: %d", route, status)
		}
	}
	w := httptest.NewRecorder()
	if c.ServeHTTP(w, request("GET", pageCollections, "")); w.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("an answer may be stored: %v", w.Header())
	}
}

func TestPageBrowses(t *testing.T) {
	db := newSite(t).open(t)
	addHostile(t, db.Collection("odd"))
	c := pageOf(t, db).in("odd")

	if got := c.page("records", object{"offset": 4, "limit": 2}); got.Total != 9 || !slices.Equal(got.ids(), []string{"svg", "png"}) {
		t.Errorf("got %q of %d", got.ids(), got.Total)
	}
	for _, r := range c.page("records", nil).Records {
		binary := slices.Contains([]string{"png", "false start", "cut short"}, r.ID)
		if (r.JPEG != nil) != (r.ID == "jpeg") || (r.Bytes > 0) != binary {
			t.Errorf("%.20s is shown as a JPEG of %d bytes, and as %d other bytes", r.ID, len(r.JPEG), r.Bytes)
		}
	}
	got := c.page("records", object{"where": `{"serial": 9007199254740993}`})
	want := `[{"Name":"serial","Values":["9007199254740993"]},{"Name":"tags","Values":["\"a\"","\"b\""]}]`
	if got.Total != 1 || encode(t, got.Records[0].Fields) != want {
		t.Errorf("got %+v", got.Records)
	}
}

func TestPageSearches(t *testing.T) {
	db := newSite(t).open(t)
	addTexts(t, db.Collection("leaflets"), leaflets(t))
	addPictures(t, db.Collection("pictures"))
	addHostile(t, db.Collection("odd"))
	check(t, db.Collection("unused").Create(t.Context(), sotto.Settings{Filterable: []string{"year"}}))
	root := pageOf(t, db)
	texts, pictures, vectors := root.in("leaflets"), root.in("pictures"), root.in("odd")

	for _, test := range []struct {
		client
		body object
		want []string
	}{
		{texts, object{"text": "salt in bread", "limit": 1}, []string{"leaflets/blood-pressure.md#3"}},
		{texts, object{"text": "cough", "limit": 1, "where": `{"clinic": "heart"}`}, []string{"leaflets/blood-pressure.md#2"}},
		{texts, object{"text": "cough", "where": `{"clinic": "none"}`}, nil},
		{pictures, object{"picture": pngOf(t, stripes("blue", 5)), "limit": 1}, []string{"pictures/11.png"}},
		{vectors, object{"vector": "[4.9, 1]", "limit": 2}, []string{"png", "svg"}},
		{vectors, object{"like": "jpeg", "limit": 2}, []string{"jpeg", "cut short"}},
		{vectors, object{"like": "gone"}, nil},
		{root.in("unused"), object{"vector": "1 2"}, nil},
	} {
		if got := test.page("search", test.body).ids(); !slices.Equal(got, test.want) {
			t.Errorf("%.80v: got %q, want %q", test.body, got, test.want)
		}
	}

	const search, bad = "POST /search", http.StatusBadRequest
	texts.refuse(search, `{"text": " "}`, bad, "give one of")
	texts.refuse(search, `{"text": "a", "like": "b"}`, bad, "give one of")
	texts.refuse(search, `{"text": "a", "limit": 101}`, bad, "from 1 to 100")
	texts.refuse(search, `{"text": "a", "where": "{year: 1}"}`, bad, "FilterError")
	texts.refuse(search, `{"text": "a", "where": "{\"a\": 1, \"a\": 2}"}`, bad, "duplicate key")
	texts.refuse(search, `{"picture": "AAAA"}`, bad, "takes text")
	texts.refuse("POST /records", `{"offset": -1}`, bad, "negative")
	pictures.refuse(search, `{"text": "a"}`, bad, "takes pictures")
	pictures.refuse(search, encode(t, object{"picture": []byte("<svg/>")}), bad, "SVG")
	pictures.refuse(search, `{"picture": "`+strings.Repeat("A", 48<<20)+`"}`, http.StatusRequestEntityTooLarge, "32 MiB")
	vectors.refuse(search, `{"text": "a"}`, bad, "no encoder")
	vectors.refuse(search, `{"vector": "1, x"}`, bad, "not a number")
	vectors.refuse(search, `{"vector": "1, 2, 3"}`, bad, "3")
	root.in("unused").refuse("POST /records", `{"where": "{\"a\": 1}"}`, bad, "not filterable")
}

func TestPageShowsWhatTheServerSaw(t *testing.T) {
	s := newSite(t)
	spy := s.spy(t)
	db := s.open(t)
	addTexts(t, db.Collection("leaflets"), leaflets(t))
	c := pageOf(t, db).in("leaflets")
	c.page("search", object{"text": "to warm the caches"})
	spy.take()

	var shapes []string
	for _, text := range []string{"muscle pain", "zzyzx"} {
		got, scans := c.page("search", object{"text": text}), spy.take()
		if unknown := text == "zzyzx"; (got.Why != "") != unknown || (len(got.Records) == 0) != unknown {
			t.Errorf("%s: %d hits, because %q", text, len(got.Records), got.Why)
		}
		if len(scans) != 1 || len(got.Calls) != 3 || got.Calls[0].Method+got.Calls[1].Method+got.Calls[2].Method != "BeginScanEnd" {
			t.Fatalf("%s: the server had %d scans, and the page shows %+v", text, len(scans), got.Calls)
		}
		shown := got.Calls[1]
		for body, flow := range map[*[]byte]struct {
			Bytes   int
			Glimpse string
		}{&scans[0].up: shown.Up, &scans[0].down: shown.Down} {
			glimpse := need(hex.DecodeString(flow.Glimpse))(t)
			if framing := len(*body) - flow.Bytes; framing < 0 || framing > 32 || len(glimpse) != 48 || !bytes.Contains(*body, glimpse) {
				t.Errorf("%s: a body of %d bytes is shown as %+v", text, len(*body), flow)
			}
		}
		shapes = append(shapes, encode(t, []int{len(scans[0].up), len(scans[0].down)}))
	}
	if shapes[0] != shapes[1] {
		t.Errorf("the server can tell a text with no known word: %q", shapes)
	}

	spy.cheating.Store(true)
	c.refuse("POST /search", `{"text": "muscle pain"}`, http.StatusBadGateway, "IntegrityError")
}

func TestPageNeverUsesADroppedCollectionsEncoder(t *testing.T) {
	db := newSite(t).open(t)
	root, all := pageOf(t, db), leaflets(t)
	addTexts(t, db.Collection("c"), all[:7])
	old := root.in("c")
	if got := old.page("search", object{"text": "inhaler"}); got.Why == "" {
		t.Fatalf("the first encoder knows the second's word: %q", got.ids())
	}
	check(t, db.Collection("c").Drop(t.Context()))
	addTexts(t, db.Collection("c"), all[7:])

	old.refuse("POST /search", `{"text": "inhaler"}`, http.StatusNotFound, "not found")
	if got := root.in("c").page("search", object{"text": "inhaler"}).ids(); len(got) == 0 || !strings.Contains(got[0], "asthma") {
		t.Errorf("got %q", got)
	}
}

// The panel says so in words, so it must know.
func TestPageTellsPrivateReadsFromRevealedOnes(t *testing.T) {
	s := newSite(t)
	records := make([]sotto.Record, 2500) // enough for their documents to be shelved
	for i := range records {
		records[i] = sotto.Record{Vector: []float32{float32(i), 1}, Document: strings.Repeat("x", 4000)}
	}
	need(s.open(t).Collection("long").Add(t.Context(), records...))(t)
	for _, reveal := range []bool{false, true} {
		db := need(sotto.Open(s.address, s.key, &sotto.Options{StateDir: s.state, RevealReads: reveal}))(t)
		answer := pageOf(t, db).in("long").call("POST /search", `{"vector": "1, 2", "limit": 1}`)
		if strings.Contains(answer, `"ranged":true`) != reveal || strings.Contains(answer, `"Fetch"`) == reveal {
			t.Errorf("with RevealReads %v: %+v", reveal, decode[pageAnswer](t, answer).Calls)
		}
		check(t, db.Close())
	}
}
