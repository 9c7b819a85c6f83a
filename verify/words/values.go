package words

import (
	"go/constant"
	"go/types"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// A value is one of the types below, a *cell for a pointer, or a *smt.Term for an integer,
// a bool or the bits of a float64. Only terms depend on the inputs.
type value any

type (
	// An aggregate is a struct, an array or a tuple. It never changes.
	aggregate []value
	slice     []*cell
	closure   struct {
		function *ssa.Function
		bindings aggregate
	}
	// exact is a big.Int.
	exact struct{ *smt.Term }
	// An opaque value may be passed around but not used. It says what it is.
	opaque string
)

// A cell is a variable: it has a value, or a part for each field or element.
type cell struct {
	value value
	parts []*cell
	// born is the guard that the variable was made under.
	born *guard
}

// merge is yes where the condition holds, and otherwise no.
func merge(condition *smt.Term, yes, no value) value {
	switch yes := yes.(type) {
	case *smt.Term:
		if no, ok := no.(*smt.Term); ok {
			return smt.If(condition, yes, no)
		}
	case exact:
		if no, ok := no.(exact); ok {
			return exact{smt.If(condition, yes.Term, no.Term)}
		}
	case aggregate:
		if no, ok := no.(aggregate); ok {
			return mergeEach(condition, yes, no)
		}
	case closure:
		if no, ok := no.(closure); ok && yes.function == no.function {
			return closure{yes.function, mergeEach(condition, yes.bindings, no.bindings)}
		}
	case slice:
		if no, ok := no.(slice); ok && len(yes) == len(no) && slices.Equal(yes[:cap(yes)], no[:cap(no)]) {
			return yes
		}
	case *cell, opaque:
		if yes == no {
			return yes
		}
	}
	return opaque("a pointer, slice or function that depends on the arguments")
}

func mergeEach(condition *smt.Term, yes, no aggregate) aggregate {
	merged := make(aggregate, len(yes))
	for i := range merged {
		merged[i] = merge(condition, yes[i], no[i])
	}
	return merged
}

// as refuses a value of any other kind.
func as[T any](m *machine, v value) T {
	t, ok := v.(T)
	if what, isOpaque := v.(opaque); isOpaque {
		panic(m.refusal("%s", what))
	} else if !ok {
		panic(m.refusal("this use of a value"))
	}
	return t
}

func (m *machine) term(v value) *smt.Term { return as[*smt.Term](m, v) }

// known returns an index or a length. A vast one becomes the largest int.
func (m *machine) known(v value) int {
	x := m.term(v).Value()
	switch {
	case x == nil:
		panic(m.refusal("an index or a length that depends on the arguments"))
	case x.BitLen() > 31:
		return x.Sign() * math.MaxInt
	}
	return int(x.Int64())
}

func (m *machine) length(v value) int {
	n := m.known(v)
	if n > maxLength {
		panic(m.refusal("more than %d elements", maxLength))
	}
	return n
}

var basicWords = map[types.BasicKind]smt.Word{
	types.Bool: {Bits: 1}, types.UntypedBool: {Bits: 1}, types.Float64: {Bits: 64},
	types.Uint8: {Bits: 8}, types.Uint16: {Bits: 16}, types.Uint32: {Bits: 32}, types.Uint64: {Bits: 64},
	types.Uint: {Bits: bits.UintSize}, types.Uintptr: {Bits: bits.UintSize},
	types.Int8: {Bits: 8, Signed: true}, types.Int16: {Bits: 16, Signed: true}, types.Int32: {Bits: 32, Signed: true},
	types.Int64: {Bits: 64, Signed: true}, types.Int: {Bits: bits.UintSize, Signed: true},
}

func kindOf(t types.Type) types.BasicKind {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return basic.Kind()
	}
	return types.Invalid
}

func (m *machine) word(t types.Type) smt.Word {
	w, ok := basicWords[kindOf(t)]
	if !ok {
		panic(m.refusal("a value of type %s here", t))
	}
	return w
}

func (m *machine) zero(t types.Type) value {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.String() == "math/big.Int" {
		return exact{smt.Int(0)}
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return (*cell)(nil)
	case *types.Slice:
		return slice(nil)
	case *types.Array:
		return slices.Repeat(aggregate{m.zero(t.Elem())}, m.length(smt.Int(t.Len())))
	case *types.Struct:
		fields := aggregate{}
		for field := range t.Fields() {
			fields = append(fields, m.zero(field.Type()))
		}
		return fields
	}
	if _, ok := basicWords[kindOf(t)]; ok {
		return smt.Int(0)
	}
	return opaque("a value of type " + t.String())
}

func (m *machine) constant(c *ssa.Const) value {
	_, isWord := basicWords[kindOf(c.Type())]
	switch {
	case c.Value == nil:
		return m.zero(c.Type())
	case c.Value.Kind() == constant.Bool && constant.BoolVal(c.Value):
		return smt.Int(1)
	case c.Value.Kind() == constant.Bool:
		return smt.Int(0)
	case kindOf(c.Type()) == types.Float64:
		return smt.Constant(new(big.Int).SetUint64(math.Float64bits(c.Float64())))
	case isWord || kindOf(c.Type()) == types.UntypedInt:
		x, _ := new(big.Int).SetString(constant.ToInt(c.Value).ExactString(), 10)
		return smt.Constant(x)
	}
	return opaque("a value of type " + c.Type().String())
}

func (m *machine) allocate(v value) *cell {
	parts, ok := v.(aggregate)
	if !ok {
		return &cell{value: v, born: m.guard}
	}
	c := &cell{parts: make([]*cell, len(parts))}
	for i, part := range parts {
		c.parts[i] = m.allocate(part)
	}
	return c
}

func (m *machine) load(c *cell) value {
	if _, ok := c.value.(exact); ok { // Such a copy shares its digits, until one grows.
		panic(m.refusal("a copy of a big.Int: use Set"))
	}
	if c.value != nil {
		return c.value
	}
	parts := make(aggregate, len(c.parts))
	for i, part := range c.parts {
		parts[i] = m.load(part)
	}
	return parts
}

// store changes a variable only where the running path's guard holds.
func (m *machine) store(c *cell, v value) {
	switch {
	case c.value == nil:
		for i, part := range c.parts {
			m.store(part, as[aggregate](m, v)[i])
		}
	case c.born == m.guard:
		c.value = v
	default:
		c.value = merge(m.guard.holds, v, c.value)
	}
}
