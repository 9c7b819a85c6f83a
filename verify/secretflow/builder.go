package secretflow

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// A builder makes the graph of one function.
type builder struct {
	*translator
	graph *flow.Function
	// pos is the place of the instruction in hand.
	pos token.Pos
	// supposed is set within a call that may never happen, and so leaks nothing.
	supposed bool

	nodes map[view]flow.Node
	// released has the directive that declassifies each instruction's value, if any does.
	released map[ssa.Instruction]token.Pos
	within   token.Pos
	// constants are those that secret variables hold. No other has a node.
	constants map[ssa.Value]bool
}

// A view is a value, or one part of a tuple, as it is seen from within one declassified
// statement, or from outside them all.
type view struct {
	value  ssa.Value
	part   int
	within token.Pos
}

func (t *translator) newBuilder(name string, pos token.Pos) *builder {
	return &builder{
		translator: t, graph: &flow.Function{Name: name, File: fileOf(t.pass.Fset, pos), Fields: make([]flow.Fields, 1)}, pos: pos,
		nodes: map[view]flow.Node{}, released: map[ssa.Instruction]token.Pos{}, constants: map[ssa.Value]bool{},
	}
}

func (b *builder) fresh() flow.Node {
	b.graph.Fields = append(b.graph.Fields, flow.Fields{})
	return flow.Node(len(b.graph.Fields) - 1)
}

// typed returns a new node for a value of some type.
func (b *builder) typed(t types.Type) flow.Node {
	if inert(t) {
		return 0
	}
	n := b.fresh()
	b.graph.Fields[n] = b.fieldsOf(t)
	b.source(n, b.secretType(t))
	return n
}

func (b *builder) node(v ssa.Value) flow.Node { return b.part(v, 0) }

// part returns the node of a value for the instruction in hand. Secrets may enter a
// declassified statement, so that what it calls is still checked, but none leaves it.
func (b *builder) part(v ssa.Value, part int) flow.Node {
	if _, constant := v.(*ssa.Const); constant && !b.constants[v] || v == nil {
		return 0
	}
	if f, ok := v.(*ssa.Function); ok {
		n := b.fresh() // Each use has its own, so that one's secrets stay out of another's results.
		b.functionValue(n, f, nil)
		return n
	}
	var home token.Pos
	if i, ok := v.(ssa.Instruction); ok {
		home = b.released[i]
	}
	return b.viewed(view{v, part, b.within}, home)
}

func (b *builder) viewed(v view, home token.Pos) flow.Node {
	n, ok := b.nodes[v]
	if ok {
		return n
	}
	switch {
	case v.within == home:
		n = b.define(v.value, v.part)
	case v.within.IsValid():
		n = b.derive(flow.Copy, b.viewed(view{v.value, v.part, token.NoPos}, home), "")
		b.release(n, v.within, true)
	default:
		n = b.fresh()
		b.release(b.viewed(view{v.value, v.part, home}, home), home, false)
	}
	b.nodes[v] = n
	return n
}

func (b *builder) define(v ssa.Value, part int) flow.Node {
	t := v.Type()
	if tuple, ok := t.(*types.Tuple); ok {
		t = tuple.At(part).Type()
	}
	n := b.typed(t)
	if v, ok := v.(*ssa.Global); ok {
		b.graph.Globals = append(b.graph.Globals, flow.Global{Name: v.String(), Node: n})
		k, _ := b.of(v.Object())
		b.source(n, k.Origin)
	}
	return n
}

func (b *builder) edge(op flow.Op, from, to flow.Node, name string) {
	if from != 0 && to != 0 {
		b.graph.Edges = append(b.graph.Edges, flow.Edge{Op: op, From: from, To: to, Name: name})
	}
}

// derive returns a new node at the end of an edge.
func (b *builder) derive(op flow.Op, from flow.Node, name string) flow.Node {
	if from == 0 {
		return 0
	}
	to := b.fresh()
	b.edge(op, from, to, name)
	return to
}

func (b *builder) move(to, from flow.Node) { b.edge(flow.Move, from, to, "") }

func (b *builder) store(address, value flow.Node) { b.edge(flow.Store, value, address, "") }

func (b *builder) load(address flow.Node) flow.Node { return b.derive(flow.Load, address, "") }

func (b *builder) offset(address flow.Node, name string) flow.Node {
	return b.derive(flow.Offset, address, name)
}

func (b *builder) mix(to flow.Node, from ...flow.Node) {
	for _, n := range from {
		b.edge(flow.Mix, n, to, "")
	}
}

func (b *builder) source(n flow.Node, origin string) {
	if n != 0 && origin != "" {
		b.graph.Sources = append(b.graph.Sources, flow.Source{Node: n, Origin: origin})
	}
}

// mark makes a value secret and, if it is a slice or a pointer, the memory that it shares with others.
func (b *builder) mark(n flow.Node, t types.Type, origin string) {
	if n != 0 && origin != "" {
		b.graph.Sources = append(b.graph.Sources, flow.Source{Node: n, Origin: origin, Shared: is[*types.Slice](t) || is[*types.Pointer](t)})
	}
}

func (b *builder) release(n flow.Node, directive token.Pos, written bool) {
	if n != 0 {
		b.graph.Releases = append(b.graph.Releases, flow.Release{Node: n, Written: written, Directive: directive})
	}
}

func (b *builder) sink(kind flow.Kinds, what string, nodes ...flow.Node) {
	for _, n := range nodes {
		if n != 0 {
			b.graph.Sinks = append(b.graph.Sinks, flow.Sink{Site: b.site(), Node: n, Kind: kind, What: what})
		}
	}
}

// site lists the narrowest permit first, so that a wider one must earn its own place.
func (b *builder) site() flow.Site {
	s := flow.Site{Pos: b.pos, Line: b.pass.Fset.Position(b.pos).Line}
	if b.supposed {
		s.Permits = append(s.Permits, flow.Permit{Kinds: ^flow.Kinds(0)})
	}
	for _, p := range slices.Backward(b.permits) {
		if p.holds(b.pos) {
			s.Permits = append(s.Permits, p.Permit)
		}
	}
	return s
}
