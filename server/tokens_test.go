package server

import (
	"bytes"
	"testing"
)

func TestOnlyATokenWithAQuotaStoresOne(t *testing.T) {
	s := newStore(t)
	createToken(t, s, "plain", RoleRead)
	if table, err := s.backend.Tokens().Read(t.Context()); err != nil || bytes.Contains(table, []byte(`"quota"`)) {
		t.Errorf("the table is %s, %v", table, err)
	}
	check(t, errOf(s.IssueToken(t.Context(), Token{Label: "rationed", Role: RoleRead, Quota: 5})))
	for _, token := range []Token{
		{Label: "x", Role: RoleRead, Quota: -1},
		{Label: "x", Role: RoleEnrol, Quota: 1},
		{Label: "x", Role: RoleRead, Quota: 1, Collections: []string{"c"}},
	} {
		if _, err := s.IssueToken(t.Context(), token); err == nil {
			t.Errorf("%+v was issued", token)
		}
	}
	if tokens, err := openStore(t, s.backend.Location()).Tokens(t.Context()); err != nil || len(tokens) != 2 || tokens[0].Quota != 0 || tokens[1].Quota != 5 {
		t.Errorf("Tokens = %+v, %v", tokens, err)
	}
}
