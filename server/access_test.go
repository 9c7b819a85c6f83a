package server

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

// everyCall has each RPC that takes a collection, in an order in which all can succeed.
var everyCall = []struct {
	name  string
	needs Role
	make  func(txn) error
}{
	{"Begin", RoleRead, func(x txn) error {
		y, err := x.begin()
		if err != nil {
			return err
		}
		return y.end(false)
	}},
	{"Renew", RoleRead, func(x txn) error { return errOf(x.renew()) }},
	{"Get", RoleRead, func(x txn) error { return errOf(x.get(nameOf(block(1)))) }},
	{"Fetch", RoleRead, func(x txn) error { return errOf(x.fetch(x.fetchRequest())) }},
	{"Scan", RoleRead, func(x txn) error { return errOf(x.scan(x.scanRequest(nameOf(block(1))))) }},
	{"Verify", RoleRead, func(x txn) error { return errOf(x.verify(nameOf(one))) }},
	{"Put", RoleWrite, func(x txn) error { return x.put(one) }},
	{"Commit", RoleWrite, func(x txn) error { return x.commit(&wire.Head{}) }},
	{"Envelope", RoleEnrol, func(x txn) error { return errOf(x.Envelope(x.ctx, &wire.EnvelopeRequest{Collection: x.collection})) }},
	{"Deliver", RoleEnrol, func(x txn) error { return x.deliver(one) }},
	{"Collect", RoleWrite, func(x txn) error { return errOf(x.collect("")) }},
	{"Discard", RoleWrite, func(x txn) error { return errOf(x.Discard(x.ctx, &wire.DiscardRequest{Collection: x.collection})) }},
	{"End", RoleRead, func(x txn) error { return x.end(false) }},
	{"Drop", RoleAdmin, func(x txn) error { return x.drop() }},
}

func createToken(t testing.TB, s *Store, label string, role Role, collections ...string) string {
	t.Helper()
	secret, err := s.CreateToken(t.Context(), label, role, collections...)
	check(t, err)
	return secret
}

func TestEveryRoleAgainstEveryCall(t *testing.T) {
	if methods := wire.File_internal_wire_wire_proto.Services().Get(0).Methods().Len(); methods != len(everyCall)+2 {
		t.Fatal("everyCall must have every method but List and Waiting")
	}
	s := newStore(t)
	address, _ := serve(t, s, Config{})
	owner := local(t, s)
	check(t, owner.on("other").write(one))
	read, write, all := []Role{RoleRead}, []Role{RoleEnrol, RoleRead, RoleWrite}, []Role{RoleEnrol, RoleRead, RoleWrite, RoleAdmin}
	const denied, unknown = connect.CodePermissionDenied, connect.CodeUnauthenticated
	for i, test := range []struct {
		secret  string
		may     []Role
		refusal connect.Code
		sees    string
	}{
		{"", nil, unknown, ""},
		{adminSecret + "x", nil, unknown, ""},
		{adminSecret, all, 0, "c other"},
		{createToken(t, s, "e", RoleEnrol), []Role{RoleEnrol}, denied, ""},
		{createToken(t, s, "r", RoleRead), read, denied, "c other"},
		{createToken(t, s, "w", RoleWrite), write, denied, "c other"},
		{createToken(t, s, "a", RoleAdmin), all, 0, "c other"},
		{createToken(t, s, "rc", RoleRead, "c"), read, denied, "c"},
		{createToken(t, s, "wc", RoleWrite, "c", "d"), write, denied, "c"},
		{createToken(t, s, "ac", RoleAdmin, "c"), all, 0, "c"},
		{createToken(t, s, "elsewhere", RoleAdmin, "other", "C"), nil, denied, "other"},
	} {
		check(t, owner.write(block(1)))
		granted := owner.mustBegin(t)
		x := granted
		x.client = dial(t, address, test.secret)
		if names, err := x.list(); strings.Join(names, " ") != test.sees || (err != nil) != (test.refusal == unknown) {
			t.Errorf("token %d: List = %q, %v", i, names, err)
		}
		for _, call := range everyCall {
			err := call.make(x)
			if may := slices.Contains(test.may, call.needs); may && err != nil || !may && connect.CodeOf(err) != test.refusal {
				t.Errorf("token %d: %s = %v", i, call.name, err)
			}
		}
		check(t, granted.end(false))
	}
}

