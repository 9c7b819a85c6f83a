// Package proofs holds Coq proofs about models of Sotto's ciphers, protocols and engine.
// It has no Go API: its tests check the proofs against the constants in the Go source, and
// regenerate the test vectors of package vectors. docs/proofs.md lists the theorems.
package proofs
