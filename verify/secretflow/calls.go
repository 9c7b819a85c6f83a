package secretflow

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// An exchange is the arguments of a call, receiver first, and its results.
type exchange struct {
	args, results []flow.Node
	// values has the arguments, if the call is in the source.
	values []ssa.Value
}

func (b *builder) call(i ssa.CallInstruction) {
	c := i.Common()
	x := exchange{values: c.Args}
	if c.IsInvoke() {
		x.values = append([]ssa.Value{c.Value}, c.Args...)
	}
	x.args, x.results = b.each(x.values), make([]flow.Node, c.Signature().Results().Len())
	if v := i.Value(); v != nil {
		for place := range x.results {
			x.results[place] = b.part(v, place)
		}
	}
	switch callee := c.Value.(type) {
	case *ssa.Builtin:
		b.builtin(callee.Name(), x)
	case *ssa.Function:
		b.callFunction(callee, b.instantiated(callee, x))
	case *ssa.MakeClosure:
		x.args = append(x.args, b.each(callee.Bindings)...)
		b.callFunction(callee.Fn.(*ssa.Function), x)
	default:
		if c.IsInvoke() {
			b.invoke(c.Method, c.Value.Type(), x)
		} else {
			b.callValue(callee, x)
		}
	}
}

// instantiated shows a generic function the marks of the arguments whose types it cannot see.
func (b *builder) instantiated(f *ssa.Function, x exchange) exchange {
	if f.Origin() == nil || f.Object() == nil || !b.isRead(f.Object().Pkg()) {
		return x
	}
	opaque := func(t types.Type) bool {
		_, ok := types.Unalias(t).(*types.TypeParam)
		return ok && is[*types.Interface](t)
	}
	for i, v := range parameters(f.Origin().Signature) {
		actual := x.values[i].Type()
		if opaque(v.Type()) {
			x.args[i] = b.revealing(x.args[i], actual)
		} else if container, ok := core(v.Type()).(interface{ Elem() types.Type }); ok && opaque(container.Elem()) && !is[*types.Map](actual) {
			b.store(x.args[i], b.revealing(0, actual))
		}
	}
	return x
}

func (b *builder) builtin(name string, x exchange) {
	switch name {
	case "append":
		b.move(x.results[0], x.args[0])
		b.store(x.results[0], b.load(x.args[1]))
	case "copy":
		b.store(x.args[0], b.load(x.args[1]))
	case "delete":
		b.hash(x.values[1])
	case "print", "println":
		b.sink(flow.Log, "a log, by "+name, x.args...)
	case "panic":
		b.sink(flow.Error, "a panic", x.args...)
	case "min", "max":
		b.sink(flow.Branch, name+", which may branch", x.args...)
		b.mix(x.results[0], x.args...)
	case "real", "imag", "complex", "String", "StringData":
		b.mix(x.results[0], x.args...)
	case "Add", "Slice", "SliceData", "ssa:wrapnilchk":
		b.move(x.results[0], x.args[0])
	}
}

func (b *builder) callFunction(f *ssa.Function, x exchange) {
	if origin := f.Origin(); origin != nil {
		f = origin
	}
	if f.Blocks != nil {
		b.enqueue(f)
	}
	object, _ := f.Object().(*types.Func)
	switch {
	case b.namedVarTime(f.Name(), f.Signature, x):
	case b.queued[f] || b.program.Has(f.String()):
		b.callNamed(f.String(), x)
	case object != nil:
		b.library(object, x)
	}
}

// namedVarTime stands in for a function whose name says that it leaks, and reports whether it did.
func (b *builder) namedVarTime(name string, s *types.Signature, x exchange) bool {
	if !strings.HasSuffix(name, "VarTime") {
		return false
	}
	b.sink(flow.VarTime, "variable-time "+name, x.args...)
	b.opaque(s, x, destinations(name, s))
	return true
}

func (b *builder) callNamed(name string, x exchange) { b.emit(flow.Call{Callee: name}, x) }

func (b *builder) emit(c flow.Call, x exchange) {
	c.Site, c.Args, c.Results = b.site(), x.args, x.results
	b.graph.Calls = append(b.graph.Calls, c)
}

