package words

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"net/url"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
)

// A source loads each package when a claim first calls into it.
type source struct {
	// parse, if set, replaces go/parser.
	parse func(*token.FileSet, string, []byte) (*ast.File, error)

	mu     sync.Mutex
	loaded map[unit]*ssa.Package
}

// A unit is a package, with or without its test files.
type unit struct {
	path  string
	tests bool
}

// compiled is the source of the running program.
var compiled source

// nameOf returns the package and the name of a top-level function.
func nameOf(claim any) (path, name string, err error) {
	v := reflect.ValueOf(claim)
	if v.Kind() != reflect.Func || v.IsNil() {
		return "", "", fmt.Errorf("a claim must be a function, not %#v", claim)
	}
	full := runtime.FuncForPC(v.Pointer()).Name()
	// The linker escapes the dots in a path's last element.
	last := strings.LastIndex(full, "/") + 1
	element, name, _ := strings.Cut(full[last:], ".")
	if !token.IsIdentifier(name) {
		return "", "", fmt.Errorf("a claim must be a top-level function without type parameters, not %s", full)
	}
	path, err = url.PathUnescape(full[:last] + element)
	if build, ok := debug.ReadBuildInfo(); ok && path == "main" {
		path = build.Path
	}
	return path, name, err
}

// function finds a claim, which may be in a test file.
func (s *source) function(ctx context.Context, path, name string) (*ssa.Function, error) {
	p, err := s.load(ctx, unit{path, true})
	if err != nil {
		return nil, err
	}
	if f := p.Func(name); f != nil && f.Blocks != nil {
		return f, nil
	}
	return nil, fmt.Errorf("the source of %s has no function %s", path, name)
}

// body finds a function of another package. It returns nil if that has no Go source, or is generic.
func (s *source) body(ctx context.Context, f *ssa.Function) (*ssa.Function, error) {
	declared, ok := f.Object().(*types.Func)
	if !ok || f.Origin() != nil {
		return nil, nil
	}
	p, err := s.load(ctx, unit{path: declared.Pkg().Path()})
	if err != nil {
		return nil, err
	}
	found := p.Func(declared.Name())
	if receiver := declared.Signature().Recv(); receiver != nil {
		t := types.Unalias(receiver.Type())
		if pointer, ok := t.(*types.Pointer); ok {
			t = types.Unalias(pointer.Elem())
		}
		found = nil
		if named := p.Type(t.(*types.Named).Obj().Name()); named != nil {
			method, _, _ := types.LookupFieldOrMethod(named.Type(), true, p.Pkg, declared.Name())
			if method, ok := method.(*types.Func); ok {
				found = p.Prog.FuncValue(method)
			}
		}
	}
	if found == nil || found.Blocks == nil {
		return nil, nil
	}
	return found, nil
}

func (s *source) load(ctx context.Context, u unit) (*ssa.Package, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.loaded[u]; p != nil {
		return p, nil
	}
	p, err := s.check(ctx, u)
	if err != nil {
		return nil, fmt.Errorf("loading the source of %s: %w", u.path, err)
	}
	program := ssa.NewProgram(p.Fset, ssa.InstantiateGenerics)
	for _, imported := range p.Types.Imports() {
		program.CreatePackage(imported, nil, nil, true)
	}
	built := program.CreatePackage(p.Types, p.Syntax, p.TypesInfo, false)
	built.Build()
	if s.loaded == nil {
		s.loaded = map[unit]*ssa.Package{}
	}
	s.loaded[u] = built
	return built, nil
}

// check type-checks the files that the running program was built from.
func (s *source) check(ctx context.Context, u unit) (*packages.Package, error) {
	config := &packages.Config{
		Context: ctx, Mode: packages.LoadSyntax, Tests: u.tests, ParseFile: s.parse,
		Env: append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH),
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "-tags" {
				config.BuildFlags = []string{"-tags=" + setting.Value}
			}
		}
	}
	variants, err := packages.Load(config, strings.TrimSuffix(u.path, "_test"))
	if err != nil {
		return nil, err
	}
	var fullest *packages.Package
	for _, p := range variants {
		if p.PkgPath == u.path && (fullest == nil || len(p.Syntax) > len(fullest.Syntax)) {
			fullest = p
		}
	}
	switch {
	case fullest == nil:
		return nil, errors.New("the go command does not find it")
	case len(fullest.Errors) > 0:
		return nil, fullest.Errors[0]
	}
	return fullest, nil
}
