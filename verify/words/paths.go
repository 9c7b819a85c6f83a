package words

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// A guard is the condition under which a path runs. The guards of paths that are alive
// together exclude each other, so they can all share one memory.
type guard struct {
	holds *smt.Term
	// The two sides of a branch know what they split from, to become it again when they meet.
	parent, sibling *guard
}

func (g *guard) split(condition *smt.Term) (yes, no *guard) {
	yes = &guard{holds: smt.Both(g.holds, condition), parent: g}
	no = &guard{holds: smt.Both(g.holds, smt.Not(condition)), parent: g, sibling: yes}
	yes.sibling = no
	return yes, no
}

func (g *guard) or(other *guard) *guard {
	if g.sibling == other {
		return g.parent
	}
	return &guard{holds: smt.Either(g.holds, other.holds)}
}

// A path waits at the start of a block, after its phis.
type path struct {
	block     *ssa.BasicBlock
	guard     *guard
	registers map[ssa.Value]value
	// The path with the lowest turn runs next. Any order is right, but in this one the
	// sides of a branch meet again, and do so before a loop's next round.
	turn int
}

// A frame is one call.
type frame struct {
	*machine
	places  map[*ssa.BasicBlock]int
	waiting []*path
	result  value
}

// call returns nil if every path through the function panics.
func (m *machine) call(c closure, arguments []value) value {
	if m.depth++; m.depth > maxDepth {
		panic(m.refusal("calls more than %d deep", maxDepth))
	}
	entry := &path{block: c.function.Blocks[0], guard: m.guard, registers: map[ssa.Value]value{}}
	for i, parameter := range c.function.Params {
		entry.registers[parameter] = arguments[i]
	}
	for i, free := range c.function.FreeVars {
		entry.registers[free] = c.bindings[i]
	}
	f := &frame{machine: m, places: placesOf(c.function), waiting: []*path{entry}}
	guard, at := m.guard, m.at
	for len(f.waiting) > 0 {
		next := slices.MinFunc(f.waiting, func(a, b *path) int { return cmp.Compare(a.turn, b.turn) })
		f.waiting = slices.DeleteFunc(f.waiting, func(p *path) bool { return p == next })
		f.run(next)
	}
	m.guard, m.at = guard, at
	m.depth--
	return f.result
}

// placesOf numbers blocks in reverse postorder, with a loop's body before its exit.
func placesOf(f *ssa.Function) map[*ssa.BasicBlock]int {
	places, next := map[*ssa.BasicBlock]int{}, len(f.Blocks)
	var visit func(b *ssa.BasicBlock)
	visit = func(b *ssa.BasicBlock) {
		if _, seen := places[b]; !seen {
			places[b] = 0
			for _, successor := range slices.Backward(b.Succs) {
				visit(successor)
			}
			places[b], next = next, next-1
		}
	}
	visit(f.Blocks[0])
	return places
}

// run takes a path through its block.
func (f *frame) run(p *path) {
	f.guard = p.guard
	last := p.block.Instrs[len(p.block.Instrs)-1]
	if _, ok := last.(*ssa.Panic); ok { // How its message is made does not matter.
		f.enter(last)
		f.panics("it calls panic")
		return
	}
	for _, instruction := range p.block.Instrs {
		f.enter(instruction)
		switch i := instruction.(type) {
		case *ssa.Phi:
		case *ssa.Jump:
			f.follow(p, 0)
		case *ssa.If:
			f.branch(p, f.term(p.get(f.machine, i.Cond)))
		case *ssa.Return:
			f.finish(p.all(f.machine, i.Results))
		default:
			result := f.evaluate(p, instruction)
			if result == nil {
				return
			}
			if register, ok := instruction.(ssa.Value); ok {
				p.registers[register] = result
			}
		}
	}
}

func (m *machine) enter(i ssa.Instruction) {
	if i.Pos().IsValid() {
		m.at = i.Parent().Prog.Fset.Position(i.Pos())
	}
	if m.steps++; m.steps > maxSteps {
		panic(m.refusal("a run of more than %d steps", maxSteps))
	}
}

func (f *frame) branch(p *path, condition *smt.Term) {
	if known := condition.Value(); known != nil {
		f.follow(p, 1-known.Sign())
		return
	}
	if f.branches++; f.branches > maxBranches {
		panic(f.refusal("more than %d branches on the arguments: does a loop's bound depend on them?", maxBranches))
	}
	yes, no := p.guard.split(condition)
	f.follow(&path{block: p.block, guard: no, registers: maps.Clone(p.registers)}, 1)
	f.follow(&path{block: p.block, guard: yes, registers: p.registers}, 0)
}

// follow moves a path to one of its block's successors, and joins it with any that waits there.
func (f *frame) follow(p *path, successor int) {
	from, to := p.block, p.block.Succs[successor]
	edge := slices.Index(to.Preds, from)
	if successor == 1 && from.Succs[0] == to { // Each side has its own edge.
		edge += 1 + slices.Index(to.Preds[edge+1:], from)
	}
	phis := map[ssa.Value]value{}
	for _, instruction := range to.Instrs {
		if phi, ok := instruction.(*ssa.Phi); ok {
			phis[phi] = p.get(f.machine, phi.Edges[edge])
		}
	}
	maps.Copy(p.registers, phis)

	p.block, p.turn = to, 2*f.places[to]
	if f.places[to] <= f.places[from] {
		for _, latch := range to.Preds {
			p.turn = max(p.turn, 2*f.places[latch]+1)
		}
	}
	for _, other := range f.waiting {
		if other.block == p.block && other.turn == p.turn {
			for register, v := range other.registers {
				other.registers[register] = merge(p.guard.holds, p.registers[register], v)
			}
			other.guard = other.guard.or(p.guard)
			return
		}
	}
	f.waiting = append(f.waiting, p)
}

func (f *frame) finish(results aggregate) {
	var result value = results
	if len(results) == 1 {
		result = results[0]
	}
	if f.result != nil {
		result = merge(f.guard.holds, result, f.result)
	}
	f.result = result
}
