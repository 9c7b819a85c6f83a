package secretflow

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// A map is a pointer to these two fields.
const mapKey, mapValue = "[key]", "[value]"

func (b *builder) instruction(i ssa.Instruction) {
	switch i := i.(type) {
	case ssa.CallInstruction:
		b.call(i)
	case ssa.Value:
		b.value(i)
	case *ssa.DebugRef:
		if origin := b.secretVariable(i); origin != "" {
			b.mark(b.node(i.X), i.X.Type(), origin)
		}
	case *ssa.Store:
		b.store(b.node(i.Addr), b.node(i.Val))
		if k, _ := b.of(holder(i.Addr)); is[*types.Slice](i.Val.Type()) || is[*types.Pointer](i.Val.Type()) {
			b.mark(b.node(i.Val), i.Val.Type(), k.Origin)
		}
	case *ssa.Send:
		b.store(b.node(i.Chan), b.node(i.X))
	case *ssa.MapUpdate:
		b.hash(i.Key)
		b.store(b.offset(b.node(i.Map), mapKey), b.node(i.Key))
		b.store(b.offset(b.node(i.Map), mapValue), b.node(i.Value))
	case *ssa.If:
		b.sink(flow.Branch, "a branch", b.node(i.Cond))
	case *ssa.Panic:
		b.sink(flow.Error, "a panic", b.node(i.X))
	case *ssa.Return:
		for place, v := range i.Results {
			if directive := b.marks.released[i.Parent().Signature.Results().At(place)]; directive.IsValid() {
				b.release(b.node(v), directive, false)
			} else if b.within.IsValid() {
				b.release(b.node(v), b.within, false)
			} else {
				b.move(b.graph.Results[place], b.node(v))
			}
		}
	}
}

func (b *builder) secretVariable(ref *ssa.DebugRef) (origin string) {
	v, _ := ref.Object().(*types.Var)
	return b.secret[v]
}

func (b *builder) value(v ssa.Value) {
	to := b.node(v)
	switch v := v.(type) {
	case *ssa.Phi:
		for _, from := range v.Edges {
			b.move(to, b.node(from))
		}
	case *ssa.Extract:
		b.move(to, b.part(v.Tuple, v.Index))
	case *ssa.ChangeType:
		b.move(to, b.node(v.X))
		if origin := b.secretWithin(v.X.Type()); b.secretWithin(v.Type()) == "" {
			b.source(to, origin) // The new type has lost the marks of the fields.
		}
	case *ssa.SliceToArrayPointer:
		b.move(to, b.node(v.X))
	case *ssa.ChangeInterface:
		b.rebox(to, v.X, v.Type())
	case *ssa.TypeAssert:
		b.rebox(to, v.X, v.AssertedType)
	case *ssa.MakeInterface:
		b.box(to, v)
	case *ssa.MakeClosure:
		b.functionValue(to, v.Fn.(*ssa.Function), b.each(v.Bindings))
	case *ssa.Convert:
		b.convert(to, v.X, v.Type())
	case *ssa.MultiConvert:
		b.convert(to, v.X, v.Type())
	case *ssa.BinOp:
		b.binary(to, v)
	case *ssa.UnOp:
		if v.Op == token.MUL || v.Op == token.ARROW {
			b.edge(flow.Load, b.node(v.X), to, "")
		} else {
			b.mix(to, b.node(v.X))
		}
	case *ssa.Field:
		b.field(flow.Field, to, b.node(v.X), v.X.Type(), v.Field)
	case *ssa.FieldAddr:
		b.field(flow.Offset, to, b.node(v.X), pointee(core(v.X.Type())), v.Field)
	case *ssa.Index:
		b.element(to, v.X, "an index", v.Index)
	case *ssa.IndexAddr:
		b.element(to, v.X, "an index", v.Index)
	case *ssa.Slice:
		b.element(to, v.X, "a slice bound", v.Low, v.High, v.Max)
	case *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan:
		for _, size := range v.(ssa.Instruction).Operands(nil) {
			b.sink(flow.Index, "an allocation's size", b.node(*size))
		}
	case *ssa.Lookup:
		b.hash(v.Index)
		b.mix(to, b.node(v.Index))
		if b.move(to, b.load(b.offset(b.node(v.X), mapValue))); v.CommaOk {
			b.mix(b.part(v, 1), b.load(b.offset(b.node(v.X), mapKey)))
		}
	case *ssa.Next:
		b.next(v)
	case *ssa.Select:
		received := 2 // after the index and the flag
		for _, state := range v.States {
			if state.Send != nil {
				b.store(b.node(state.Chan), b.node(state.Send))
				continue
			}
			b.move(b.part(v, received), b.load(b.node(state.Chan)))
			received++
		}
	}
}

