package secretflow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// library stands in for a function whose body is not read.
func (b *builder) library(f *types.Func, x exchange) {
	s, name := f.Signature(), f.Pkg().Name()+"."+f.Name()
	if s.Recv() != nil {
		name = f.Pkg().Name() + strings.TrimPrefix(typeName(s.Recv().Type()), f.Pkg().Path()) + "." + f.Name()
	}
	first := len(parameters(s)) - s.Params().Len()
	does, writer := behaviourOf(f), writerAmong(f)
	switch {
	case does == hides:
		b.keepPrefix(f, x)
	case does == logs:
		b.sink(flow.Log, "a log, by "+name, x.args[first:]...)
	case does == fails:
		b.sink(flow.Error, "an error, by "+name, x.args...)
	case does == carries:
		b.carry(f, name, x)
	case writer >= 0:
		b.write(name, x, writer, parameters(s)[writer].Type())
	case does == sends:
		b.send(s, name, first, x)
	default:
		b.compute(f, name, does, x)
	}
}

// send leaks a call's arguments from first on. The receiver is left out, since a client holds its own keys.
func (b *builder) send(s *types.Signature, name string, first int, x exchange) {
	leaked := slices.Concat(x.args[first:], b.answers(s, x))
	for i, n := range x.results {
		if t := s.Results().At(i).Type(); is[*types.Map](t) {
			leaked = append(leaked, n) // What is stored in a header is sent.
		} else if is[*types.Slice](t) || isBasic(t, types.IsString) {
			b.mix(n, x.args[:first]...)
		}
	}
	b.sink(flow.Send, "the outside, by "+name, leaked...)
}

// keepPrefix passes on what a cipher's output is appended to, unless that is plainly empty.
func (b *builder) keepPrefix(f *types.Func, x exchange) {
	at := slices.IndexFunc(parameters(f.Signature()), func(v *types.Var) bool { return v.Name() == "dst" || v.Name() == "out" })
	if at < 0 || len(x.results) == 0 || !is[*types.Slice](f.Signature().Results().At(0).Type()) {
		return
	}
	if x.values == nil || !isEmptySlice(x.values[at]) {
		b.edge(flow.Copy, x.args[at], x.results[0], "")
	}
}

func isEmptySlice(v ssa.Value) bool {
	s, ok := v.(*ssa.Slice)
	if !ok {
		return false
	}
	high, ok := s.High.(*ssa.Const)
	return ok && high.Int64() == 0
}

// answers are the results of the functions among a call's arguments, such as a server's handlers.
func (b *builder) answers(s *types.Signature, x exchange) (nodes []flow.Node) {
	for i, v := range parameters(s) {
		if callback, ok := core(v.Type()).(*types.Signature); ok {
			for r := range callback.Results().Len() {
				nodes = append(nodes, b.load(b.slot(x.args[i], ^flow.Port(r))))
			}
		}
	}
	return nodes
}

func (b *builder) compute(f *types.Func, name string, does behaviour, x exchange) {
	s := f.Signature()
	writes := destinations(f.Name(), s)
	switch does {
	case unknown:
		b.sink(flow.VarTime, name+", whose code is not read", x.args...)
		writes = writableParameters(s)
	case computesInVariableTime:
		b.sink(flow.VarTime, "variable-time "+name, x.args...)
	case fillsFirst:
		writes, x.results = []int{len(x.args) - s.Params().Len()}, withoutCounts(s, x.results)
	case decodes:
		b.sink(flow.VarTime, "variable-time "+name, x.args...)
		fallthrough
	case fillsLast:
		writes, x.results = []int{len(x.args) - 1}, withoutCounts(s, x.results)
	}
	if f.Name() == "Sum" && len(x.values) == 2 && resultOf(x.values[0]) == "crypto/hmac.New" {
		b.edge(flow.Tag, x.args[0], x.results[0], "")
		x.args = []flow.Node{0, x.args[1]}
	}
	b.opaque(s, x, writes)
	// A function that returns what it wrote, as those of math/big do, returns the same memory.
	if len(x.results) > 0 && slices.Contains(writes, 0) && types.Identical(s.Results().At(0).Type(), parameters(s)[0].Type()) {
		b.move(x.results[0], x.args[0])
	}
}

// destinations are the parameters that a function of a known library writes.
func destinations(name string, s *types.Signature) (places []int) {
	for i, v := range parameters(s) {
		if v.Name() == "dst" || v.Name() == "out" || i == 1 && (name == "ConstantTimeCopy" || name == "ReadAtLeast") {
			places = append(places, i)
		}
	}
	if s.Recv() == nil || !writable(s.Recv().Type()) || len(places) > 0 {
		return places
	}
	for v := range s.Results().Variables() {
		if !inert(v.Type()) && !types.Identical(v.Type(), s.Recv().Type()) {
			return nil
		}
	}
	return []int{0}
}

func withoutCounts(s *types.Signature, results []flow.Node) []flow.Node {
	results = slices.Clone(results)
	for i := range results {
		if isBasic(s.Results().At(i).Type(), types.IsInteger) {
			results[i] = 0
		}
	}
	return results
}
