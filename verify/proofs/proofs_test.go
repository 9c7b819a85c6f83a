package proofs

import (
	"flag"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	update        = flag.Bool("update", false, "rewrite the test vectors")
	keepConstants = flag.String("constants", "", "also write Constants.v to this `folder`, to work on the proofs")
)

func needCoq(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("coqc"); err != nil {
		t.Skip("the proofs need Coq's coqc program")
	}
}

func TestProofs(t *testing.T) {
	needCoq(t)
	sources, folder := readSources(t, "*.v"), t.TempDir()
	maps.Copy(sources, readSources(t, "vectors/*.v"))
	sources["Constants"] = readConstants(t, strings.NewReplacer(), modelled...).coq(t, sources)
	if *keepConstants != "" {
		writeFile(t, filepath.Join(*keepConstants, "Constants.v"), sources["Constants"])
	}
	assumptions, err := check(t, folder, sources, slices.Sorted(maps.Keys(sources))...)
	if err != nil {
		t.Fatal(err)
	}
	if assumptions != closed {
		t.Errorf("the proofs are not complete:\n%s", assumptions)
	}
	expectVectors(t, folder)
}

func TestAssumptionsWouldBeFound(t *testing.T) {
	needCoq(t)
	assumptions, err := check(t, t.TempDir(), map[string]string{"Planted": `
		Axiom an_axiom : False.
		Theorem uses_it : 0 = 1. Proof. destruct an_axiom. Qed.
		Lemma is_admitted : 1 = 2. Admitted.
		Unset Guard Checking.
		Fixpoint never_ends (n : nat) : False := never_ends n.
		Set Guard Checking.
		Theorem loops : False. Proof. exact (never_ends 0). Qed.
	`}, "Planted")
	for _, name := range []string{"an_axiom", "is_admitted", "never_ends"} {
		if !strings.Contains(assumptions, name) {
			t.Errorf("%s is not among the assumptions %q: %v", name, assumptions, err)
		}
	}
}

func TestAWrongConstantBreaksAProof(t *testing.T) {
	needCoq(t)
	// With one more bundle of rows between reductions, a sum can overflow.
	planted := strings.NewReplacer("maxTerms = 2047 /", "maxTerms = 2054 /")
	sources := readSources(t, "*.v")
	sources["Constants"] = readConstants(t, planted, "internal/kernel", "internal/scan", "internal/lattice").
		coq(t, map[string]string{"Accumulate": sources["Accumulate"]})
	_, err := check(t, t.TempDir(), sources, "Accumulate")
	if err == nil || !strings.Contains(err.Error(), "Accumulate.v, line") || !strings.Contains(err.Error(), "Cannot find witness") {
		t.Errorf("got %v, want a bound in Accumulate.v that is no longer proved", err)
	}
}

func TestTheManualListsEveryTheorem(t *testing.T) {
	manual := readFile(t, "../../docs/proofs.md")
	for module, text := range readSources(t, "*.v") {
		for _, name := range regexp.MustCompile(`\bTheorem (\w+)`).FindAllStringSubmatch(text, -1) {
			if !strings.Contains(manual, "`"+name[1]+"`") {
				t.Errorf("docs/proofs.md lacks %s of %s.v", name[1], module)
			}
		}
	}
}
