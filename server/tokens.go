package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// A Token describes an access token. The store keeps only a hash of its secret.
type Token struct {
	// Label names the token in logs and to RevokeToken.
	Label string `json:"label"`
	Role  Role   `json:"role"`
	// Collections limits the token to those named. If empty, it covers all.
	Collections []string  `json:"collections,omitempty"`
	Created     time.Time `json:"created"`
	// Quota is the rows a day that the token may spend in sessions. If zero, it gets Service.Quota.
	Quota int `json:"quota,omitempty"`

	// id is set once the token is authenticated. Unlike a label, it never passes to another.
	id string
}

type storedToken struct {
	Token
	// A fast hash is enough, because secrets are random.
	Hash []byte `json:"sha256"`
}

// A tokenTable is immutable.
type tokenTable struct {
	encoded []byte
	tokens  []storedToken // by label
}

// CreateToken makes a token for the named collections, or for all if none is
// named, and returns its secret, which cannot be had again. Servers that are
// running on the store accept it at once.
func (s *Store) CreateToken(ctx context.Context, label string, role Role, collections ...string) (string, error) {
	return s.IssueToken(ctx, Token{Label: label, Role: role, Collections: collections})
}

// IssueToken is CreateToken for a whole description, such as one with a quota. It sets Created itself.
func (s *Store) IssueToken(ctx context.Context, t Token) (string, error) {
	if err := t.check(); err != nil {
		return "", err
	}
	secret := newSecret()
	t.Collections = slices.Compact(slices.Sorted(slices.Values(t.Collections)))
	t.Created = time.Now().UTC().Truncate(time.Second)
	err := s.editTokens(ctx, func(tokens []storedToken) ([]storedToken, error) {
		i, taken := findLabel(tokens, t.Label)
		if taken {
			return nil, fmt.Errorf("token %s already exists: revoke it or choose another label", t.Label)
		}
		return slices.Insert(tokens, i, storedToken{t, hashSecret(secret)}), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func (t Token) check() error {
	switch {
	case wire.CheckCollection(t.Label) != nil:
		return fmt.Errorf("invalid token label %.120q: labels follow the rules of collection names", t.Label)
	case t.Role.rank() < 0:
		return fmt.Errorf("invalid role %q: use %s, %s, %s or %s", t.Role, RoleEnrol, RoleRead, RoleWrite, RoleAdmin)
	case t.Quota < 0:
		return fmt.Errorf("invalid quota %d: it cannot be negative", t.Quota)
	case t.Quota > 0 && !t.opensSessions():
		return fmt.Errorf("a quota counts only in sessions, which need %s", sessionRights)
	}
	for _, collection := range t.Collections {
		if err := wire.CheckCollection(collection); err != nil {
			return err
		}
	}
	return nil
}

// RevokeToken deletes a token. Every server on the store refuses its next request.
func (s *Store) RevokeToken(ctx context.Context, label string) error {
	return s.editTokens(ctx, func(tokens []storedToken) ([]storedToken, error) {
		i, found := findLabel(tokens, label)
		if !found {
			return nil, fmt.Errorf("token %.120q %w", label, storage.ErrNotFound)
		}
		return slices.Delete(tokens, i, i+1), nil
	})
}

// Tokens describes the tokens that CreateToken made, in order of label.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	table, err := s.readTokens(ctx)
	if err != nil {
		return nil, err
	}
	tokens := make([]Token, len(table.tokens))
	for i, stored := range table.tokens {
		tokens[i] = stored.Token
		tokens[i].Collections = slices.Clone(stored.Collections)
	}
	return tokens, nil
}

// ErrNoDefaultToken is DefaultToken's refusal to let whoever can read a bucket write to it.
var ErrNoDefaultToken = errors.New("a store in a bucket keeps no admin token")

// DefaultToken returns a secret for Config.Token and the file, readable only by
// its owner, that holds it. The first call makes the file.
func (s *Store) DefaultToken() (token, path string, err error) {
	folder, ok := s.backend.(*storage.Folder)
	if !ok {
		return "", "", ErrNoDefaultToken
	}
	contents, path, err := folder.AdminToken([]byte(newSecret() + "\n"))
	if err != nil {
		return "", "", err
	}
	if token = strings.TrimSpace(string(contents)); token == "" {
		return "", "", fmt.Errorf("%s is empty: delete it to get a new token", path)
	}
	return token, path, nil
}

// lookUpToken finds the token with the given hash of its secret.
func (s *Store) lookUpToken(ctx context.Context, hash []byte) (token Token, found bool, err error) {
	table, err := s.readTokens(ctx)
	if err != nil {
		return Token{}, false, err
	}
	for _, stored := range table.tokens {
		if subtle.ConstantTimeCompare(stored.Hash, hash) == 1 {
			token, found = stored.Token, true
			token.id = string(hash)
		}
	}
	return token, found, nil
}

// readTokens reads the cell every time, so that a revocation by another process
// holds at once, but decodes it only when it has changed.
func (s *Store) readTokens(ctx context.Context) (*tokenTable, error) {
	encoded, err := s.backend.Tokens().Read(ctx)
	if err != nil {
		return nil, err
	}
	if last := s.tokens.Load(); last != nil && bytes.Equal(last.encoded, encoded) {
		return last, nil
	}
	table := &tokenTable{encoded: encoded}
	if encoded != nil {
		if err := json.Unmarshal(encoded, &table.tokens); err != nil {
			return nil, fmt.Errorf("the token table %w: %w", storage.ErrDamaged, err)
		}
	}
	s.tokens.Store(table)
	return table, nil
}

func (s *Store) editTokens(ctx context.Context, edit func([]storedToken) ([]storedToken, error)) error {
	for {
		table, err := s.readTokens(ctx)
		if err != nil {
			return err
		}
		tokens, err := edit(slices.Clone(table.tokens))
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(tokens)
		if err != nil {
			return err
		}
		if swapped, err := s.backend.Tokens().Swap(ctx, table.encoded, encoded); swapped || err != nil {
			return err
		}
	}
}

func findLabel(tokens []storedToken, label string) (int, bool) {
	return slices.BinarySearchFunc(tokens, label, func(t storedToken, label string) int {
		return strings.Compare(t.Label, label)
	})
}

// newSecret has a prefix so that people and secret scanners can recognise it.
func newSecret() string { return "sotto_" + strings.ToLower(rand.Text()) }

func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}
