package secretflow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// wordResults names all of a function's results.
const wordResults = "return"

// A mark makes a variable, field or type secret if it has an Origin, and otherwise public.
type mark struct {
	Object, Origin string
	directive      token.Pos // in the mark's own package
}

// marks is what the directives of a package and its imports mean.
type marks struct {
	pass    *analysis.Pass
	objects map[string]mark
	own     []mark

	// These are about the package's own functions, by parameter or result.
	secret, accepted map[*types.Var]string
	released         map[*types.Var]token.Pos
	// writes has the places of the parameters that a function or a field's function writes.
	writes map[types.Object][]int

	permits, releases []scope
	declassifications []*directive
}

func newMarks(pass *analysis.Pass) *marks {
	return &marks{
		pass: pass, objects: map[string]mark{}, secret: map[*types.Var]string{}, accepted: map[*types.Var]string{},
		released: map[*types.Var]token.Pos{}, writes: map[types.Object][]int{},
	}
}

func (m *marks) inherit(marks []mark) {
	for _, k := range marks {
		m.objects[k.Object] = k
	}
}

// key names an object alike in its own package and in those that import it.
func (m *marks) key(o types.Object) string {
	at := m.pass.Fset.Position(o.Pos())
	return fmt.Sprintf("%s.%s %s:%d", o.Pkg().Path(), o.Name(), filepath.Base(at.Filename), at.Line)
}

func (m *marks) of(o types.Object) (mark, bool) {
	if o == nil || o.Pkg() == nil || len(m.objects) == 0 {
		return mark{}, false
	}
	k, ok := m.objects[m.key(o)]
	return k, ok
}

func (m *marks) set(o types.Object, k mark) {
	k.Object = m.key(o)
	m.objects[k.Object], m.own = k, append(m.own, k)
}

func (m *marks) origin(what string, o types.Object) string {
	return fmt.Sprintf("%s %s (%s)", what, o.Name(), place(m.pass.Fset, o.Pos()))
}

func (m *marks) apply(d *directive) error {
	switch d.verb {
	case verbDeclassify:
		return m.declassify(d)
	case verbWrites:
		return m.markWrites(d)
	}
	if decl, ok := d.subject.(*ast.FuncDecl); ok {
		return m.markFunction(d, m.pass.TypesInfo.Defs[decl.Name].(*types.Func))
	}
	objects := m.declared(d.subject)
	if d.verb == verbAccepts || len(objects) == 0 {
		return misplaced(d)
	}
	objects, err := choose(objects, d.words)
	for _, o := range objects {
		switch v, _ := o.(*types.Var); {
		case v == nil:
			m.set(o, mark{Origin: m.origin("type", o)})
		case v.IsField():
			m.set(o, mark{Origin: m.origin("field", o)})
		case v.Kind() == types.PackageVar:
			m.set(o, mark{Origin: m.origin("variable", o)})
		default:
			m.secret[v] = m.origin("variable", o)
		}
	}
	return err
}

func misplaced(d *directive) error {
	return fmt.Errorf("misplaced directive: %s", map[string]string{
		verbSecret:     "secret is for a field, a defined type, a variable, or a function's parameters and results",
		verbAccepts:    "accepts is for a function",
		verbWrites:     "writes is for a function without a body, or a field that holds such functions",
		verbDeclassify: "a declassification is for a statement or a function, or for the value of a field",
	}[d.verb])
}

// declared lists the variables, fields or type that some syntax declares or assigns.
func (m *marks) declared(subject ast.Node) (objects []types.Object) {
	var names []*ast.Ident
	switch n := subject.(type) {
	case *ast.Field:
		if names = n.Names; names == nil { // It is embedded, and one name in its type defines it.
			for part := range ast.Preorder(n.Type) {
				if name, ok := part.(*ast.Ident); ok && isField(m.pass.TypesInfo.Defs[name]) {
					names = append(names, name)
				}
			}
		}
	case *ast.ValueSpec:
		names = n.Names
	case *ast.TypeSpec:
		if !n.Assign.IsValid() {
			return []types.Object{m.pass.TypesInfo.Defs[n.Name]}
		}
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			if name, ok := target.(*ast.Ident); ok {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if v, ok := m.pass.TypesInfo.ObjectOf(name).(*types.Var); ok && name.Name != "_" {
			objects = append(objects, v)
		}
	}
	return objects
}

// choose picks objects by name. No names pick all.
func choose[O types.Object](objects []O, names []string) (chosen []O, err error) {
	if len(names) == 0 {
		return objects, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(objects, func(o O) bool { return o.Name() == name })
		if i < 0 {
			return nil, fmt.Errorf("the directive names %q, which is not declared here", name)
		}
		chosen = append(chosen, objects[i])
	}
	return chosen, nil
}

// parameters has the receiver first, as a call in SSA does.
func parameters(s *types.Signature) (all []*types.Var) {
	if s.Recv() != nil {
		all = append(all, s.Recv())
	}
	return slices.AppendSeq(all, s.Params().Variables())
}

func (m *marks) markFunction(d *directive, f *types.Func) error {
	if len(d.words) == 0 {
		return fmt.Errorf("%s needs the names of parameters or results", d.verb)
	}
	named, results, marked := parameters(f.Signature()), slices.Collect(f.Signature().Results().Variables()), m.accepted
	if d.verb == verbSecret {
		named, marked = append(named, results...), m.secret
	}
	for _, word := range d.words {
		chosen, err := choose(named, []string{word})
		what := word
		if word == wordResults && d.verb == verbSecret && len(results) > 0 {
			chosen, what = results, "the result"
		} else if err != nil {
			return err
		}
		for _, v := range chosen {
			marked[v] = m.origin(what+" of", f)
		}
	}
	return nil
}

func (m *marks) markWrites(d *directive) error {
	objects := m.declared(d.subject)
	if decl, ok := d.subject.(*ast.FuncDecl); ok && decl.Body == nil {
		objects = append(objects, m.pass.TypesInfo.Defs[decl.Name])
	} else if len(objects) == 0 || !isField(objects[0]) {
		return misplaced(d)
	}
	for _, o := range objects {
		signature, ok := o.Type().Underlying().(*types.Signature)
		if !ok {
			return misplaced(d)
		}
		all := parameters(signature)
		chosen, err := choose(all, d.words)
		if err != nil {
			return err
		}
		m.writes[o] = []int{}
		for _, v := range chosen[:len(d.words)] { // Here no names pick none.
			m.writes[o] = append(m.writes[o], slices.Index(all, v))
		}
	}
	return nil
}

func isField(o types.Object) bool {
	v, ok := o.(*types.Var)
	return ok && v.IsField()
}
