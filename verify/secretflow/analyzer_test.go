package secretflow_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/sottodb/sotto/verify/secretflow"
)

// One run serves all the packages, since loading the standard library is most of its cost.
func TestReports(t *testing.T) {
	analysistest.Run(t, analysistest.TestData(), secretflow.Analyzer, "./sinks", "./flows", "./quiet", "./directives", "./importer")
}

func TestList(t *testing.T) {
	set := func(value string) {
		if err := secretflow.Analyzer.Flags.Set("list", value); err != nil {
			t.Fatal(err)
		}
	}
	set("true")
	defer set("false")
	analysistest.Run(t, analysistest.TestData(), secretflow.Analyzer, "./listed")
}
