package secretflow

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// methodKey is as much of a method as can be matched without its types, which a generic
// interface leaves open.
func methodKey(m *types.Func) string {
	return fmt.Sprintf("%s/%d/%d", m.Id(), m.Signature().Params().Len(), m.Signature().Results().Len())
}

// methodSets lists the package's types, and those of libraries that it puts in interfaces
// whose calls are followed. Each method has an adapter.
func (t *translator) methodSets() (pkg flow.Package) {
	var defined []*types.TypeName
	for _, o := range t.pass.TypesInfo.Defs {
		if name, ok := o.(*types.TypeName); ok && !name.IsAlias() && !types.IsInterface(name.Type()) && !inTest(t.pass.Fset, name.Pos()) {
			defined = append(defined, name)
		}
	}
	slices.SortFunc(defined, func(a, b *types.TypeName) int { return cmp.Compare(a.Pos(), b.Pos()) })
	for _, name := range append(defined, t.boxedLibraryTypes()...) {
		var methods flow.Type
		for selection := range types.NewMethodSet(types.NewPointer(name.Type())).Methods() {
			method := selection.Obj().(*types.Func)
			if method.Signature().TypeParams() != nil || inTest(t.pass.Fset, method.Pos()) {
				continue // No interface has a generic method.
			}
			adapter := t.adapter(name, selection)
			pkg.Functions = append(pkg.Functions, adapter)
			methods = append(methods, flow.Method{Name: methodKey(method), Function: adapter.Name})
		}
		if methods != nil {
			pkg.Types = append(pkg.Types, methods)
		}
	}
	return pkg
}

func (t *translator) boxedLibraryTypes() (names []*types.TypeName) {
	for _, f := range t.functions {
		walk(f, func(i ssa.Instruction, _ token.Pos) {
			box, ok := i.(*ssa.MakeInterface)
			if !ok {
				return
			}
			named, ok := pointee(box.X.Type()).(*types.Named)
			if !ok || t.isRead(named.Obj().Pkg()) || slices.Contains(names, named.Obj()) {
				return
			}
			methods := slices.Collect(box.Type().Underlying().(*types.Interface).Methods())
			if slices.ContainsFunc(methods, func(m *types.Func) bool { return t.isRead(m.Pkg()) }) {
				names = append(names, named.Obj())
			}
		})
	}
	return names
}

// adapter is a method as an interface calls it, on a value of the type or a pointer to one.
func (t *translator) adapter(name *types.TypeName, selection *types.Selection) *flow.Function {
	method, pos := selection.Obj().(*types.Func), token.NoPos
	if name.Pkg() == t.pass.Pkg {
		pos = name.Pos()
	}
	b := t.methodBuilder(t.pass.Pkg.Path()+" "+t.key(name)+" "+method.Id(), method, pos)
	b.callMethod(selection, b.graph.Params, b.graph.Results)
	if byValue := t.pkg.Prog.MethodSets.MethodSet(name.Type()).Lookup(method.Pkg(), method.Name()); byValue != nil {
		b.callMethod(byValue, b.graph.Params, b.graph.Results)
	}
	return b.graph
}

// methodBuilder starts a graph with the parameters and results of a method.
func (t *translator) methodBuilder(name string, method *types.Func, pos token.Pos) *builder {
	b := t.newBuilder(name, pos)
	for range parameters(method.Signature()) {
		b.graph.Params = append(b.graph.Params, b.fresh())
	}
	for range method.Signature().Results().Len() {
		b.graph.Results = append(b.graph.Results, b.fresh())
	}
	return b
}

// methodNamed returns the first of some methods that a type has, or nil.
func (b *builder) methodNamed(t types.Type, names ...string) *types.Selection {
	for _, name := range names {
		if selection := b.pkg.Prog.MethodSets.MethodSet(t).Lookup(nil, name); selection != nil {
			return selection
		}
	}
	return nil
}

// callMethod goes through embedded fields to the method's own receiver, and calls it.
func (b *builder) callMethod(selection *types.Selection, args, results []flow.Node) {
	method, route := selection.Obj().(*types.Func).Origin(), selection.Index()
	if len(args) != len(parameters(method.Signature())) || len(results) != method.Signature().Results().Len() {
		return
	}
	t, address := selection.Recv(), args[0]
	if !is[*types.Pointer](t) {
		address = b.fresh()
		b.store(address, args[0])
	}
	for _, i := range route[:len(route)-1] {
		inner := b.fresh()
		b.field(flow.Offset, inner, address, pointee(t), i)
		if t, address = core(pointee(t)).(*types.Struct).Field(i).Type(), inner; is[*types.Pointer](t) {
			address = b.load(address)
		}
	}
	x := exchange{args: append([]flow.Node{address}, args[1:]...), results: results}
	if !is[*types.Pointer](method.Signature().Recv().Type()) {
		x.args[0] = b.load(address)
	}
	switch {
	case isAbstract(method):
		b.invoke(method, method.Signature().Recv().Type(), x)
	case method.Pkg() == b.pass.Pkg:
		b.callFunction(b.pkg.Prog.FuncValue(method), x)
	case b.namedVarTime(method.Name(), method.Signature(), x):
	case b.program.Has(method.FullName()):
		b.callNamed(method.FullName(), x)
	default:
		b.library(method, x)
	}
}

// invoke calls a method of an interface, on every type that is known to fit. A library's
// interface is also taken at its word.
func (b *builder) invoke(method *types.Func, receiver types.Type, x exchange) {
	if method.Pkg() == nil {
		return // Error, of an inert value
	}
	if b.namedVarTime(method.Name(), method.Signature(), x) {
		return
	}
	call := flow.Call{Callee: methodKey(method)}
	for m := range receiver.Underlying().(*types.Interface).Methods() {
		call.Interface = append(call.Interface, methodKey(m))
	}
	if b.isRead(method.Pkg()) && !isWrite(method) {
		call.Otherwise = b.standIn(method.Origin())
	} else {
		b.library(method, x)
	}
	// So many types fit the interfaces of these that every stream would meet every other.
	if path := method.Pkg().Path(); path != "io" && path != "fmt" {
		b.emit(call, x)
	}
}

// standIn names a graph that does all that an interface's method could.
func (t *translator) standIn(method *types.Func) string {
	name := t.pass.Pkg.Path() + " any " + t.key(method)
	if !slices.ContainsFunc(t.standIns, func(f *flow.Function) bool { return f.Name == name }) {
		b, s := t.methodBuilder(name, method, token.NoPos), method.Signature()
		b.opaque(s, exchange{args: b.graph.Params, results: b.graph.Results}, writableParameters(s))
		t.standIns = append(t.standIns, b.graph)
	}
	return name
}
