package chroma

import (
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
)

// A choice is the part of a request that picks records.
type choice struct {
	IDs           []string
	Where         any
	WhereDocument any `json:"where_document"`
}

// selection takes a nil limit to mean none.
func (c choice) selection(limit *uint32) (s sotto.Selection, err error) {
	if c.Where != nil {
		if s.Where, err = filterOf(c.Where); err != nil {
			return s, err
		}
	}
	if c.WhereDocument != nil {
		if s.Document, err = documentTestOf(c.WhereDocument); err != nil {
			return s, err
		}
	}
	if s.IDs = c.IDs; limit != nil {
		if s.Limit = whole(*limit); s.Limit == 0 {
			s.IDs = []string{}
		}
	}
	return s, nil
}

// only returns the one member that each level of Chroma's filters has.
func only(clause any, what string) (name string, value any, err error) {
	members, _ := clause.(object)
	if len(members) != 1 {
		return "", nil, rest.Invalid.Errorf("each level of %s must be an object with exactly one key", what)
	}
	for name, value = range members { //nolint:revive // it takes the one member
	}
	return name, value, nil
}

// clausesOf parses the operands of $and or $or.
func clausesOf[T any](operator string, operand any, parse func(any) (T, error)) ([]T, error) {
	list, _ := operand.([]any)
	if len(list) == 0 {
		return nil, rest.Invalid.Errorf("%s needs a list of at least one clause", operator)
	}
	clauses := make([]T, len(list))
	for i, clause := range list {
		var err error
		if clauses[i], err = parse(clause); err != nil {
			return nil, err
		}
	}
	return clauses, nil
}

// filterOf translates a where clause. Sotto's operators look at a value and at
// its elements alike. Of Chroma's, $contains looks only at elements, and the others never do.
func filterOf(where any) (sotto.Filter, error) {
	field, condition, err := only(where, "where")
	switch {
	case err != nil:
		return nil, err
	case field == "$and" || field == "$or":
		clauses, err := clausesOf(field, condition, filterOf)
		return sotto.Filter{field: clauses}, err
	case strings.HasPrefix(field, "$"):
		return nil, rest.Invalid.Errorf("where has the operator %.40q in place of a field, $and or $or", field)
	case field == "#document":
		return nil, rest.Invalid.Errorf("where cannot test #document: use where_document")
	}
	operator, operand := "$eq", condition
	if _, explicit := condition.(object); explicit {
		if operator, operand, err = only(condition, "where"); err != nil {
			return nil, err
		}
	}
	rule, known := operators[operator]
	switch {
	case !known:
		return nil, rest.Invalid.Errorf("where has the unknown operator %.40q", operator)
	case !rule.takes(operand):
		return nil, rest.Invalid.Errorf("%s on the field %.80q needs %s", operator, field, rule.operand)
	}
	test := sotto.Filter{rule.sotto: operand, "$array": rule.elements}
	if rule.negated {
		test = sotto.Filter{"$not": test}
	}
	return sotto.Filter{field: test}, nil
}

type operandRule struct {
	operand string
	takes   func(any) bool
}

var (
	anyScalar = operandRule{"a string, a number or a boolean", func(v any) bool { return scalarOf(v) != noScalar }}
	anyNumber = operandRule{"a number", func(v any) bool { return scalarOf(v) == numeric }}
	anyList   = operandRule{"a list of strings, of numbers or of booleans", uniform}
)

var operators = map[string]struct {
	operandRule
	sotto             string
	negated, elements bool
}{
	"$eq":           {operandRule: anyScalar, sotto: "$eq"},
	"$ne":           {operandRule: anyScalar, sotto: "$eq", negated: true},
	"$gt":           {operandRule: anyNumber, sotto: "$gt"},
	"$gte":          {operandRule: anyNumber, sotto: "$gte"},
	"$lt":           {operandRule: anyNumber, sotto: "$lt"},
	"$lte":          {operandRule: anyNumber, sotto: "$lte"},
	"$in":           {operandRule: anyList, sotto: "$in"},
	"$nin":          {operandRule: anyList, sotto: "$in", negated: true},
	"$contains":     {operandRule: anyScalar, sotto: "$eq", elements: true},
	"$not_contains": {operandRule: anyScalar, sotto: "$eq", elements: true, negated: true},
}
