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
	case does == sends && !isWrite(f):
		b.sink(flow.Send, "the outside, by "+name, slices.Concat(x.args[first:], b.answers(s, x))...)
	case writer >= 0:
		b.write(name, x, writer, parameters(s)[writer].Type())
	default:
		b.compute(f, name, does, x)
	}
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

func isWrite(f *types.Func) bool {
	return f.Signature().Recv() != nil && slices.Contains([]string{"Write", "WriteAt", "WriteString", "WriteByte", "WriteRune", "ReadFrom"}, f.Name())
}

// writerAmong is the place of the parameter that a function writes the others to, or -1.
func writerAmong(f *types.Func) int {
	if isWrite(f) {
		return 0
	}
	return slices.IndexFunc(parameters(f.Signature()), func(v *types.Var) bool { return typeName(v.Type()) == "io.Writer" })
}

// write gives a call's other arguments to a writer. That leaks them, unless the writer is
// plainly memory, a hash, an encryption, or code that is read.
func (b *builder) write(name string, x exchange, at int, t types.Type) {
	data, writer := b.fresh(), x.args[at]
	b.mix(data, slices.Delete(slices.Clone(x.args), at, at+1)...)
	var value ssa.Value
	if x.values != nil {
		value = unboxed(x.values[at])
		t = value.Type()
	}
	own := b.methodNamed(t, "Write")
	switch {
	case typeName(t) == "bytes.Buffer" || typeName(t) == "strings.Builder" || b.methodNamed(t, "BlockSize") != nil:
		b.store(writer, data)
	case resultOf(value) == "filippo.io/age.Encrypt" || variableOf(value) == "io.Discard":
	case variableOf(value) == "os.Stdout" || variableOf(value) == "os.Stderr":
		b.sink(flow.Log, "a log, by "+name, data)
	case own != nil && !types.IsInterface(t) && b.isRead(own.Obj().Pkg()) && !isAbstract(own.Obj().(*types.Func)):
		b.callMethod(own, []flow.Node{writer, data}, []flow.Node{0, 0})
	default:
		b.sink(flow.Send, "a writer, by "+name, data)
	}
}

func isAbstract(method *types.Func) bool { return types.IsInterface(method.Signature().Recv().Type()) }

func unboxed(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X
	case *ssa.ChangeInterface:
		return unboxed(v.X)
	}
	return v
}

// resultOf names the function that returned v, if that is plain.
func resultOf(v ssa.Value) string {
	if part, ok := v.(*ssa.Extract); ok {
		v = part.Tuple
	}
	if call, ok := v.(*ssa.Call); ok && call.Call.StaticCallee() != nil {
		return call.Call.StaticCallee().String()
	}
	return ""
}

// variableOf names the package's variable that v was read from, if any.
func variableOf(v ssa.Value) string {
	if load, ok := v.(*ssa.UnOp); ok {
		if global, ok := load.X.(*ssa.Global); ok {
			return global.String()
		}
	}
	return ""
}
