package secretflow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// wordValue makes a value public, where the words of leakWords permit one use of a secret.
const wordValue = "value"

var leakWords = map[string]flow.Kinds{
	"send": flow.Send, "log": flow.Log, "error": flow.Error,
	"branch": flow.Branch, "index": flow.Index, "vartime": flow.VarTime,
	"timing": flow.Branch | flow.Index | flow.VarTime,
}

// A scope is the code that a declassification covers.
type scope struct {
	from, to token.Pos
	flow.Permit
}

func (s scope) holds(pos token.Pos) bool { return s.from <= pos && pos < s.to }

func (m *marks) declassify(d *directive) error {
	_, ofField := d.subject.(*ast.Field)
	_, ofType := d.subject.(*ast.TypeSpec)
	fields := m.declared(d.subject)
	for _, word := range d.words {
		if leakWords[word] == 0 && word != wordValue {
			return fmt.Errorf("cannot declassify %q: use value, send, log, error, branch, index, vartime or timing", word)
		}
		if ofType || ofField && (word != wordValue || len(fields) == 0 || !isField(fields[0])) {
			return misplaced(d)
		}
	}
	for i, word := range d.words {
		permit := flow.Permit{Kinds: leakWords[word], Directive: d.idOf(i)}
		function, ofFunction := d.subject.(*ast.FuncDecl)
		switch {
		case word != wordValue:
			m.permits = append(m.permits, heads(d.subject, permit)...)
		case ofField:
			for _, field := range fields {
				m.set(field, mark{directive: permit.Directive})
			}
		case ofFunction:
			for v := range m.pass.TypesInfo.Defs[function.Name].(*types.Func).Signature().Results().Variables() {
				m.released[v] = permit.Directive
			}
		default:
			m.releases = append(m.releases, heads(d.subject, permit)...)
		}
	}
	m.declassifications = append(m.declassifications, d)
	return nil
}

// heads is a function, or a statement without the blocks that it governs: those need their own reasons.
func heads(n ast.Node, permit flow.Permit) []scope {
	end := n.End()
	switch n := n.(type) {
	case *ast.IfStmt:
		end = n.Body.Pos()
	case *ast.ForStmt:
		end = n.Body.Pos()
	case *ast.RangeStmt:
		end = n.Body.Pos()
	case *ast.TypeSwitchStmt:
		end = n.Body.Pos()
	case *ast.SelectStmt:
		end = n.Body.Pos()
	case *ast.CaseClause:
		end = n.Colon
	case *ast.CommClause:
		end = n.Colon
	case *ast.SwitchStmt:
		parts := []scope{{n.Pos(), n.Body.Pos(), permit}}
		for _, clause := range n.Body.List {
			parts = append(parts, heads(clause, permit)...)
		}
		return parts
	}
	return []scope{{n.Pos(), end, permit}}
}
