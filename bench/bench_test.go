package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The suites check their own results, against FAISS's and the data that they wrote.
func TestEverySuiteRunsAtASmallSize(t *testing.T) {
	if exec.Command("python3", "-c", "import faiss").Run() != nil {
		t.Skip("needs python3 with the packages in requirements.txt")
	}
	var out strings.Builder
	if err := run(t.Context(), &out, t.TempDir(), 250, []string{"384", "documents", "newcomer"}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if verdicts := strings.Count(out.String(), ": at "); verdicts != 16 {
		t.Errorf("%d figures have targets, want 16:\n%s", verdicts, &out)
	}
}
