// Package relay has no directive, and stands between vault and importer.
package relay

import "example.com/cases/vault"

func Open() *vault.Key { return new(vault.Key) }

func Same[T any](v T) T { return v }

func Lookup(i byte) int { return vault.Lookup(nil, i) }
