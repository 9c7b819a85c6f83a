package flow

import "slices"

// A Program is the packages that one package can reach. The zero value has none.
type Program struct {
	functions map[string]*Function
	types     []Type
	handoffs  []Handoff
}

// Add makes a package's functions and types known.
func (p *Program) Add(pkg Package) {
	if p.functions == nil {
		p.functions = map[string]*Function{}
	}
	for _, f := range pkg.Functions {
		p.functions[f.Name] = f
	}
	p.types, p.handoffs = append(p.types, pkg.Types...), append(p.handoffs, pkg.Handoffs...)
}

// Has reports whether there is a graph for the named function.
func (p *Program) Has(name string) bool { return p.functions[name] != nil }

func (p *Program) callees(d Dispatch) []string {
	if d.Interface == nil {
		return []string{d.Callee}
	}
	return d.among(p.types)
}

func (d Dispatch) among(types []Type) (names []string) {
	for _, methods := range types {
		find := func(name string) int { return slices.IndexFunc(methods, func(m Method) bool { return m.Name == name }) }
		if !slices.ContainsFunc(d.Interface, func(name string) bool { return find(name) < 0 }) {
			names = append(names, methods[find(d.Callee)].Function)
		}
	}
	return names
}

// uses is everything that touches one node.
type uses struct {
	out, in  []*Edge
	sinks    []*Sink
	releases []Release
	passed   []passing
	// exits are the node's own port, or its variable.
	exits []Outcome
}

// A passing is a node's place in a call.
type passing struct {
	call *Call
	port Port
}

// A body is a function, indexed by node.
type body struct {
	*Function
	local bool
	uses  []uses
}

func newBody(f *Function, local bool) *body {
	b := &body{f, local, make([]uses, len(f.Fields))}
	for i := range f.Edges {
		e := &f.Edges[i]
		b.at(e.From).out = append(b.at(e.From).out, e)
		b.at(e.To).in = append(b.at(e.To).in, e)
	}
	for i, s := range f.Sinks {
		b.at(s.Node).sinks = append(b.at(s.Node).sinks, &f.Sinks[i])
	}
	for _, r := range f.Releases {
		b.at(r.Node).releases = append(b.at(r.Node).releases, r)
	}
	for i, c := range f.Calls {
		eachPort(c.Args, c.Results, func(u Node, p Port) { b.at(u).passed = append(b.at(u).passed, passing{&f.Calls[i], p}) })
	}
	eachPort(f.Params, f.Results, func(u Node, p Port) { b.at(u).exits = append(b.at(u).exits, Outcome{Port: p}) })
	for _, g := range f.Globals {
		b.at(g.Node).exits = append(b.at(g.Node).exits, Outcome{Global: g.Name})
	}
	return b
}

func (b *body) at(n Node) *uses { return &b.uses[n] }

func eachPort(params, results []Node, visit func(Node, Port)) {
	for i, n := range params {
		visit(n, Port(i))
	}
	for i, n := range results {
		visit(n, ^Port(i))
	}
}
