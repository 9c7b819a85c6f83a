package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/sottodb/sotto/internal/testkit"
)

// Checking types takes far less time than a cross-build. The assembly is that of Linux.
func TestTheCommandTypeChecksOnOtherSystems(t *testing.T) {
	module := testkit.Need(filepath.Abs("../.."))(t) + string(filepath.Separator)
	// Libraries are most of the source, and only their declarations bear on ours.
	parse := func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
		file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && !strings.HasPrefix(name, module) {
				f.Body = nil
			}
		}
		return file, err
	}
	for system, processor := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		loaded, err := packages.Load(&packages.Config{
			Mode:      packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
			Env:       append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor),
			ParseFile: parse,
		}, "github.com/sottodb/sotto/...")
		if err != nil || len(loaded) == 0 {
			t.Errorf("%s: %d packages, %v", system, len(loaded), err)
		}
		for p := range packages.Postorder(loaded) {
			for _, fault := range p.Errors {
				// Without its bodies, a library seems to have unused imports.
				if fault.Kind != packages.TypeError || slices.Contains(loaded, p) {
					t.Errorf("%s: %v", system, fault)
				}
			}
		}
	}
}
