package secretflow

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/sottodb/sotto/verify/secretflow/internal/flow"
)

// A unit is what importers need of one package.
type unit struct {
	flow.Package
	Marks []mark
}

// An encodedUnit is passed on as bytes, since most arrive by several imports.
type encodedUnit struct {
	Path string
	Data []byte
}

// graphs is the fact of a package: its unit, and those of all that it can reach, since
// go vet shows a package only the facts of its direct imports.
type graphs struct{ Units []encodedUnit }

func (*graphs) AFact() {}

func (*graphs) String() string { return "graphs" }

// importGraphs takes the imports of some files only, since the mocks that tests import fit every interface.
func importGraphs(pass *analysis.Pass, files []*ast.File) (units []encodedUnit) {
	for _, file := range files {
		for _, spec := range file.Imports {
			if g, name := new(graphs), pass.TypesInfo.PkgNameOf(spec); name != nil && pass.ImportPackageFact(name.Imported(), g) {
				units = append(units, g.Units...)
			}
		}
	}
	slices.SortStableFunc(units, func(a, b encodedUnit) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(units, func(a, b encodedUnit) bool { return a.Path == b.Path })
}

func exportGraphs(pass *analysis.Pass, known []encodedUnit, own unit) error {
	for _, f := range own.Functions {
		f.Sources, f.Releases = nil, nil // Yields has all that follows from them.
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(own); err != nil {
		return err
	}
	pass.ExportPackageFact(&graphs{append(known, encodedUnit{pass.Pkg.Path(), data.Bytes()})})
	return nil
}

func (e encodedUnit) decode() (u unit, err error) {
	if err := gob.NewDecoder(bytes.NewReader(e.Data)).Decode(&u); err != nil {
		return u, fmt.Errorf("the facts of %s: %w", e.Path, err)
	}
	return u, nil
}
