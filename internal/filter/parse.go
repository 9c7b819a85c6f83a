package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits on a filter.
const (
	maxBytes    = 4 << 20
	maxDepth    = 32 // of objects and arrays
	maxClauses  = 1024
	maxExponent = 999_999_999
)

// Parse reads a filter of at most 4 MiB, 32 levels and 1,024 clauses.
func Parse(text []byte) (*Filter, error) {
	var p parser
	root, err := p.parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid filter: %w", err)
	}
	return &Filter{root: root, empty: !p.hasCondition}, nil
}

type parser struct {
	clauses      int
	hasCondition bool
}

func (p *parser) parse(text []byte) (node, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxBytes>>20)
	}
	if !utf8.Valid(text) {
		return nil, errors.New("not valid UTF-8")
	}
	source := string(text)
	decoder := json.NewDecoder(strings.NewReader(source))
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil {
		return nil, fmt.Errorf(`not JSON such as {"year": 2024}: %w`, err)
	}
	if rest := strings.TrimSpace(source[decoder.InputOffset():]); rest != "" {
		return nil, fmt.Errorf("trailing text %.20q", rest)
	}
	if err := checkValue(string(raw), 0); err != nil {
		return nil, err
	}
	return p.filter(string(raw))
}

// checkValue refuses what JSON allows and a filter does not.
func checkValue(raw string, depth int) (err error) {
	if kindOf(raw) == kindNumber {
		if _, _, exponent := splitNumber(raw); max(exponent, -exponent) > maxExponent {
			return fmt.Errorf("the exponent of %.40s is out of range", raw)
		}
	}
	if !isContainer(raw) {
		return nil
	}
	if depth == maxDepth {
		return fmt.Errorf("nested more than %d levels deep", maxDepth)
	}
	seen := map[string]bool{}
	members(raw, func(name, member string) bool {
		if seen[name] {
			err = fmt.Errorf("duplicate key %.80q: put its conditions in one object, or use $and", name)
			return false
		}
		seen[name] = kindOf(raw) == kindObject
		err = checkValue(member, depth+1)
		return err == nil
	})
	return err
}

// each parses every member of an object or array as a clause.
func (p *parser) each(raw string, parse func(name, raw string) (node, error)) (nodes []node, err error) {
	members(raw, func(name, raw string) bool {
		if p.clauses++; p.clauses > maxClauses {
			err = fmt.Errorf("more than %d clauses: list many values with $in", maxClauses)
			return false
		}
		var n node
		n, err = parse(name, raw)
		nodes = append(nodes, n)
		return err == nil
	})
	return nodes, err
}

func (p *parser) filter(raw string) (node, error) {
	if kindOf(raw) != kindObject {
		return nil, wrongType("a filter", "an object", raw)
	}
	nodes, err := p.each(raw, p.clause)
	return allOf(nodes), err
}

func allOf(nodes []node) node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	return and(nodes)
}

func (p *parser) clause(name, raw string) (node, error) {
	switch name {
	case "$and":
		nodes, err := p.filters(name, raw)
		return allOf(nodes), err
	case "$or":
		nodes, err := p.filters(name, raw)
		return or(nodes), err
	case "$not":
		n, err := p.filter(raw)
		return not{n}, err
	}
	if isOperator(name) {
		return nil, fmt.Errorf("unknown operator %.80q here: expected a field's name, $and, $or or $not", name)
	}
	p.hasCondition = true
	if !hasOperator(raw) {
		return oneOf(name, raw), nil
	}
	n, err := p.operators(name, raw)
	if err != nil {
		return nil, fmt.Errorf("field %.80q: %w", name, err)
	}
	return n, nil
}

func (p *parser) filters(operator, raw string) ([]node, error) {
	if kindOf(raw) != kindArray {
		return nil, wrongType(operator, "an array of filters", raw)
	}
	nodes, err := p.each(raw, func(_, raw string) (node, error) { return p.filter(raw) })
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("%s needs at least one filter", operator)
	}
	return nodes, err
}

func (p *parser) operators(path, raw string) (node, error) {
	nodes, err := p.each(raw, func(operator, operand string) (node, error) {
		return p.operator(path, operator, operand)
	})
	return allOf(nodes), err
}

func (p *parser) operator(path, operator, operand string) (node, error) {
	kind := kindOf(operand)
	switch operator {
	case "$eq", "$ne":
		return negateIf(operator == "$ne", oneOf(path, operand)), nil
	case "$in", "$nin":
		if kind != kindArray {
			return nil, wrongType(operator, "an array", operand)
		}
		var values []string
		members(operand, func(_, raw string) bool {
			values = append(values, raw)
			return true
		})
		return negateIf(operator == "$nin", oneOf(path, values...)), nil
	case "$gt", "$gte", "$lt", "$lte":
		if kind != kindNumber && kind != kindString {
			return nil, wrongType(operator, "a number or a string", operand)
		}
		return condition{field{path: path}, bounded(operator, operand)}, nil
	case "$exists", "$array":
		if kind != kindTrue && kind != kindFalse {
			return nil, wrongType(operator, "true or false", operand)
		}
		accepted := interval{[]byte{kindNull}, []byte{kinds}}
		if operator == "$array" {
			accepted = interval{[]byte{kindArray}, []byte{kindArray + 1}}
		}
		return negateIf(kind == kindFalse, condition{field{path: path}, accepted}), nil
	case "$not":
		if !hasOperator(operand) {
			return nil, wrongType(operator, `an object of operators, such as {"$gt": 1}`, operand)
		}
		n, err := p.operators(path, operand)
		return not{n}, err
	}
	return nil, fmt.Errorf("unknown operator %.80q: expected $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $exists, $array or $not", operator)
}

func isOperator(name string) bool { return strings.HasPrefix(name, "$") }

func hasOperator(raw string) (found bool) {
	if kindOf(raw) == kindObject {
		members(raw, func(name, _ string) bool {
			found = isOperator(name)
			return !found
		})
	}
	return found
}

func oneOf(path string, values ...string) node {
	f := field{path: path}
	var keys [][]byte
	for _, raw := range values {
		keys = append(keys, appendKey(nil, raw))
		if kindOf(raw) == kindNull {
			keys = append(keys, []byte{kindMissing})
		}
		f.deep = f.deep || isContainer(raw)
	}
	return condition{f, newSet(keys)}
}

// bounded returns the keys of the operand's kind that lie on one side of it.
func bounded(operator, operand string) interval {
	bound := appendKey(nil, operand)
	if operator == "$gt" || operator == "$lte" {
		bound = append(bound, 0) // the very next key
	}
	if operator == "$gt" || operator == "$gte" {
		return interval{bound, []byte{bound[0] + 1}}
	}
	return interval{bound[:1], bound}
}

func negateIf(negate bool, n node) node {
	if negate {
		return not{n}
	}
	return n
}

func wrongType(what, want, got string) error {
	return fmt.Errorf("%s needs %s, not %.40s", what, want, strings.Join(strings.Fields(got), " "))
}
