package proofs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// readSources returns the text of each Coq file that matches a pattern, by its module's name.
func readSources(t *testing.T, pattern string) map[string]string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	sources := map[string]string{}
	for _, name := range names {
		sources[strings.TrimSuffix(filepath.Base(name), ".v")] = readFile(t, name)
	}
	return sources
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

var (
	comment     = regexp.MustCompile(`(?s)\(\*.*?\*\)`)
	requirement = regexp.MustCompile(`(?m)^From Sotto Require (Import |Export )?([\w ]+)\.`)
	statement   = regexp.MustCompile(`\b(?:Theorem|Lemma) ([\w']+)`)
	position    = regexp.MustCompile(`File "\./All\.v", line (\d+)`)
)

// A script is many files as the modules of one. Starting Coq for each would double the time.
type script struct {
	sources map[string]string
	added   map[string]bool
	lines   []string
	// origins has each line's file and number.
	origins []string
	// mentions names every theorem and lemma.
	mentions strings.Builder
}

// add appends a module once, after those that it requires.
func (s *script) add(module string) {
	if s.added[module] {
		return
	}
	s.added[module] = true
	text := requirement.ReplaceAllStringFunc(s.sources[module], func(line string) string {
		parts := requirement.FindStringSubmatch(line)
		for required := range strings.FieldsSeq(parts[2]) {
			s.add(required)
		}
		if parts[1] == "" {
			return ""
		}
		return parts[1] + parts[2] + "."
	})
	for i, line := range strings.Split(fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.", module, text), "\n") {
		s.lines, s.origins = append(s.lines, line), append(s.origins, fmt.Sprintf("%s.v, line %d", module, i))
	}
	for _, name := range statement.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		fmt.Fprintf(&s.mentions, "let _ := @%s.%s in ", module, name[1])
	}
}

// closed is what Coq says of a term that rests on no axiom, no admitted proof, and no check
// that was turned off.
const closed = "Closed under the global context\n"

// check has Coq compile some modules in a folder. It returns the assumptions of all their
// theorems and lemmas.
func check(t *testing.T, folder string, sources map[string]string, modules ...string) (assumptions string, err error) {
	s := &script{sources: sources, added: map[string]bool{}}
	for _, module := range modules {
		s.add(module)
	}
	writeFile(t, filepath.Join(folder, "All.v"),
		fmt.Sprintf("%s\nDefinition all := %stt.\nPrint Assumptions all.\n", strings.Join(s.lines, "\n"), &s.mentions))
	// The timeout is for each tactic, which may search for ever once a constant has changed.
	coqc := exec.CommandContext(t.Context(), "coqc", "-q", "-noglob", "-w", "-require-in-module", "-set", "Default Timeout=120", "All.v")
	coqc.Dir = folder
	output, err := coqc.CombinedOutput()
	if err == nil {
		return string(output), nil
	}
	return "", fmt.Errorf("coqc: %w\n%s", err, position.ReplaceAllStringFunc(string(output), func(found string) string {
		if line, _ := strconv.Atoi(position.FindStringSubmatch(found)[1]); 0 < line && line <= len(s.origins) {
			return s.origins[line-1]
		}
		return found
	}))
}
