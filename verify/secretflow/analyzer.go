// Package secretflow is an analyser that follows secrets through a program, and reports
// those that reach the network, a log, an error, a branch, an index or a variable-time
// operation. Comments mark the secrets, and give the reason for each exception:
//
//	type Key struct {
//		bytes []byte //secretflow:secret
//	}
//
//	//secretflow:declassify branch: a rejected draw is never used
//	if draw >= q {
//
// cmd/secretflow runs it under go vet, and docs/secret-flow.md is its manual.
package secretflow

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// Analyzer reports leaks and faulty directives. Its flag "list" makes it report every
// declassification instead.
var Analyzer = &analysis.Analyzer{
	Name:      "secretflow",
	Doc:       "report secrets that reach an output, or that decide how long something takes",
	Run:       run,
	FactTypes: []analysis.Fact{new(graphs)},
}

var listing bool

func init() {
	Analyzer.Flags.BoolVar(&listing, "list", false, "list every declassification with its reason, in place of the reports")
}

func run(pass *analysis.Pass) (any, error) {
	files := slices.DeleteFunc(slices.Clone(pass.Files), func(f *ast.File) bool { return inTest(pass.Fset, f.Pos()) })
	directives, faults := readDirectives(pass.Fset, files)
	if listing {
		list(pass, directives)
		return nil, nil
	}
	known := importGraphs(pass, files)
	if len(files) == 0 || isLibrary(pass) && len(directives)+len(known) == 0 {
		return nil, nil
	}
	program, imported, own := new(flow.Program), map[string]bool{}, unit{}
	m := newMarks(pass)
	for _, encoded := range known {
		u, err := encoded.decode()
		if err != nil {
			return nil, err
		}
		program.Add(u.Package)
		m.inherit(u.Marks)
		imported[encoded.Path] = true
	}
	for _, d := range directives {
		if err := m.apply(d); err != nil {
			faults = append(faults, analysis.Diagnostic{Pos: d.pos, Message: err.Error()})
		}
	}
	own.Package, own.Marks = translate(pass, program, imported, m), m.own
	found := program.Solve(&own.Package)
	if found.Unfinished {
		faults = append(faults, analysis.Diagnostic{Pos: files[0].Package, Message: "secrets spread too far in this package to follow them all"})
	} else {
		faults = append(faults, idle(m.declassifications, found.Used)...)
	}
	report(pass, faults, found.Leaks)
	if pass.Pkg.Name() == "main" {
		return nil, nil
	}
	return nil, exportGraphs(pass, known, own)
}

// isLibrary reports whether a package is of the standard library, or of a module that
// was downloaded. Such a package is read only if it, or one that it imports, has directives.
func isLibrary(pass *analysis.Pass) bool {
	m := pass.Module
	return m == nil || m.Path == "" || m.Path == "std" || cmp.Or(m.Replace, m).Version != ""
}

func inTest(fset *token.FileSet, pos token.Pos) bool {
	return pos.IsValid() && strings.HasSuffix(fset.File(pos).Name(), "_test.go")
}

func list(pass *analysis.Pass, directives []*directive) {
	for _, d := range directives {
		if d.verb == verbDeclassify {
			pass.Reportf(d.pos, "%s: %s", strings.Join(d.words, ", "), d.reason)
		}
	}
}

func idle(declassifications []*directive, used map[token.Pos]bool) (faults []analysis.Diagnostic) {
	for _, d := range declassifications {
		for i, word := range d.words {
			if !used[d.idOf(i)] {
				faults = append(faults, analysis.Diagnostic{Pos: d.pos, Message: fmt.Sprintf("%q declassifies nothing here", word)})
			}
		}
	}
	return faults
}

// report gives one leak of each kind for each line, in the order of the source.
func report(pass *analysis.Pass, diagnostics []analysis.Diagnostic, leaks []flow.Leak) {
	type key struct {
		line string
		kind flow.Kinds
	}
	seen := map[key]bool{}
	for _, l := range leaks {
		k := key{place(pass.Fset, l.Pos), l.Kind}
		// A leak without a place is in a wrapper, and is found again in whatever calls that.
		if seen[k] || !l.Pos.IsValid() {
			continue
		}
		seen[k] = true
		message := "secret reaches " + l.What
		if l.Beyond != "" {
			message += " at " + l.Beyond
		}
		if message += ": it comes from " + l.Origin; l.Through.IsValid() {
			message += ", through the call at " + place(pass.Fset, l.Through)
		}
		diagnostics = append(diagnostics, analysis.Diagnostic{Pos: l.Pos, Message: message})
	}
	slices.SortStableFunc(diagnostics, func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	for _, d := range diagnostics {
		pass.Report(d)
	}
}

// place is a position in short, as folder/file:line.
func place(fset *token.FileSet, pos token.Pos) string {
	return fmt.Sprintf("%s:%d", fileOf(fset, pos), fset.Position(pos).Line)
}

func fileOf(fset *token.FileSet, pos token.Pos) string {
	name := fset.Position(pos).Filename
	return path.Join(filepath.Base(filepath.Dir(name)), filepath.Base(name))
}