func TestOnlyAdminsChangeAnEnvelope(t *testing.T) {
	s := newStore(t)
	address, _ := serve(t, s, Config{})
	commit := func(secret string, envelope []byte) error {
		x := dial(t, address, secret).mustBegin(t)
		return errors.Join(x.commit(&wire.Head{Envelope: envelope}), x.end(false))
	}
	writer := createToken(t, s, "writer", RoleWrite)
	check(t, commit(writer, one))
	check(t, commit(writer, one))
	wantCode(t, commit(writer, two), connect.CodePermissionDenied, "admin role")
	check(t, commit(createToken(t, s, "keeper", RoleAdmin, "c"), two))
}

func TestTokensChangeUnderARunningServer(t *testing.T) {
	s := newStore(t)
	var log bytes.Buffer
	address, stop := serve(t, s, Config{Logger: slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	command := openStore(t, s.file())
	secret, other := createToken(t, command, "laptop", RoleRead), createToken(t, command, "ci", RoleWrite, "b", "a", "b")
	c := dial(t, address, secret)
	check(t, errOf(c.list()))
	check(t, command.RevokeToken(t.Context(), "laptop"))
	wantCode(t, errOf(c.list()), connect.CodeUnauthenticated, "revoked")

	tokens, err := command.Tokens(t.Context())
	if err != nil || len(tokens) != 1 || tokens[0].Label != "ci" || !slices.Equal(tokens[0].Collections, []string{"a", "b"}) {
		t.Errorf("Tokens = %v, %v", tokens, err)
	}
	table, err := os.ReadFile(s.file("tokens"))
	check(t, err)
	flipByte(t, s.file("tokens"))
	wantCode(t, errOf(dial(t, address, other).list()), connect.CodeInternal, "cannot read its tokens")
	check(t, errOf(dial(t, address, adminSecret).list()))

	check(t, stop())
	for _, secret := range []string{secret, other, adminSecret} {
		if strings.Contains(log.String()+string(table), secret) {
			t.Errorf("the log or the token table holds %s", secret)
		}
	}
	if !strings.Contains(log.String(), `"method":"List","code":"ok","caller":"laptop"`) {
		t.Errorf("the log lacks the call:\n%s", &log)
	}
}

func TestBadTokenRequests(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	createToken(t, s, "taken", RoleRead)
	for words, err := range map[string]error{
		"already exists":          errOf(s.CreateToken(ctx, "taken", RoleAdmin)),
		"invalid token label":     errOf(s.CreateToken(ctx, admin.Label, RoleRead)),
		"invalid role":            errOf(s.CreateToken(ctx, "x", "root")),
		"invalid collection name": errOf(s.CreateToken(ctx, "x", RoleRead, "")),
		"does not exist":          s.RevokeToken(ctx, "x"),
		"needs an access token":   errOf(s.Handler(Config{})),
		"without spaces":          errOf(s.Handler(Config{Token: "secret\n"})),
		"cannot be negative":      errOf(s.Handler(Config{Token: "secret", MaxScans: -1})),
	} {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error about %q", err, words)
		}
	}
}

func TestDefaultTokenIsMadeOnceAndKeptPrivate(t *testing.T) {
	s := newStore(t)
	first, path, err := s.DefaultToken()
	check(t, err)
	again, _, err := openStore(t, s.file()).DefaultToken()
	check(t, err)
	elsewhere, _, err := newStore(t).DefaultToken()
	check(t, err)
	if again != first || elsewhere == first {
		t.Errorf("tokens are %s, then %s, and %s in another store", first, again, elsewhere)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("%s: %v, %v", path, info, err)
	}
	check(t, errOf(s.Handler(Config{Token: first})))
}
