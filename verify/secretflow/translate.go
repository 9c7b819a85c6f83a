package secretflow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// A translator turns the SSA of a package into graphs.
type translator struct {
	*marks
	program *flow.Program
	// imported has the paths of the packages in the program.
	imported map[string]bool
	pkg      *ssa.Package
	// functions grows as wrappers of methods are met.
	functions []*ssa.Function
	queued    map[*ssa.Function]bool
	standIns  []*flow.Function
	tables    map[types.Object]*table
	fields    map[types.Type]flow.Fields
}

// translate returns the graphs of a package, which it also adds to the program.
func translate(pass *analysis.Pass, program *flow.Program, imported map[string]bool, m *marks) flow.Package {
	// Debug references give a position to every use of a value, and tie values to variables.
	whole := ssa.NewProgram(pass.Fset, ssa.GlobalDebug)
	for _, p := range pass.Pkg.Imports() {
		whole.CreatePackage(p, nil, nil, true)
	}
	t := &translator{
		marks: m, program: program, imported: imported, pkg: whole.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false),
		queued: map[*ssa.Function]bool{}, tables: map[types.Object]*table{}, fields: map[types.Type]flow.Fields{},
	}
	t.pkg.Build()
	t.enqueue(t.pkg.Func("init"))
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				t.enqueue(whole.FuncValue(pass.TypesInfo.Defs[decl.Name].(*types.Func)))
			}
		}
	}
	t.findTables()
	pkg := t.methodSets()
	for i := 0; i < len(t.functions); i++ {
		pkg.Functions = append(pkg.Functions, t.graph(t.functions[i]))
	}
	pkg.Functions = append(pkg.Functions, t.standIns...)
	program.Add(pkg)
	return pkg
}

// isRead reports whether a package's functions have graphs.
func (t *translator) isRead(p *types.Package) bool {
	return p != nil && (p == t.pass.Pkg || t.imported[p.Path()])
}

func (t *translator) enqueue(f *ssa.Function) {
	if f == nil || t.queued[f] || inTest(t.pass.Fset, f.Pos()) {
		return
	}
	t.queued[f], t.functions = true, append(t.functions, f)
	for _, inner := range f.AnonFuncs {
		t.enqueue(inner)
	}
}

func (t *translator) graph(f *ssa.Function) *flow.Function {
	b := t.newBuilder(f.String(), f.Pos())
	// A wrapper has the place of the method that it wraps. Its callers' places say more.
	wrapper := f.Syntax() == nil && f.Object() != nil
	b.declare(f)
	if f.Blocks == nil {
		b.assembly(f)
	}
	walk(f, func(i ssa.Instruction, pos token.Pos) {
		if at := slices.IndexFunc(t.releases, func(s scope) bool { return s.holds(pos) }); at >= 0 {
			b.released[i] = t.releases[at].Directive
		}
		if ref, ok := i.(*ssa.DebugRef); ok && b.secretVariable(ref) != "" {
			b.constants[ref.X] = true
		}
	})
	walk(f, func(i ssa.Instruction, pos token.Pos) {
		if wrapper {
			pos = token.NoPos
		}
		if b.pos, b.within = pos, b.released[i]; !inTest(t.pass.Fset, pos) {
			b.instruction(i)
		}
	})
	return b.graph
}

// walk visits instructions. One without a place gets that of the one before, and a φ none.
func walk(f *ssa.Function, visit func(ssa.Instruction, token.Pos)) {
	pos := f.Pos()
	for _, block := range f.Blocks {
		for _, i := range block.Instrs {
			if _, ok := i.(*ssa.Phi); ok {
				visit(i, token.NoPos)
				continue
			}
			if i.Pos().IsValid() {
				pos = i.Pos()
			} else if branch, ok := i.(*ssa.If); ok {
				pos = loopCondition(branch, pos)
			}
			visit(i, pos)
		}
	}
}

// loopCondition places the test that SSA makes for a range over an integer where its limit is read.
func loopCondition(branch *ssa.If, otherwise token.Pos) token.Pos {
	test, ok := branch.Cond.(*ssa.BinOp)
	if !ok || branch.Block().Succs[0].Comment != "rangeint.body" {
		return otherwise
	}
	for _, i := range slices.Backward(branch.Block().Succs[0].Preds[0].Instrs) {
		if ref, ok := i.(*ssa.DebugRef); ok && ref.X == test.Y {
			return ref.Pos()
		}
	}
	return otherwise
}

// declare makes the nodes of a function's parameters and results, and applies their marks.
func (b *builder) declare(f *ssa.Function) {
	for i, v := range parameters(f.Signature) {
		var n flow.Node
		if f.Blocks != nil {
			n = b.node(f.Params[i])
		} else {
			n = b.typed(v.Type())
		}
		b.graph.Params = append(b.graph.Params, n)
		b.mark(n, v.Type(), b.secret[v])
		if origin := b.accepted[v]; origin != "" {
			b.graph.Sources = append(b.graph.Sources, flow.Source{Node: n, Origin: origin, Assumed: true})
		}
	}
	for _, v := range f.FreeVars {
		b.graph.Params = append(b.graph.Params, b.node(v))
	}
	for v := range f.Signature.Results().Variables() {
		n := b.typed(v.Type())
		b.graph.Results = append(b.graph.Results, n)
		b.mark(n, v.Type(), b.secret[v])
	}
}
