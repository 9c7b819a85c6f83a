// Package table turns tables of numbers and categories into vectors. [Fit] learns a
// [Schema] from training rows, and an [Encoder] applies it to those and to later
// ones. docs/tables.md gives the rules and their equivalent in scikit-learn.
package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	schemaVersion = 1
	// MaxFeatures bounds the length of a row's vector.
	MaxFeatures = 8192
)

// A Scale says what is done to numeric columns.
type Scale string

// The scales.
const (
	Standard Scale = "standard" // to mean 0 and deviation 1
	None     Scale = "none"     // in their own units
)

// ParseScale accepts the name of a scale.
func ParseScale(name string) (Scale, error) {
	if scale := Scale(name); scale == Standard || scale == None {
		return scale, nil
	}
	return "", fmt.Errorf("unknown scale %.40q: use standard or none", name)
}

// A Schema says how a row becomes a vector. It holds values from the training
// rows, so it is as secret as they are. Store it with encoding/json.
type Schema struct {
	Label   string   `json:"label"`
	ID      string   `json:"id,omitempty"`
	Scale   Scale    `json:"scale"`
	Columns []Column `json:"columns"` // in the order of their features
}

// A Column has either Numeric, for one feature, or Categories, for one each.
type Column struct {
	Name       string   `json:"name"`
	Numeric    *Numeric `json:"numeric,omitempty"`
	Categories []string `json:"categories,omitempty"` // sorted; "" is the missing value
}

// Numeric maps x to (x - Centre) / Unit, after clamping it between Low and High
// unless both are 0. Mean stands in for a missing value.
type Numeric struct {
	Mean   float64 `json:"mean"`
	Centre float64 `json:"centre"`
	Unit   float64 `json:"unit"`
	Low    float64 `json:"low,omitempty"`
	High   float64 `json:"high,omitempty"`
}

func (n *Numeric) bounded() bool { return n.Low != 0 || n.High != 0 }

// Scaled is what a model makes of a cell, which is NaN if it is missing. Nothing is clamped.
func (n *Numeric) Scaled(cell float64) float64 {
	if math.IsNaN(cell) {
		cell = n.Mean
	}
	return (cell - n.Centre) / n.Unit
}

func (n *Numeric) feature(x float64) float32 { return float32(n.Scaled(x)) }

func (c Column) features() int { return max(1, len(c.Categories)) }

// Dim returns the number of features.
func (s *Schema) Dim() (dim int) {
	for _, c := range s.Columns {
		dim += c.features()
	}
	return dim
}

type plainSchema Schema // without the methods below

type versioned struct {
	Version int `json:"version"`
	plainSchema
}

// MarshalJSON writes the schema with the version of its format.
func (s Schema) MarshalJSON() ([]byte, error) {
	return json.Marshal(versioned{schemaVersion, plainSchema(s)})
}

// UnmarshalJSON accepts only a schema that can encode every row.
func (s *Schema) UnmarshalJSON(data []byte) error {
	var v versioned
	err := json.Unmarshal(data, &v)
	if v.Version > schemaVersion {
		return fmt.Errorf("the table's schema has version %d, which needs a newer Sotto", v.Version)
	}
	if err != nil {
		return err
	}
	read := Schema(v.plainSchema)
	if _, err := ParseScale(string(read.Scale)); err != nil || v.Version != schemaVersion ||
		read.Dim() < 1 || read.Dim() > MaxFeatures || slices.ContainsFunc(read.Columns, Column.damaged) {
		return errors.New("the table's schema is damaged")
	}
	*s = read
	return nil
}

func (c Column) damaged() bool {
	n := c.Numeric
	if n == nil {
		return len(c.Categories) == 0
	}
	finite := func(x float64) bool { return math.Abs(float64(n.feature(x))) <= math.MaxFloat32 }
	return len(c.Categories) > 0 || !finite(n.Mean) ||
		n.bounded() && (n.Mean < n.Low || n.Mean > n.High || !finite(n.Low) || !finite(n.High))
}
