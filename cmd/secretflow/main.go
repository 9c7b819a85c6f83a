// Secretflow reports secrets that reach an output or decide how long something takes.
//
//	go vet -vettool=$(which secretflow) ./...
//	go vet -vettool=$(which secretflow) -secretflow.list ./...
//
// The second lists the declassifications. docs/secret-flow.md is the manual.
package main

import (
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/sottodb/sotto/verify/secretflow"
)

func main() { unitchecker.Main(secretflow.Analyzer) }
