package sotto

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/wire"
)

// A rogue is a site whose server records every call, and lies when told to.
type rogue struct {
	*site

	mu    sync.Mutex
	lies  map[string]rogueLie
	calls []*rogueCall
}

// A rogueLie handles one call. It may change the request, have the real store
// answer it by calling honest, and change the response.
type rogueLie func(call *rogueCall, honest func())

type rogueCall struct {
	method            string
	request, response []byte
	status            int
}

func newRogue(t testing.TB) *rogue {
	r := &rogue{site: newSite(t), lies: map[string]rogueLie{}}
	r.layout = tiny
	r.serve(t, func(store http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handle(store, w, req) })
	})
	return r
}

func (r *rogue) handle(store http.Handler, w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	call := &rogueCall{method: path.Base(req.URL.Path), request: body, status: http.StatusOK}
	w.Header().Set("Content-Type", req.Header.Get("Content-Type"))
	honest := func() {
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(call.request)), int64(len(call.request))
		answer := httptest.NewRecorder()
		store.ServeHTTP(answer, req)
		maps.Copy(w.Header(), answer.Header())
		call.status, call.response = answer.Code, answer.Body.Bytes()
	}
	r.mu.Lock()
	lie := r.lies[call.method]
	r.mu.Unlock()
	if lie != nil {
		lie(call, honest)
	} else {
		honest()
	}
	r.mu.Lock()
	r.calls = append(r.calls, call)
	r.mu.Unlock()
	w.Header().Del("Content-Length")
	w.WriteHeader(call.status)
	_, _ = w.Write(call.response)
}

// lie sets how a method is answered from now on: truthfully, if lie is nil.
func (r *rogue) lie(method string, lie rogueLie) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lies[method] = lie
}

// showHead makes the server present an encoded head in place of the real one.
func (r *rogue) showHead(head []byte) {
	r.lie("Begin", func(call *rogueCall, honest func()) {
		honest()
		res := rogueDecode[wire.BeginResponse](call.response)
		res.Head = head
		call.response = rogueEncode(res)
	})
}

// head is the encoded head that the server presents.
func (r *rogue) head(t testing.TB, name string) []byte {
	lease, head, err := r.open(t).link.Begin(t.Context(), name)
	check(t, err)
	lease.End()
	check(t, lease.Close())
	return head
}

// stranger is the same user on a machine with no cache and no state.
func (r *rogue) stranger(t testing.TB) *site {
	s := *r.site
	s.options.StateDir, s.options.CacheDir = t.TempDir(), t.TempDir()
	return &s
}

// watch returns the calls that an action causes.
func (r *rogue) watch(t testing.TB, db *DB, action func()) rogueTraffic {
	take := func() (calls rogueTraffic) {
		check(t, db.link.Close()) // leases end in the background
		r.mu.Lock()
		defer r.mu.Unlock()
		calls, r.calls = r.calls, nil
		return calls
	}
	take()
	action()
	return take()
}

type rogueTraffic []*rogueCall

func (calls rogueTraffic) only(method string) rogueTraffic {
	return slices.DeleteFunc(slices.Clone(calls), func(call *rogueCall) bool { return call.method != method })
}

// shape lists the kinds and sizes of the requests, and of the objects read.
func (calls rogueTraffic) shape() string {
	return calls.list(func(call *rogueCall) any { return len(call.response) })
}

// footprint is a shape that also says which objects are read, and where.
func (calls rogueTraffic) footprint() string {
	return calls.list(func(call *rogueCall) any { return rogueMessages[wire.GetRequest](call.request)[0] })
}

// list has a line for each call. Neighbours of one method run side by side, so
// their order is left out.
func (calls rogueTraffic) list(detailOfGet func(*rogueCall) any) string {
	var lines []string
	start := 0
	for i, call := range calls {
		line := fmt.Sprintln(call.method, len(call.request))
		if call.method == "Get" {
			line = fmt.Sprintln(call.method, detailOfGet(call))
		}
		if call.method != calls[start].method {
			start = i
		}
		lines = append(lines, line)
		slices.Sort(lines[start:])
	}
	return strings.Join(lines, "")
}

