package secretflow

import (
	"go/types"
	"slices"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// These return new memory, where the rest of their packages may return their argument's.
var copiers = []string{"Clone", "Concat", "Repeat"}

// A carrier works out what a generic function does from its signature: values of a type
// parameter go from wherever it takes them to wherever it gives them.
type carrier struct {
	*builder
	name   string
	copies bool
	hubs   map[*types.TypeParam]flow.Node
}

func (b *builder) carry(f *types.Func, name string, x exchange) {
	c := carrier{b, name, slices.Contains(copiers, f.Name()), map[*types.TypeParam]flow.Node{}}
	s := f.Origin().Signature()
	for i, v := range parameters(s) {
		if c.take(x.args[i], v.Type()); v == s.Recv() {
			c.give(x.args[i], v.Type())
		}
	}
	for i, n := range x.results {
		c.give(n, s.Results().At(i).Type())
	}
	if f.Pkg().Name() == "maps" && f.Name() != "Equal" {
		return // Its comparable parameter is the keys, which leaked when they were stored.
	}
	for p := range s.TypeParams().TypeParams() {
		if !p.Underlying().(*types.Interface).IsComparable() || comparesAddresses(x) {
			continue
		}
		b.sink(flow.VarTime, "variable-time "+name, c.hub(p))
		for _, n := range x.results {
			b.mix(n, c.hub(p))
		}
	}
}

func comparesAddresses(x exchange) bool {
	if len(x.values) == 0 {
		return false
	}
	s, ok := core(x.values[0].Type()).(*types.Slice)
	return ok && isAddress(s.Elem())
}

func (c carrier) hub(p *types.TypeParam) flow.Node {
	if c.hubs[p] == 0 {
		c.hubs[p] = c.fresh()
	}
	return c.hubs[p]
}

// take sends the parts of a value to their hubs.
func (c carrier) take(n flow.Node, t types.Type) {
	if p, ok := t.(*types.TypeParam); ok {
		c.move(c.hub(p), n)
	}
	if _, counted := t.(*types.Basic); counted {
		c.sink(flow.Branch, "a branch in "+c.name, n)
	}
	c.parts(n, t, c.pass)
}

// give fills the parts of a value from their hubs.
func (c carrier) give(n flow.Node, t types.Type) {
	if p, ok := t.(*types.TypeParam); ok && (!c.copies || is[*types.Interface](p)) {
		c.move(n, c.hub(p))
	}
	c.parts(n, t, func(address flow.Node, t types.Type, reversed bool) { c.pass(address, t, !reversed) })
}

func (c carrier) pass(address flow.Node, t types.Type, giving bool) {
	if !giving {
		c.take(c.load(address), t)
		return
	}
	value := c.fresh()
	c.give(value, t)
	c.store(address, value)
}

// parts visits the addresses in a value. A function's parameters go the other way.
func (c carrier) parts(n flow.Node, t types.Type, visit func(address flow.Node, t types.Type, reversed bool)) {
	if named, ok := pointee(t).(*types.Named); ok && is[*types.Struct](named) {
		for argument := range named.TypeArgs().Types() { // atomic.Pointer
			visit(n, types.NewPointer(argument), false)
		}
		return
	}
	switch t := core(t).(type) {
	case *types.Map:
		visit(c.offset(n, mapKey), t.Key(), false)
		visit(c.offset(n, mapValue), t.Elem(), false)
	case interface{ Elem() types.Type }:
		visit(n, t.Elem(), false)
	case *types.Signature:
		for i := range t.Params().Len() {
			visit(c.slot(n, flow.Port(i)), t.Params().At(i).Type(), true)
		}
		for i := range t.Results().Len() {
			visit(c.slot(n, ^flow.Port(i)), t.Results().At(i).Type(), false)
		}
	}
}
