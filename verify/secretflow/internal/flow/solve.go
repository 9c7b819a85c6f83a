package flow

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"
)

// A Leak is a secret at a sink.
type Leak struct {
	// Pos is the sink or, if that is in another package, the call that leads there.
	Pos  token.Pos
	Kind Kinds
	What string
	// Beyond is where the sink is, if not at Pos.
	Beyond string
	// Origin is the secret's mark, and Through the call that took it towards the sink, if any.
	Origin  string
	Through token.Pos
}

// A fact is a secret in a node. One that is rising was just written, and goes back to
// where the node's memory came from. From there it falls to all that share the memory.
type fact struct {
	node        Node
	path        Path
	rising, mac bool
}

// A frame is what follows in one function from one fact, found once for all the callers
// that bring that fact. A root frame starts from the function's own sources instead, and
// only there do facts have origins.
type frame struct {
	*body
	root     bool
	origin   string // of the first caller's fact
	facts    map[fact]bool
	seen     map[any]bool // outcomes and leaks
	outcomes []Outcome
	leaks    []Leak
	callers  []caller
}

type caller struct {
	*frame
	call   *Call
	origin string
}

type task struct {
	*frame
	fact
	origin string
}

type entry struct {
	function *Function
	fact
}

type solver struct {
	*Program
	bodies   map[*Function]*body
	frames   map[entry]*frame
	resolved map[*Call][]*Function
	// readers are the root frames that use each variable.
	readers map[string][]task
	queue   []task

	pkg    *Package
	handed map[string]bool
	Findings
}

// A secret that has leaked soon reaches everything, and says no more by it. So a search that has
// found a leak ends after patience steps. Any ends after maxWork, which bounds its memory.
const patience, maxWork = 500_000, 5_000_000

// Findings are what a search found.
type Findings struct {
	Leaks []Leak
	// Used has the directives that declassified something.
	Used map[token.Pos]bool
	// Unfinished says that there may be more of both.
	Unfinished bool
}

// Solve follows the secrets of a package, which must have been added, and sets its Handoffs and Yields.
func (p *Program) Solve(pkg *Package) Findings {
	s := &solver{
		Program: p, bodies: map[*Function]*body{}, frames: map[entry]*frame{}, resolved: map[*Call][]*Function{},
		readers: map[string][]task{}, pkg: pkg, handed: map[string]bool{}, Used: map[token.Pos]bool{},
	}
	local, roots := pkg.Functions, map[*Function]*frame{}
	for _, f := range local {
		s.bodies[f] = newBody(f, true)
		roots[f] = s.start(s.bodies[f])
	}
	for _, f := range local {
		for i := range f.Calls {
			from := caller{frame: roots[f], call: &f.Calls[i]}
			for _, callee := range s.resolve(from.call) {
				if root := roots[callee]; root != nil {
					root.callers = append(root.callers, from)
				}
				for _, o := range callee.Yields {
					s.deliver(from, o)
				}
			}
		}
	}
	for _, h := range p.handoffs {
		for _, name := range h.among(pkg.Types) {
			f := p.functions[name]
			s.add(newRoot(s.bodies[f]), fact{node: h.Port.among(f.Params, nil), path: h.Path, mac: h.MAC}, h.Origin)
		}
	}
	// A variable keeps what any imported function put there, whoever called that.
	for _, name := range slices.Sorted(maps.Keys(p.functions)) {
		for _, o := range p.functions[name].Yields {
			s.publish(o)
		}
	}
	for work := 0; len(s.queue) > 0 && work < maxWork && (work < patience || s.Leaks == nil); work++ {
		s.step(s.queue[0])
		s.queue = s.queue[1:]
	}
	s.Unfinished = len(s.queue) > 0
	for _, f := range local {
		f.Yields = roots[f].outcomes
	}
	return s.Findings
}

func newRoot(b *body) *frame {
	return &frame{body: b, root: true, facts: map[fact]bool{}, seen: map[any]bool{}}
}

// start returns a function's root frame. Assumed sources get one that nothing calls.
func (s *solver) start(b *body) *frame {
	root, assumed := newRoot(b), newRoot(b)
	for _, source := range b.Sources {
		f := root
		if source.Assumed {
			f = assumed
		}
		s.add(f, fact{node: source.Node}, source.Origin)
		if source.Shared {
			s.add(f, fact{node: source.Node, path: "!", rising: true}, source.Origin)
		}
	}
	for _, g := range b.Globals {
		s.readers[g.Name] = append(s.readers[g.Name], task{frame: root, fact: fact{node: g.Node}})
	}
	return root
}

func (s *solver) resolve(c *Call) []*Function {
	functions, ok := s.resolved[c]
	if !ok {
		names := s.callees(c.Dispatch)
		if names == nil {
			names = []string{c.Otherwise}
		}
		for _, name := range names {
			if s.Has(name) {
				functions = append(functions, s.functions[name])
			}
		}
		s.resolved[c] = functions
	}
	return functions
}

func (f *frame) first(key any) bool {
	if f.seen[key] {
		return false
	}
	f.seen[key] = true
	return true
}

