package secretflow

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

var errorInterface = types.Universe.Lookup("error").Type().Underlying().(*types.Interface)

// inert reports whether a type is never followed. Making an error of a secret is itself a
// leak, and contexts would join everything to everything.
func inert(t types.Type) bool {
	return types.Unalias(t) == types.Universe.Lookup("error").Type() || typeName(t) == "context.Context"
}

// typeName is the qualified name of a defined type or a pointer to one, or empty.
func typeName(t types.Type) string {
	if named, ok := pointee(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return named.Obj().Pkg().Path() + "." + named.Obj().Name()
	}
	return ""
}

// pointee is what t points to, or else t.
func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		t = p.Elem()
	}
	return types.Unalias(t)
}

// core is the underlying type or, for a type parameter, that of the first term of its constraint.
func core(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.TypeParam); ok {
		for embedded := range p.Underlying().(*types.Interface).EmbeddedTypes() {
			if union, ok := embedded.(*types.Union); ok {
				embedded = union.Term(0).Type()
			}
			if !types.IsInterface(embedded) {
				return embedded.Underlying()
			}
		}
	}
	return t.Underlying()
}

func is[T types.Type](t types.Type) bool {
	_, ok := core(t).(T)
	return ok
}

func isBasic(t types.Type, info types.BasicInfo) bool {
	b, ok := core(t).(*types.Basic)
	return ok && b.Info()&info != 0
}

// isAddress reports whether comparing values of a type compares only where they are.
func isAddress(t types.Type) bool {
	return is[*types.Pointer](t) || is[*types.Chan](t) || core(t) == types.Typ[types.UnsafePointer]
}

// writable reports whether a callee can change what its caller sees through a value.
func writable(t types.Type) bool {
	return isAddress(t) || is[*types.Slice](t) || is[*types.Map](t) || is[*types.Interface](t)
}

func fieldOf(t types.Type, i int) *types.Var { return core(t).(*types.Struct).Field(i).Origin() }

// fieldName is a field's step in a path. It tells most structs apart, yet is the same in all
// that convert to each other, and in all instances of a generic one.
func fieldName(t types.Type, i int) string {
	s := core(t).(*types.Struct)
	return fmt.Sprintf("%s%d/%d", s.Field(i).Name(), i, s.NumFields())
}

// secretType returns the origin of a marked type that t is, or is a pointer, slice or array of.
func (m *marks) secretType(t types.Type) string {
	for seen := []types.Type{}; !slices.Contains(seen, t); {
		seen = append(seen, t)
		if named, ok := types.Unalias(t).(*types.Named); ok {
			if k, ok := m.of(named.Obj()); ok {
				return k.Origin
			}
		}
		if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok && !is[*types.Map](t) {
			t = container.Elem()
		}
	}
	return ""
}

// secretWithin returns the origin of a marked field or type that reflection could reach from t.
func (m *marks) secretWithin(t types.Type) string {
	if len(m.objects) == 0 {
		return ""
	}
	return m.search(t, map[types.Type]bool{})
}

func (m *marks) search(t types.Type, seen map[types.Type]bool) string {
	if seen[t] {
		return ""
	}
	seen[t] = true
	if origin := m.secretType(t); origin != "" {
		return origin
	}
	switch t := t.Underlying().(type) {
	case interface{ Elem() types.Type }:
		return m.search(t.Elem(), seen)
	case *types.Struct:
		for field := range t.Fields() {
			k, marked := m.of(field.Origin())
			if !marked {
				k.Origin = m.search(field.Type(), seen)
			}
			if k.Origin != "" {
				return k.Origin
			}
		}
	}
	return ""
}

// fieldsOf returns the fields that code which is read can reach from a value of some type.
func (t *translator) fieldsOf(root types.Type) flow.Fields {
	if fields, ok := t.fields[root]; ok {
		return fields
	}
	names, seen := []string(nil), map[types.Type]bool{}
	for queue := []types.Type{root}; len(queue) > 0; queue = queue[1:] {
		next := types.Unalias(queue[0])
		if seen[next] || inert(next) {
			continue
		}
		seen[next] = true
		if named, ok := next.(*types.Named); ok {
			queue = slices.AppendSeq(queue, named.TypeArgs().Types())
		}
		switch next := core(next).(type) {
		case *types.Interface:
			t.fields[root] = flow.Fields{} // It may hold anything.
			return t.fields[root]
		case *types.Map:
			queue = append(queue, next.Key(), next.Elem())
		case interface{ Elem() types.Type }:
			queue = append(queue, next.Elem())
		case *types.Signature:
			for _, v := range slices.AppendSeq(parameters(next), next.Results().Variables()) {
				queue = append(queue, v.Type())
			}
		case *types.Struct:
			for i := range next.NumFields() {
				if field := next.Field(i); field.Exported() || t.isRead(field.Pkg()) {
					names, queue = append(names, fieldName(next, i)), append(queue, field.Type())
				}
			}
		}
	}
	t.fields[root] = flow.FieldsOf(names)
	return t.fields[root]
}
