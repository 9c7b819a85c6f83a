package flow

import "testing"

// chain passes a secret through many nodes, and leaks it from some.
func chain(length int, leaking ...Node) *Package {
	f := &Function{Name: "f", Sources: []Source{{Node: 1, Origin: "key"}}, Fields: make([]Fields, length+1)}
	for n := Node(1); n < Node(length); n++ {
		f.Edges = append(f.Edges, Edge{Op: Move, From: n, To: n + 1})
	}
	for _, n := range leaking {
		f.Sinks = append(f.Sinks, Sink{Line: int(n), Node: n, Kind: Log})
	}
	return &Package{Functions: []*Function{f}}
}

func solve(pkg *Package) Findings {
	var p Program
	p.Add(*pkg)
	return p.Solve(pkg)
}

func TestOnlyALeakCutsASearchShort(t *testing.T) {
	const last = patience + 10
	if found := solve(chain(last, last)); found.Unfinished || len(found.Leaks) != 1 {
		t.Errorf("a distant leak gave %+v", found)
	}
	if found := solve(chain(last, 1, last)); !found.Unfinished || len(found.Leaks) != 1 {
		t.Errorf("a near leak and a distant one gave %+v", found)
	}
}
