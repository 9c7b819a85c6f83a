// Package flow follows secrets through graphs that describe functions. It knows
// nothing of Go's syntax or types, so a graph can be stored, and followed again
// from the packages that import it.
package flow

import "go/token"

// A Node is a value in one function. Zero is a value that holds nothing.
type Node int32

// An Op says how an edge's To comes from its From. Slices, maps and channels count
// as pointers, an array as its element, and an interface as what it holds.
type Op uint8

// The operations. Writes through To reach From under those up to Store.
const (
	Move   Op = iota // To = From
	Field            // To = From.Name
	Offset           // To = &From.Name
	Load             // To = *From
	Store            // *To = From
	Copy             // To = From, and shares no memory with it
	Wrap             // To.Name = From, likewise
	Mix              // all of To depends on any part of From
	Tag              // Mix, into a MAC: it may be sent, but not logged or compared
)

// An Edge is one step of a function.
type Edge struct {
	Op       Op
	From, To Node
	Name     string
}

// Kinds is a set of ways to leak.
type Kinds uint8

// The ways to leak.
const (
	Send Kinds = 1 << iota
	Log
	Error
	Branch
	Index
	VarTime
)

// A Permit lets secrets leak in some ways. Directive is where it was given.
type Permit struct {
	Kinds     Kinds
	Directive token.Pos
}

// A Site is a place in a function. Pos means nothing outside its own package.
type Site struct {
	Pos     token.Pos
	Line    int
	Permits []Permit
}

// A Sink leaks its node.
type Sink struct {
	Site
	Node Node
	Kind Kinds
	What string
}

// A Dispatch names the function Callee or, if Interface lists methods, the method
// Callee of every type that has them all.
type Dispatch struct {
	Callee    string
	Interface []string
}

// A Call passes nodes to a function, and takes its results.
type Call struct {
	Site
	Dispatch
	// Otherwise names the function that stands in while no type is known to fit.
	Otherwise     string
	Args, Results []Node
}

// A Source is a secret in a node.
type Source struct {
	Node   Node
	Origin string
	// Shared makes the memory that the node points to secret for all who hold it.
	Shared bool
	// Assumed keeps the secret within its function and what that calls.
	Assumed bool
}

// A Release is the dead end where a declassified value stops. If Written, only what
// is written through the node is declassified.
type Release struct {
	Node      Node
	Written   bool
	Directive token.Pos
}

// A Global is a function's node for the address of a package's variable.
type Global struct {
	Name string
	Node Node
}

// An Outcome is a secret that outlasts a call: in the variable Global if that is
// set, and otherwise in the parameter or result with the given Port.
type Outcome struct {
	Port   Port
	Global string
	Path   Path
	MAC    bool
	Origin string
}

// A Port numbers parameters from 0, and results down from -1.
type Port int

func (p Port) among(params, results []Node) Node {
	switch {
	case p >= 0 && int(p) < len(params):
		return params[p]
	case p < 0 && int(^p) < len(results):
		return results[^p]
	}
	return 0
}

// A Function is a graph. A closure's variables follow its parameters.
type Function struct {
	Name, File      string
	Params, Results []Node
	Edges           []Edge
	Calls           []Call
	Sinks           []Sink
	Sources         []Source
	Releases        []Release
	Globals         []Global
	// Fields has an entry for each node, and for node zero.
	Fields []Fields
	// Yields are the outcomes that need no secret from the caller. [Program.Solve] finds them.
	Yields []Outcome
}

// A Method names the function that an interface's method may run.
type Method struct{ Name, Function string }

// A Type is a set of methods.
type Type []Method

// A Handoff is a secret that was passed to a method of an interface, which a type of
// some importing package may turn out to have.
type Handoff struct {
	Dispatch
	Port   Port
	Path   Path
	MAC    bool
	Origin string
}

// A Package has the functions and types of one.
type Package struct {
	Functions []*Function
	Types     []Type
	// Handoffs are found by [Program.Solve].
	Handoffs []Handoff
}