type rogueMessage[T any] interface {
	*T
	proto.Message
}

func rogueDecode[T any, P rogueMessage[T]](encoded []byte) P {
	message := P(new(T))
	if err := proto.Unmarshal(encoded, message); err != nil {
		panic(err)
	}
	return message
}

func rogueEncode(message proto.Message) []byte {
	encoded, err := proto.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}

// rogueMessages decodes a Connect stream. Each frame is a byte of flags, which
// is 0 for a message, a length and the data.
func rogueMessages[T any, P rogueMessage[T]](stream []byte) (messages []P) {
	for len(stream) > 0 && stream[0] == 0 {
		end := 5 + binary.BigEndian.Uint32(stream[1:])
		messages, stream = append(messages, rogueDecode[T, P](stream[5:end])), stream[end:]
	}
	return messages
}

// rogueEndOfStream is the frame that ends a response without an error.
const rogueEndOfStream = "\x02\x00\x00\x00\x02{}"

func rogueStream[P proto.Message](messages ...P) (stream []byte) {
	for _, message := range messages {
		encoded := rogueEncode(message)
		stream = append(binary.BigEndian.AppendUint32(append(stream, 0), uint32(len(encoded))), encoded...)
	}
	return stream
}

// rogueAnswers changes the answers of a scan or fetch. With as few blocks or
// shelves as these tests have, each has a message of its own.
func rogueAnswers(change func(answers []*wire.ScanResponse) []*wire.ScanResponse) rogueLie {
	return func(call *rogueCall, honest func()) {
		honest()
		answers := rogueMessages[wire.ScanResponse](call.response)
		slices.SortFunc(answers, func(a, b *wire.ScanResponse) int { return int(a.First) - int(b.First) })
		call.response = append(rogueStream(change(answers)...), rogueEndOfStream...)
	}
}

// rogueNth lies about one call, counted from 0, and answers the others truthfully.
func rogueNth(n int, lie rogueLie) rogueLie {
	var mu sync.Mutex
	return func(call *rogueCall, honest func()) {
		mu.Lock()
		n--
		now := n == -1
		mu.Unlock()
		if now {
			lie(call, honest)
		} else {
			honest()
		}
	}
}

const rogueDimension = 8

// stock fills the collection c with records in every place that one can be:
//
//	r0 to r99     on shelves: one for the vectors, and two for the documents
//	r100 to r115  loose; r100 has a long document
//	r116, r117    in the tail
//
// The documents of odd records are short, and r3 has none.
func (r *rogue) stock(t testing.TB) (records []Record) {
	records = randomRecords(1, 118, rogueDimension)
	for i := range records {
		records[i].Metadata = map[string]any{"ward": []string{"even", "odd"}[i%2]}
		records[i].Document = strings.Repeat(fmt.Sprintf("%04d", i), []int{1000, 2}[i%2])
	}
	records[3].Document, records[100].Document = "", strings.Repeat("long", 25_000)
	db := r.open(t)
	add := func(looseSlots int, records []Record) {
		db.layout.LooseSlots = looseSlots
		_, err := db.Collection("c").Add(t.Context(), records...)
		check(t, err)
	}
	add(0, records[:100])
	add(tiny.LooseSlots, records[100:116])
	add(tiny.LooseSlots, records[116:])
	r.watch(t, db, func() {})
	return records
}

// rogueCollection makes the collection c, with some records in each of some segments.
func rogueCollection(t testing.TB, s *site, segments int) (*Collection, []Record) {
	c, records := s.open(t).Collection("c"), randomRecords(1, segments*tiny.BulkEntries, rogueDimension)
	for some := range slices.Chunk(records, tiny.BulkEntries) {
		_, err := c.Add(t.Context(), some...)
		check(t, err)
	}
	return c, records
}
