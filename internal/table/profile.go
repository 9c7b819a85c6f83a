package table

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sottodb/sotto/internal/input"
)

const (
	// maxMagnitude leaves room to centre and clamp within float32.
	maxMagnitude = 1e30
	// manyNumbers is more distinct numbers than a column of codes usually has.
	manyNumbers = 20
	// fewestToJudge is how many rows it takes to tell an identifier by its values.
	fewestToJudge = 10
	// maxCategoryBytes bounds the text kept for one column, and maxAllCategoryBytes for all.
	maxCategoryBytes    = 1 << 20
	maxAllCategoryBytes = 64 << 20
)

// A profile is what Fit has seen of one column, in bounded memory.
type profile struct {
	name        string
	keep        bool // even if it looks like an identifier
	categorical bool // even if it holds numbers

	numbers, words int64
	firstWord      error // names its cell
	min, max, last float64
	origin         float64 // the first number: sums about it keep their precision
	mean, squares  float64 // about the origin, and about the mean
	uneven         bool    // the numbers are not whole and rising
	someNumbers    []float64

	categories map[string]bool
	counted    int64 // cells, but for missing ones, before categories overflowed
	bytes      int
}

// measure is the first pass, which tells numbers from words.
func (p *profile) measure(at *place, cell string) error {
	if isMissing(cell) {
		return nil
	}
	x, err := at.number(cell)
	switch {
	case p.categorical || errors.Is(err, input.ErrNotNumber):
		if p.words++; p.firstWord == nil && err != nil {
			p.firstWord = at.wrap(err)
		}
		return nil
	case err != nil:
		return err
	case math.Abs(x) > maxMagnitude:
		return fmt.Errorf("%.40s is beyond %g: correct it, or leave the column out with --ignore", cell, maxMagnitude)
	}
	if p.numbers++; p.numbers == 1 {
		p.origin, p.min, p.max = x, x, x
	}
	p.uneven = p.uneven || x != math.Trunc(x) || p.numbers > 1 && x <= p.last
	p.min, p.max, p.last = min(p.min, x), max(p.max, x), x
	before := x - p.origin - p.mean // Welford's update
	p.mean += before / float64(p.numbers)
	p.squares += before * (x - p.origin - p.mean)
	if len(p.someNumbers) <= manyNumbers && !slices.Contains(p.someNumbers, x) {
		p.someNumbers = append(p.someNumbers, x)
	}
	return nil
}

// checkKind refuses a column of numbers with stray words. One such as 1, 2, 3, more
// passes, since its word is common and its numbers are few.
func (p *profile) checkKind() error {
	rare := p.words*10 <= p.numbers || p.words == 1 && p.numbers > 1
	if p.words == 0 || !rare && (len(p.someNumbers) <= manyNumbers || p.words > p.numbers) {
		return nil
	}
	return fmt.Errorf("%w, unlike %d of the column's %d values: correct it, or name the column in --categorical or --ignore",
		p.firstWord, p.numbers, p.numbers+p.words)
}

func (p *profile) overflowed() bool {
	return len(p.categories) > MaxFeatures || p.bytes > maxCategoryBytes
}

// collect is the second pass, for a column of words. It returns the bytes newly kept.
func (p *profile) collect(category string) int {
	if p.overflowed() {
		return 0
	}
	if category != "" {
		p.counted++
	}
	if p.categories[category] {
		return 0
	}
	if p.categories == nil {
		p.categories = map[string]bool{}
	}
	const overhead = 32
	p.categories[strings.Clone(category)] = true
	p.bytes += len(category) + overhead
	return len(category) + overhead
}

// whyIdentifier judges by the values, and returns "" for a feature.
func (p *profile) whyIdentifier(rows int64) string {
	// Gaps remain where test rows were taken out. From 1e9 on it is more likely a time.
	if p.numbers == rows && rows >= fewestToJudge && !p.uneven && p.max-p.min < 2*float64(rows) && p.max < 1e9 {
		return "it counts the rows"
	}
	if p.counted >= fewestToJudge && int64(len(p.categories))*10 >= p.counted*9 {
		return "nearly all of its values differ"
	}
	return ""
}

// deviation counts missing cells as the mean.
func (p *profile) deviation(rows int64) float64 { return math.Sqrt(p.squares / float64(rows)) }

func (p *profile) sortedCategories() []string { return slices.Sorted(maps.Keys(p.categories)) }

// lookalikes returns a note if two categories differ only as loose ignores.
func (p *profile) lookalikes() []string {
	seen := map[string]string{}
	for _, category := range p.sortedCategories() {
		if other, found := seen[loose(category)]; found {
			return []string{fmt.Sprintf("Column %.80q has both %.40q and %.40q, which count as different values.", p.name, other, category)}
		}
		seen[loose(category)] = category
	}
	return nil
}
