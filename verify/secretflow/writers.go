package secretflow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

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
