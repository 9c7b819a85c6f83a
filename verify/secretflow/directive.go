package secretflow

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const (
	prefix = "//secretflow:"

	verbSecret     = "secret"
	verbAccepts    = "accepts"
	verbWrites     = "writes"
	verbDeclassify = "declassify"
)

var verbs = []string{verbSecret, verbAccepts, verbWrites, verbDeclassify}

// nearMiss matches a comment that was surely meant as a directive, and would be passed over.
var nearMiss = regexp.MustCompile(`^(?i)/[/*] ?(secrets?[-_ ]?flows? ?:|secretflow (secret|accepts|writes|declassify)\b|\w*(sec|flo)\w*:(secret|accepts|writes|declassify)\b)`)

// A directive is "//secretflow:verb words: reason", and the syntax that it is about.
type directive struct {
	pos     token.Pos
	verb    string
	words   []string
	reason  string
	subject ast.Node
}

// idOf tells the words of all directives apart, so that each must declassify something.
func (d *directive) idOf(word int) token.Pos { return d.pos + token.Pos(word) }

func readDirectives(fset *token.FileSet, files []*ast.File) (directives []*directive, faults []analysis.Diagnostic) {
	for _, file := range files {
		for _, group := range file.Comments {
			for _, c := range group.List {
				d, err := parseDirective(c)
				if d != nil {
					if d.subject = subjectOf(fset, file, group); d.subject == nil {
						err = errors.New("misplaced directive: put it just above a declaration, field or statement, or at the end of its first line")
					}
				}
				if err != nil {
					faults = append(faults, analysis.Diagnostic{Pos: c.Pos(), Message: err.Error()})
				} else if d != nil {
					directives = append(directives, d)
				}
			}
		}
	}
	return directives, faults
}

// parseDirective returns nil for any other comment.
func parseDirective(c *ast.Comment) (*directive, error) {
	text, ok := strings.CutPrefix(c.Text, prefix)
	if !ok {
		if nearMiss.MatchString(c.Text) {
			return nil, fmt.Errorf("misspelt directive: it must start with %s", prefix)
		}
		return nil, nil
	}
	text, _, _ = strings.Cut(text, " //") // An ordinary comment may follow.
	head, reason, _ := strings.Cut(text, ":")
	words := strings.Fields(strings.ReplaceAll(head, ",", " "))
	if len(words) == 0 || !slices.Contains(verbs, words[0]) {
		return nil, fmt.Errorf("unknown directive: use %s", strings.Join(verbs, ", "))
	}
	d := &directive{pos: c.Pos(), verb: words[0], words: words[1:], reason: strings.TrimSpace(reason)}
	if d.verb == verbDeclassify && (d.reason == "" || len(d.words) == 0) {
		return nil, fmt.Errorf("a declassification needs a reason: write %s%s <what>: <why>", prefix, verbDeclassify)
	}
	return d, nil
}

// subjectOf finds the outermost declaration, field or statement that starts on the line
// which a group of comments ends, or else on the line below the group.
func subjectOf(fset *token.FileSet, file *ast.File, group *ast.CommentGroup) (subject ast.Node) {
	line := func(pos token.Pos) int { return fset.PositionFor(pos, false).Line }
	wanted := line(group.End()) + 1
	ast.Inspect(file, func(n ast.Node) bool {
		if _, comment := n.(*ast.CommentGroup); n == nil || comment {
			return false
		}
		if own := line(group.Pos()); n.Pos() < group.Pos() && line(n.Pos()) == own || n.End() <= group.Pos() && line(n.End()) == own {
			wanted = own
		}
		return true
	})
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt, *ast.LabeledStmt, *ast.DeclStmt:
		case *ast.FuncDecl, *ast.TypeSpec, *ast.ValueSpec, *ast.Field, ast.Stmt:
			if subject == nil && line(n.Pos()) == wanted {
				subject = n
			}
		}
		return subject == nil
	})
	return subject
}
