package server

import (
	"context"
	"slices"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

// A Role says what a token may do. Each role includes the ones before it.
type Role string

const (
	// RoleEnrol only reads key envelopes and delivers to inboxes. Since that stores
	// data, RoleRead alone does not include it.
	RoleEnrol Role = "enrol"
	// RoleRead lists, reads, searches and verifies.
	RoleRead Role = "read"
	// RoleWrite also creates collections and changes their records.
	RoleWrite Role = "write"
	// RoleAdmin also drops collections and changes their key envelopes.
	RoleAdmin Role = "admin"
)

// rank is negative for an unknown role.
func (r Role) rank() int { return slices.Index([]Role{RoleEnrol, RoleRead, RoleWrite, RoleAdmin}, r) }

// admin stands for Config.Token and for callers in process. No stored token can have its label.
var admin = Token{Label: "(admin)", Role: RoleAdmin}

func (t Token) covers(collection string) bool {
	return len(t.Collections) == 0 || slices.Contains(t.Collections, collection)
}

// sessionRights puts opensSessions into words.
const sessionRights = "the read role or above, without a limit to collections"

func (t Token) opensSessions() bool {
	return t.Role.rank() >= RoleRead.rank() && len(t.Collections) == 0
}

type callerKey struct{}

func withCaller(ctx context.Context, caller Token) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// callerOf returns a token without a role if nobody was authenticated.
func callerOf(ctx context.Context) Token {
	caller, _ := ctx.Value(callerKey{}).(Token)
	return caller
}

// authorize checks that collection is a valid name and that the caller has the
// role there. A handler calls it before the name goes anywhere near a path.
func authorize(ctx context.Context, role Role, collection string) error {
	if err := wire.CheckCollection(collection); err != nil {
		return invalid("%v", err)
	}
	switch caller := callerOf(ctx); {
	case !caller.covers(collection):
		return connect.Errorf(connect.CodePermissionDenied,
			"token %s does not cover collection %s", caller.Label, collection)
	case caller.Role.rank() < role.rank() || role == RoleEnrol && caller.Role == RoleRead:
		return connect.Errorf(connect.CodePermissionDenied,
			"this needs the %s role, and token %s has the %s role", role, caller.Label, caller.Role)
	}
	return nil
}
