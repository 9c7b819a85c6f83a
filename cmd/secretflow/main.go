// Secretflow reports secrets that reach an output or decide how long something takes.
//
//	go vet -vettool=$(which secretflow) ./...
//	go vet -vettool=$(which secretflow) -secretflow.list ./...
//
// The second lists the declassifications. docs/secret-flow.md is the manual.
package main

import (
	"runtime/debug"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/sottodb/sotto/verify/secretflow"
)

func main() {
	// Each process checks one package and exits, so collecting its garbage is mostly wasted.
	debug.SetGCPercent(400)
	unitchecker.Main(secretflow.Analyzer)
}
