package proofs

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// modelled are the folders whose constants a proof may name, as folder.name.
var modelled = []string{"classify", "internal/kernel", "internal/lattice", "internal/scan", "internal/simdgen"}

// constants has every value that a name is given: functions may declare their own.
type constants map[string][]constant.Value

// readConstants type-checks some folders. It passes the text of each file through edit.
func readConstants(t *testing.T, edit *strings.Replacer, folders ...string) constants {
	t.Helper()
	var patterns []string
	for _, folder := range folders {
		patterns = append(patterns, "../../"+folder)
	}
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(), Mode: packages.LoadSyntax,
		ParseFile: func(files *token.FileSet, name string, text []byte) (*ast.File, error) {
			return parser.ParseFile(files, name, edit.Replace(string(text)), parser.SkipObjectResolution)
		},
	}, patterns...)
	if err != nil {
		t.Fatal(err)
	}
	all := constants{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		for _, object := range p.TypesInfo.Defs {
			if c, ok := object.(*types.Const); ok {
				name := path.Base(p.PkgPath) + "." + c.Name()
				all[name] = append(all[name], constant.ToInt(c.Val()))
			}
		}
	}
	return all
}

// coq returns the text of Constants.v, with those that the sources name. They are notations,
// so that tactics see numbers.
func (c constants) coq(t *testing.T, sources map[string]string) string {
	t.Helper()
	code := comment.ReplaceAllString(strings.Join(slices.Collect(maps.Values(sources)), "\n"), "")
	var text strings.Builder
	text.WriteString("(* Generated from the Go source. *)\nFrom Coq Require Import BinInt.\n")
	for _, folder := range modelled {
		module := path.Base(folder)
		names := regexp.MustCompile(`\b`+module+`\.\w+`).FindAllString(code, -1)
		fmt.Fprintf(&text, "Module %s.\n", module)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if len(c[name]) != 1 || c[name][0].Kind() != constant.Int {
				t.Fatalf("the proofs need one integer constant %s, and the Go source has %v", name, c[name])
			}
			fmt.Fprintf(&text, "  Notation %s := (%s)%%Z (only parsing).\n", name[len(module)+1:], c[name][0].ExactString())
		}
		fmt.Fprintf(&text, "End %s.\n", module)
	}
	return text.String()
}