func (s *solver) add(f *frame, x fact, origin string) {
	if x.rising = x.rising && x.path.written(); x.node != 0 && f.Fields[x.node].admits(x.path) && !f.facts[x] {
		f.facts[x], s.queue = true, append(s.queue, task{f, x, origin})
	}
}

func (s *solver) step(t task) {
	u := t.at(t.node)
	for _, e := range u.out {
		e.forward(t.path, func(path Path) {
			s.add(t.frame, fact{e.To, path, e.Op == Store, t.mac || e.Op == Tag}, t.origin)
		})
	}
	for _, e := range u.in {
		// A pointer that was stored shares what is written under it, by whichever route.
		if t.rising || e.Op == Store && t.path.written() {
			if path, ok := e.backward(t.path); ok {
				s.add(t.frame, fact{e.From, path, true, t.mac}, t.origin)
			}
		}
	}
	for _, p := range u.passed {
		if p.port >= 0 || t.rising {
			s.enter(t, p)
		}
	}
	for _, o := range u.exits {
		// A result carries what falls to it, and the others what rises.
		if isResult := o.Port < 0; isResult != t.rising {
			o.Path, o.MAC, o.Origin = t.path, t.mac, t.origin
			s.leave(t.frame, o)
		}
	}
	for _, r := range u.releases {
		if t.local && !t.path.has(perhaps) && (t.rising || !r.Written) {
			s.Used[r.Directive] = true
		}
	}
	for _, sink := range u.sinks {
		if t.path.exposed() && (!t.mac || sink.Kind != Send) {
			beyond := fmt.Sprintf("%s:%d", t.File, sink.Line)
			s.leak(t.frame, sink.Site, Leak{Kind: sink.Kind, What: sink.What, Beyond: beyond}, t.origin)
		}
	}
}

// enter takes a fact into the functions that a call may run, and brings back what is known to follow.
func (s *solver) enter(t task, p passing) {
	from, origin := caller{t.frame, p.call, t.origin}, cmp.Or(t.origin, t.frame.origin)
	// A receiver's secrets are left out: they belong to one type, which is known already.
	if p.call.Interface != nil && p.port > 0 {
		s.handOff(Handoff{p.call.Dispatch, p.port, t.path, t.mac, ""}, origin)
	}
	for _, callee := range s.resolve(p.call) {
		key := entry{callee, fact{p.port.among(callee.Params, callee.Results), t.path, p.port < 0, t.mac}}
		f := s.frames[key]
		if f == nil {
			if s.bodies[callee] == nil {
				s.bodies[callee] = newBody(callee, false)
			}
			f = &frame{body: s.bodies[callee], origin: origin, facts: map[fact]bool{}, seen: map[any]bool{}}
			s.frames[key] = f
			s.add(f, key.fact, "")
		}
		f.callers = append(f.callers, from)
		for _, o := range f.outcomes {
			s.deliver(from, o)
		}
		for _, l := range f.leaks {
			s.leak(from.frame, from.call.Site, l, from.origin)
		}
	}
}

func (s *solver) handOff(h Handoff, origin string) {
	if key := fmt.Sprint(h); !s.handed[key] {
		s.handed[key], h.Origin = true, origin
		s.pkg.Handoffs = append(s.pkg.Handoffs, h)
	}
}

func (s *solver) leave(f *frame, o Outcome) {
	key := o
	if key.Origin = ""; !f.first(key) {
		return
	}
	f.outcomes = append(f.outcomes, o)
	if f.root && o.Global != "" {
		s.publish(o)
		return
	}
	for _, c := range f.callers {
		s.deliver(c, o)
	}
}

func (s *solver) deliver(c caller, o Outcome) {
	if o.Origin = cmp.Or(o.Origin, c.origin); o.Global != "" {
		s.leave(c.frame, o)
		return
	}
	s.add(c.frame, fact{o.Port.among(c.call.Args, c.call.Results), o.Path, o.Port >= 0, o.MAC}, o.Origin)
}

func (s *solver) publish(o Outcome) {
	for _, r := range s.readers[o.Global] {
		s.add(r.frame, fact{node: r.node, path: o.Path, mac: o.MAC}, o.Origin)
	}
}

// leak passes a leak up from a site, until a permit stops it or a root frame can name its origin.
func (s *solver) leak(f *frame, at Site, l Leak, origin string) {
	for _, p := range at.Permits {
		if p.Kinds&l.Kind != 0 {
			if f.local {
				s.Used[p.Directive] = true
			}
			return
		}
	}
	if f.local && !l.Pos.IsValid() {
		if l.Pos = at.Pos; l.Beyond == fmt.Sprintf("%s:%d", f.File, at.Line) {
			l.Beyond = ""
		}
	}
	if !f.first(l) {
		return
	}
	if f.root {
		if l.Origin = origin; at.Pos != l.Pos {
			l.Through = at.Pos
		}
		s.Leaks = append(s.Leaks, l)
		return
	}
	f.leaks = append(f.leaks, l)
	for _, c := range f.callers {
		s.leak(c.frame, c.call.Site, l, c.origin)
	}
}
