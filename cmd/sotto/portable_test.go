package main

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types takes a tenth of the time of a cross-build. The assembly is that of Linux.
func TestTheCommandTypeChecksOnOtherSystems(t *testing.T) {
	for system, processor := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
			Env:  append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor),
		}, "github.com/sottodb/sotto/...")
		if err != nil || len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
			t.Errorf("%s: %d packages, %v", system, len(loaded), err)
		}
	}
}
