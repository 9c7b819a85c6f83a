package classify

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/server"
)

func small() maker { return maker{rand.New(rand.NewPCG(6, 6)), 1, 1, 3, 2, 2} }

func TestTheQuotaCountsRows(t *testing.T) {
	m := small()
	url := serve(t, testkit.Must(m.model(model.Linear).Encode()), ServiceOptions{Quota: 10})
	c := dial(t, url, Options{})
	testkit.Must(c.Classify(t.Context(), m.rows(7)...))
	if _, err := c.Classify(t.Context(), m.rows(4)...); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("rows over the quota gave %v", err)
	}
	if left := dial(t, url, Options{}).Left(); left != 3 {
		t.Errorf("%d rows are left, want 3", left)
	}
	testkit.Must(c.Classify(t.Context(), m.rows(3)...))
	if _, err := Dial(t.Context(), url, Options{Token: "another"}); connect.CodeOf(err) != connect.CodeUnauthenticated {
		t.Errorf("a wrong token gave %v", err)
	}
}

func TestTheOwnerRefusesMalformedRequests(t *testing.T) {
	c := dial(t, serve(t, testkit.Must(small().model(model.Linear).Encode()), ServiceOptions{}), Options{})
	start := append([]byte{begin}, c.digest...)
	send := func(message []byte) func(io.ReadWriter) {
		return func(channel io.ReadWriter) { _, _ = channel.Write(message) }
	}
	batchOf := func(rows uint64) func(io.ReadWriter) {
		return func(channel io.ReadWriter) {
			send(start)(channel)
			testkit.Must(mpc.Connect(mpc.Client, channel))
			send(binary.BigEndian.AppendUint64(nil, rows))(channel)
		}
	}
	for want, request := range map[string]func(io.ReadWriter){
		"request 63":         send([]byte("?")),
		"another model":      send(slices.Concat([]byte{begin}, make([]byte, len(c.digest)))),
		"malformed message:": send(slices.Concat(start, bytes.Repeat([]byte{0xff}, 1000))),
		"batch of 0 rows":    batchOf(0),
		"batch of 4294967":   batchOf(1 << 32),
	} {
		err := talk(t.Context(), c.dialer, ownerService, func(channel io.ReadWriter) error {
			request(channel)
			_, err := io.ReadAll(channel)
			return err
		})
		if !strings.Contains(fmt.Sprint(err), want) || connect.CodeOf(err) == connect.CodeInternal {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClientRefusesImpossibleTerms(t *testing.T) {
	for want, spoil := range map[string]func(*terms){
		"unknown scheme":  func(t *terms) { t.Scheme = "rot13" },
		"unknown kind":    func(t *terms) { t.Kind = "oracle" },
		"1 classes":       func(t *terms) { t.Classes = t.Classes[:1] },
		"0 features":      func(t *terms) { t.Columns = nil },
		"1000000 pieces":  func(t *terms) { t.Pieces = 1e6 },
		"pieces of -1 sp": func(t *terms) { t.Splits = -1 },
	} {
		told := testkit.Must(Parse(testkit.Must(small().model(model.Forest).Encode()))).terms
		told.Scheme = Transfer
		spoil(&told)
		url := serveService(t, server.Service{Name: ownerService, Run: (&owner{described: testkit.Must(json.Marshal(told))}).run})
		if _, err := Dial(t.Context(), url, Options{Token: testToken}); !errors.Is(err, mpc.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancellingEndsACallAndSparesTheClient(t *testing.T) {
	m := small()
	f := m.model(model.Tree)
	service, stall := testkit.Must(NewService(testkit.Must(f.Encode()), ServiceOptions{})), make(chan func(), 1)
	run := service.Run
	service.Run = func(ctx context.Context, s *server.Session) error {
		select {
		case cancel := <-stall:
			cancel()
			<-ctx.Done()
			return nil
		default:
			return run(ctx, s)
		}
	}
	c, rows := dial(t, serveService(t, service), Options{}), m.rows(3)
	ctx, cancel := context.WithCancel(t.Context())
	stall <- cancel
	if _, err := c.Classify(ctx, rows...); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expectClasses(t, c, rows, plainClasses(f, rows))
}

func splitModel(f *model.File) (hosted, release []byte) {
	hosted, release, err := testkit.Must(Parse(testkit.Must(f.Encode()))).Split(2048)
	return testkit.Must(hosted, err), release
}

func TestAHostKeepsTheModel(t *testing.T) {
	for _, kind := range kinds[:2] {
		m := small()
		f := m.model(kind)
		hosted, release := splitModel(f)
		owner, rows := serve(t, release, ServiceOptions{}), m.rows(8)
		o := Options{Token: testToken, Host: serve(t, hosted, ServiceOptions{}), HostToken: testToken}
		expectClasses(t, dial(t, owner, o), rows, plainClasses(f, rows))

		if bytes.Contains(hosted, []byte(`"x0"`)) || bytes.Contains(hosted, []byte(`"key"`)) || bytes.Contains(release, []byte(`"table"`)) {
			t.Error("a half has a part of the other")
		}
		if _, err := Dial(t.Context(), owner, Options{Token: testToken}); !errors.Is(err, ErrNeedsHost) {
			t.Errorf("without the host, got %v", err)
		}
		// Swapped ciphertexts are each sound, and would give other classes.
		h := testkit.Must(parseHalf(hosted))
		h.Table = slices.Concat(h.Table[512:], h.Table[:512])
		o.Host = serve(t, testkit.Must(json.Marshal(h)), ServiceOptions{})
		if _, err := Dial(t.Context(), owner, o); !strings.Contains(fmt.Sprint(err), "the host: the model there is not") {
			t.Errorf("with an altered model, got %v", err)
		}
	}
	if _, _, err := testkit.Must(Parse(testkit.Must(small().model(model.Tree).Encode()))).Split(0); err == nil {
		t.Error("a tree was split")
	}
}

// Any file is refused, or gives a class for a row of missing values.
func FuzzFile(f *testing.F) {
	for _, kind := range kinds {
		f.Add(testkit.Must(small().model(kind).Encode()))
	}
	f.Add([]byte(`{"format": "sotto-hosted-model", "version": 1, "table": "AA=="}`))
	f.Add([]byte(`{"format": "sotto-release-key", "version": 1, "form": {"kind": "bayes"}, "key": "AA=="}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, served := NewService(file, ServiceOptions{})
		m, err := Parse(file)
		if err != nil {
			return
		}
		row := make(Row, len(m.Form().Columns))
		if _, err := m.Predict(row); err != nil || served != nil {
			t.Errorf("a sound model gave %v and %v", err, served)
		}
	})
}

// No terms and no answers may make a client panic.
func FuzzClient(f *testing.F) {
	for _, kind := range kinds {
		told := testkit.Must(Parse(testkit.Must(small().model(kind).Encode()))).terms
		told.Scheme = Transfer
		f.Add(testkit.Must(json.Marshal(told)), uint64(1))
	}
	f.Fuzz(func(t *testing.T, described []byte, seed uint64) {
		told, err := parseTerms(described)
		if err != nil || told.Pieces > 4 {
			return
		}
		c := &Client{terms: told}
		if c.build(t.Context(), Options{}) != nil {
			return
		}
		peer := junk{rand.NewChaCha8([32]byte(binary.BigEndian.AppendUint64(make([]byte, 24), seed))), io.Discard}
		classes, err := c.circuit.classify(mpc.NewParty(mpc.Client, peer, peer, nil), []Row{make(Row, len(told.Columns))})
		if err == nil && (classes[0] < 0 || classes[0] >= len(told.Classes)) {
			t.Errorf("got class %d of %d", classes[0], len(told.Classes))
		}
	})
}

// junk is a peer, and a scheme, that answers at random.
type junk struct {
	io.Reader
	io.Writer
}

func (junk) Dot(_ *mpc.Party, s mpc.Shape, _ mpc.Numbers) (mpc.Numbers, error) {
	return mpc.Zeros(s.Bits, s.Count*s.Rows*s.Columns), nil
}
