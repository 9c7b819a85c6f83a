package words

import (
	"go/types"
	"math"
	"math/big"
	"reflect"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// A supply gives the next word of a function's arguments, which are taken apart in order.
type supply func(smt.Word) *smt.Term

func constants(values []*big.Int) supply {
	return func(smt.Word) (t *smt.Term) {
		t, values = smt.Constant(values[0]), values[1:]
		return t
	}
}

func (m *machine) argument(t types.Type, next supply) value {
	array, ok := t.Underlying().(*types.Array)
	if !ok {
		return next(m.word(t))
	}
	elements := make(aggregate, m.length(smt.Int(array.Len())))
	for i := range elements {
		elements[i] = m.argument(array.Elem(), next)
	}
	return elements
}

// argumentsOf puts words together again, as the arguments of a compiled function.
func argumentsOf(function any, values []*big.Int) (arguments []reflect.Value) {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.Array:
			for i := range v.Len() {
				fill(v.Index(i))
			}
			return
		case v.CanInt():
			v.SetInt(values[0].Int64())
		case v.CanUint():
			v.SetUint(values[0].Uint64())
		case v.CanFloat():
			v.SetFloat(math.Float64frombits(values[0].Uint64()))
		default:
			v.SetBool(values[0].Sign() != 0)
		}
		values = values[1:]
	}
	for t := range reflect.TypeOf(function).Ins() {
		v := reflect.New(t).Elem()
		fill(v)
		arguments = append(arguments, v)
	}
	return arguments
}

// holds runs a compiled claim.
func holds(claim any, values []*big.Int) bool {
	defer func() { _ = recover() }()
	return reflect.ValueOf(claim).Call(argumentsOf(claim, values))[0].Bool()
}