// functionValue joins a function's body to the slots of its value. Whoever calls the
// value writes arguments there and reads results, however far it has been passed.
func (b *builder) functionValue(value flow.Node, f *ssa.Function, bindings []flow.Node) {
	var x exchange
	for i := range parameters(f.Signature) {
		x.args = append(x.args, b.load(b.slot(value, flow.Port(i))))
	}
	for i := range f.Signature.Results().Len() {
		x.results = append(x.results, b.fresh())
		b.store(b.slot(value, ^flow.Port(i)), x.results[i])
	}
	x.args = append(x.args, bindings...)
	b.callFunction(f, x)
}

func (b *builder) slot(function flow.Node, p flow.Port) flow.Node {
	return b.offset(function, flow.Slot(p))
}

func (b *builder) callValue(callee ssa.Value, x exchange) {
	if load, ok := callee.(*ssa.UnOp); ok && load.Op == token.MUL {
		if t := b.tables[holder(load.X)]; t != nil {
			for _, f := range t.functions {
				b.callFunction(f, x)
			}
			if !t.open {
				return
			}
		} else if _, global := load.X.(*ssa.Global); global {
			b.opaque(core(callee.Type()).(*types.Signature), x, nil) // Another package has set it.
		}
	}
	function := b.node(callee)
	for i, n := range x.args {
		b.store(b.slot(function, flow.Port(i)), n)
	}
	for i, n := range x.results {
		b.move(n, b.load(b.slot(function, ^flow.Port(i))))
	}
}

// A table is the functions that a package stores in one field or variable. Calling each
// directly keeps one caller's secrets from another's results.
type table struct {
	functions []*ssa.Function
	// open is set if it may hold others, or closures with their variables.
	open bool
}

// holder is the field or package's variable at an address, or nil.
func holder(address ssa.Value) types.Object {
	switch a := address.(type) {
	case *ssa.FieldAddr:
		return fieldOf(pointee(core(a.X.Type())), a.Field)
	case *ssa.Global:
		return a.Object()
	}
	return nil
}

func (t *translator) findTables() {
	for _, f := range t.functions {
		walk(f, func(i ssa.Instruction, _ token.Pos) {
			if store, ok := i.(*ssa.Store); ok && is[*types.Signature](store.Val.Type()) && holder(store.Addr) != nil {
				t.addToTable(holder(store.Addr), store.Val)
			}
		})
	}
}

func (t *translator) addToTable(o types.Object, v ssa.Value) {
	if t.tables[o] == nil {
		t.tables[o] = &table{open: o.Exported()}
	}
	entries := t.tables[o]
	if closure, ok := v.(*ssa.MakeClosure); ok {
		v, entries.open = closure.Fn, true
	}
	f, ok := v.(*ssa.Function)
	if !ok {
		entries.open = true
		return
	}
	entries.functions = append(entries.functions, f)
	if writes, ok := t.writes[o]; ok && f.Blocks == nil {
		t.writes[f.Object()] = writes
	}
}

// assembly is the graph of a function without a body: it may write through every
// parameter, unless a directive says which.
func (b *builder) assembly(f *ssa.Function) {
	writes, ok := b.writes[f.Object()]
	if !ok {
		writes = writableParameters(f.Signature)
	}
	b.opaque(f.Signature, exchange{args: b.graph.Params, results: b.graph.Results}, writes)
}

func writableParameters(s *types.Signature) (places []int) {
	for i, v := range parameters(s) {
		if variadic := s.Variadic() && v == s.Params().At(s.Params().Len()-1); writable(v.Type()) && !variadic {
			places = append(places, i)
		}
	}
	return places
}

// opaque mixes all of a call's arguments, and gives that to its results, to the parameters
// that it writes, and to the functions that it was passed.
func (b *builder) opaque(s *types.Signature, x exchange, writes []int) {
	all := b.fresh()
	b.mix(all, slices.Concat(x.args, b.answers(s, x))...)
	for _, n := range x.results {
		b.mix(n, all)
	}
	for i, v := range parameters(s) {
		if callback, ok := core(v.Type()).(*types.Signature); ok {
			for p := range callback.Params().Len() {
				b.store(b.slot(x.args[i], flow.Port(p)), all)
			}
		} else if slices.Contains(writes, i) {
			b.store(x.args[i], all)
		}
	}
}