func (b *builder) each(values []ssa.Value) (nodes []flow.Node) {
	for _, v := range values {
		nodes = append(nodes, b.node(v))
	}
	return nodes
}

// field applies a field's mark, which holds whatever is stored there.
func (b *builder) field(op flow.Op, to, from flow.Node, of types.Type, i int) {
	field, name := fieldOf(of, i), fieldName(of, i)
	switch k, marked := b.of(field); {
	case !marked && b.secretType(field.Type()) != "":
		b.source(to, b.secretType(field.Type()))
	case !marked:
		b.edge(op, from, to, name)
	case k.Origin != "":
		b.source(to, k.Origin)
	case k.directive.IsValid():
		b.release(b.derive(op, from, name), k.directive, false)
		b.release(to, k.directive, true)
	}
}

func (b *builder) element(to flow.Node, of ssa.Value, what string, indices ...ssa.Value) {
	b.move(to, b.node(of))
	b.sink(flow.Index, what, b.each(indices)...)
	b.mix(to, b.each(indices)...)
}

func (b *builder) hash(key ssa.Value) {
	if !isAddress(key.Type()) {
		b.sink(flow.VarTime, "a map's key", b.revealing(b.node(key), key.Type()))
	}
}

func (b *builder) next(v *ssa.Next) {
	over := b.node(v.Iter.(*ssa.Range).X)
	if v.IsString {
		b.sink(flow.VarTime, "a decoding of UTF-8", over)
		b.mix(b.part(v, 2), over)
		return
	}
	b.move(b.part(v, 1), b.load(b.offset(over, mapKey)))
	b.move(b.part(v, 2), b.load(b.offset(over, mapValue)))
}

func (b *builder) convert(to flow.Node, from ssa.Value, t types.Type) {
	if isAddress(t) && isAddress(from.Type()) {
		b.move(to, b.node(from))
		return
	}
	isText := func(t types.Type) bool {
		s, ok := core(t).(*types.Slice)
		return isBasic(t, types.IsString) || ok && types.Identical(s.Elem().Underlying(), types.Typ[types.Byte])
	}
	if isText(t) != isText(from.Type()) && (isBasic(t, types.IsString) || isBasic(from.Type(), types.IsString)) {
		b.sink(flow.VarTime, "a conversion of UTF-8", b.node(from))
	}
	b.mix(to, b.node(from))
}

func (b *builder) binary(to flow.Node, v *ssa.BinOp) {
	x, y, t := b.node(v.X), b.node(v.Y), v.X.Type()
	switch v.Op {
	case token.QUO, token.REM:
		// The compiler divides an integer by a constant with a multiplication.
		if _, constant := v.Y.(*ssa.Const); !constant || !isBasic(t, types.IsInteger) {
			b.sink(flow.VarTime, "a division", x, y)
		}
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		if isAddress(t) || isEmpty(v.X) || isEmpty(v.Y) {
			return
		}
		if !isBasic(t, types.IsNumeric|types.IsBoolean) {
			x = b.revealing(x, t)
			b.sink(flow.VarTime, "a comparison that stops at the first difference", x, y)
		}
	}
	b.mix(to, x, y)
}

// isEmpty reports whether comparing with v tells no more than a length.
func isEmpty(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && (c.IsNil() || c.Value != nil && c.Value.ExactString() == `""`)
}
