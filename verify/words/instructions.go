package words

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

const (
	nilPointer = "a pointer is nil"
	outOfRange = "an index is out of range"
)

func (p *path) get(m *machine, v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Const:
		return m.constant(v)
	case *ssa.Function:
		return closure{function: v}
	case *ssa.Global:
		return opaque("the variable " + v.Name() + ", which may change")
	}
	return p.registers[v]
}

func (p *path) all(m *machine, values []ssa.Value) aggregate {
	all := make(aggregate, len(values))
	for i, v := range values {
		all[i] = p.get(m, v)
	}
	return all
}

// evaluate runs an instruction that does not end a block. It returns nil if that always panics.
func (m *machine) evaluate(p *path, instruction ssa.Instruction) value {
	get := func(v ssa.Value) value { return p.get(m, v) }
	through := func(pointer ssa.Value, use func(*cell) value) value {
		if c := as[*cell](m, get(pointer)); c != nil {
			return use(c)
		}
		return m.panics(nilPointer)
	}
	switch i := instruction.(type) {
	case *ssa.BinOp:
		return m.binary(i.Op, i.X.Type(), m.term(get(i.X)), m.term(get(i.Y)))
	case *ssa.UnOp:
		if i.Op == token.MUL {
			return through(i.X, m.load)
		}
		return m.unary(i.Op, i.X.Type(), m.term(get(i.X)))
	case *ssa.Convert:
		return m.convert(i.X.Type(), i.Type(), m.term(get(i.X)))
	case *ssa.ChangeType:
		return get(i.X)
	case *ssa.Alloc:
		return m.allocate(m.zero(i.Type().Underlying().(*types.Pointer).Elem()))
	case *ssa.Store:
		return through(i.Addr, func(c *cell) value {
			m.store(c, get(i.Val))
			return aggregate{}
		})
	case *ssa.FieldAddr:
		return through(i.X, func(c *cell) value { return c.parts[i.Field] })
	case *ssa.Field:
		return as[aggregate](m, get(i.X))[i.Field]
	case *ssa.Extract:
		return as[aggregate](m, get(i.Tuple))[i.Index]
	case *ssa.Index:
		return element(m, as[aggregate](m, get(i.X)), get(i.Index))
	case *ssa.IndexAddr:
		return m.withElements(get(i.X), func(s slice) value { return element(m, s, get(i.Index)) })
	case *ssa.Slice:
		return m.withElements(get(i.X), func(s slice) value { return m.reslice(p, s, i) })
	case *ssa.SliceToArrayPointer:
		return m.arrayOf(as[slice](m, get(i.X)), i.Type().Underlying().(*types.Pointer).Elem().Underlying().(*types.Array))
	case *ssa.MakeSlice:
		return m.makeSlice(i.Type().Underlying().(*types.Slice).Elem(), m.length(get(i.Len)), m.length(get(i.Cap)))
	case *ssa.MakeClosure:
		return closure{i.Fn.(*ssa.Function), p.all(m, i.Bindings)}
	case *ssa.Call:
		if builtin, ok := i.Call.Value.(*ssa.Builtin); ok {
			return m.builtin(builtin, i.Call.Args, p.all(m, i.Call.Args))
		}
		return m.dispatch(as[closure](m, get(i.Call.Value)), p.all(m, i.Call.Args))
	}
	panic(m.refusal("the instruction %q in %s", instruction, instruction.Parent().Name()))
}

func element[S ~[]E, E any](m *machine, elements S, index value) value {
	if i := m.known(index); 0 <= i && i < len(elements) {
		return elements[i]
	}
	return m.panics(outOfRange)
}

// withElements takes a slice, or a pointer to an array.
func (m *machine) withElements(v value, use func(slice) value) value {
	switch array, ok := v.(*cell); {
	case !ok:
		return use(as[slice](m, v))
	case array == nil:
		return m.panics(nilPointer)
	default:
		return use(array.parts)
	}
}

func (m *machine) reslice(p *path, s slice, i *ssa.Slice) value {
	bound := func(v ssa.Value, absent int) int {
		if v == nil {
			return absent
		}
		return m.known(p.get(m, v))
	}
	low, high, most := bound(i.Low, 0), bound(i.High, len(s)), bound(i.Max, cap(s))
	if low < 0 || low > high || high > most || most > cap(s) {
		return m.panics(outOfRange)
	}
	return s[low:high:most]
}

func (m *machine) arrayOf(s slice, array *types.Array) value {
	n := m.length(smt.Int(array.Len()))
	switch {
	case n == 0: // The pointer would be nil just if the slice is, which is not tracked.
		panic(m.refusal("a conversion to an empty array"))
	case n > len(s):
		return m.panics("a slice is shorter than its array")
	}
	return &cell{parts: s[:n:n]}
}

func (m *machine) makeSlice(element types.Type, length, capacity int) value {
	if length < 0 || length > capacity {
		return m.panics("a length is out of range")
	}
	s := make(slice, capacity)
	for i := range s {
		s[i] = m.allocate(m.zero(element))
	}
	return s[:length]
}

func (m *machine) builtin(b *ssa.Builtin, operands []ssa.Value, args aggregate) value {
	switch name := b.Name(); name {
	case "len":
		return smt.Int(int64(len(as[slice](m, args[0]))))
	case "cap":
		return smt.Int(int64(cap(as[slice](m, args[0]))))
	case "copy":
		to, from := as[slice](m, args[0]), as[slice](m, args[1])
		n := min(len(to), len(from))
		m.store(&cell{parts: to[:n]}, m.load(&cell{parts: from[:n]}))
		return smt.Int(int64(n))
	case "clear":
		for _, c := range as[slice](m, args[0]) {
			m.store(c, m.zero(operands[0].Type().Underlying().(*types.Slice).Elem()))
		}
		return aggregate{}
	case "min", "max":
		if kindOf(operands[0].Type()) == types.Float64 {
			panic(m.refusal("%s of floats", name))
		}
		best, better := m.term(args[0]), smt.Min
		if name == "max" {
			better = smt.Max
		}
		for _, arg := range args[1:] {
			best = better(best, m.term(arg))
		}
		return best
	}
	panic(m.refusal("a call of %s", b.Name()))
}

// dispatch calls a function that package words defines, or else its source.
func (m *machine) dispatch(c closure, args aggregate) value {
	if known := library[c.function.String()]; known != nil {
		return known(m, args)
	}
	if declared := c.function.Object(); declared != nil && declared.Pkg() != nil && declared.Pkg().Path() == "math/big" {
		panic(m.refusal("%s", c.function))
	}
	if c.function.Blocks == nil {
		body, err := m.source.body(m.ctx, c.function)
		if err != nil {
			panic(abort{err})
		}
		if body == nil {
			panic(m.refusal("%s, which is assembly or another package's generic function", c.function))
		}
		c.function = body
	}
	return m.call(c, args)
}
