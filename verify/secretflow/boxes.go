package secretflow

import (
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// shown is the field of a value that stands for what a library would find in it. Marks are on
// types and fields, so they need this to outlive the value's static type.
const shown = "[shown]"

// revealing returns a node that is n, and also shows the marked fields of its type.
func (b *builder) revealing(n flow.Node, t types.Type) flow.Node {
	origin := b.secretWithin(t)
	if origin == "" {
		return n
	}
	held, both := b.fresh(), b.fresh()
	b.source(held, origin)
	b.edge(flow.Wrap, held, both, shown)
	b.move(both, n)
	return both
}

// box puts a value in an interface, with what printing or reading it would show.
func (b *builder) box(to flow.Node, v *ssa.MakeInterface) {
	t, from, boxed, output := v.X.Type(), b.node(v.X), b.fresh(), b.fresh()
	b.edge(flow.Wrap, output, boxed, shown)
	if isStream(v.Type()) && b.declares(t) {
		// A connection may lead to any secret, but gives only what it reads.
		b.edge(flow.Wrap, b.revealing(from, t), boxed, flow.Hidden)
		for _, name := range []string{"Read", "ReadAt", "ReadByte", "ReadRune"} {
			b.collect(output, from, b.methodNamed(t, name))
		}
	} else if printer := b.methodNamed(t, "Error", "String"); printer != nil {
		b.move(boxed, from)
		b.collect(output, from, printer)
	} else {
		b.move(boxed, b.revealing(from, t))
	}
	b.move(to, boxed)
	if types.Implements(v.Type(), errorInterface) {
		b.sink(flow.Error, "an error", boxed)
	}
}

// collect calls a method, if there is one, and mixes all that it writes and returns.
func (b *builder) collect(output, receiver flow.Node, method *types.Selection) {
	if method == nil {
		return
	}
	s := method.Type().(*types.Signature)
	args, results := []flow.Node{receiver}, []flow.Node(nil)
	for v := range s.Params().Variables() {
		args = append(args, b.typed(v.Type()))
	}
	for v := range s.Results().Variables() {
		results = append(results, b.typed(v.Type()))
	}
	b.supposed = true
	b.callMethod(method, args, results)
	b.supposed = false
	b.mix(output, append(results, args[1:]...)...)
}

// rebox converts an interface to another type, which uncovers what a stream hid.
func (b *builder) rebox(to flow.Node, from ssa.Value, t types.Type) {
	b.move(to, b.node(from))
	if isStream(from.Type()) && !isStream(t) {
		b.edge(flow.Field, b.node(from), to, flow.Hidden)
	}
}

// isStream reports whether t is an interface with methods, all of them from package io.
func isStream(t types.Type) bool {
	i, ok := t.Underlying().(*types.Interface)
	if !ok {
		return false
	}
	for m := range i.Methods() {
		if m.Pkg() == nil || m.Pkg().Path() != "io" {
			return false
		}
	}
	return i.NumMethods() > 0
}

// declares reports whether code that is read defines t, or what it points to.
func (t *translator) declares(of types.Type) bool {
	named, ok := pointee(of).(*types.Named)
	return ok && t.isRead(named.Obj().Pkg())
}
