package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/chart"
	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/wire"
)

// Flags and arguments are checked as they are parsed, so that a wrong call opens
// no store and makes no key.

const many = math.MaxInt

// takes accepts from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments for %s %s", cmd.Parent().CommandPath(), cmd.Use)
		case len(args) > most:
			return fmt.Errorf("too many arguments for %s %s", cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// takesName is takes for a command whose first argument is a collection.
func takesName(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(takes(least, most), func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return wire.CheckCollection(args[0])
	})
}

// shortenFlagError leaves out the value, which may be a whole vector or a secret.
func shortenFlagError(_ *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return err
}

// setText refuses an empty value, lest an unset shell variable select the default.
func setText(target *string) func(string) error {
	return func(text string) error {
		if *target = text; text == "" {
			return errors.New("the value is empty")
		}
		return nil
	}
}

func setPositive(target *int) func(string) error {
	return func(text string) (err error) {
		if *target, err = strconv.Atoi(text); err != nil || *target < 1 {
			return fmt.Errorf("%q is not a whole number of at least 1", text)
		}
		return nil
	}
}

// setNumber takes a finite number from 0 or, if it must be positive, above 0.
func setNumber(target *float64, positive bool) func(string) error {
	return func(text string) (err error) {
		switch *target, err = strconv.ParseFloat(text, 64); {
		case err != nil || !(*target >= 0) || math.IsInf(*target, 0):
			return fmt.Errorf("%q is not a finite number, or is negative", text)
		case positive && *target == 0:
			return errors.New("it must be above 0")
		}
		return nil
	}
}

func setVector(target *[]float32) func(string) error {
	return func(text string) (err error) {
		*target, err = input.ParseVector(text)
		return err
	}
}

func thresholdFlag(cmd *cobra.Command, usage string, target **float64) {
	cmd.Flags().Func("threshold", usage, func(text string) error {
		threshold, err := strconv.ParseFloat(text, 64)
		if *target = &threshold; err != nil || math.IsNaN(threshold) {
			return fmt.Errorf("%q is not a number", text)
		}
		return nil
	})
}

// stageFlags say how a reduced index is searched.
func stageFlags(cmd *cobra.Command, shortlist *int, oneStage *bool) {
	cmd.Flags().Func("shortlist", "with a reduced index, rescore `N` records (default 50, or twice k)", setPositive(shortlist))
	cmd.Flags().BoolVar(oneStage, "one-stage", false, "with a reduced index, take its approximate scores")
	cmd.MarkFlagsMutuallyExclusive("shortlist", "one-stage")
}

func plotFlag(cmd *cobra.Command) *string {
	path := new(string)
	cmd.Flags().Func("plot", "also draw the result in this .png, .svg or .pdf `FILE`", func(text string) error {
		*path = text
		return chart.CheckName(text)
	})
	return path
}

func addOwner(owners *[]string) func(string) error {
	return func(text string) error {
		fingerprint, err := identity.CanonicalFingerprint(text)
		*owners = append(*owners, fingerprint)
		return err
	}
}

func settingsFlags(cmd *cobra.Command) *sotto.Settings {
	settings := new(sotto.Settings)
	cmd.Flags().Func("metric", "the `METRIC` of a new collection: cosine (the default), dot or l2", func(text string) error {
		settings.Metric = sotto.Metric(text)
		_, err := metric.Parse(text)
		return err
	})
	cmd.Flags().Func("filterable", "the metadata `FIELDS` that filters may use, as a,b or none (default all)", func(text string) error {
		if text == "none" {
			settings.Filterable = []string{}
			return nil
		}
		for field := range strings.SplitSeq(text, ",") {
			settings.Filterable = append(settings.Filterable, strings.TrimSpace(field))
		}
		if slices.Contains(settings.Filterable, "") {
			return errors.New("a field's name is empty: give a list such as year,tags, or none")
		}
		return nil
	})
	return settings
}

// flagsFor spells the settings that are not the default, each after a space.
func flagsFor(s sotto.Settings) (flags string) {
	if s.Metric != sotto.Cosine {
		flags += " --metric " + string(s.Metric)
	}
	if s.Reduction != nil {
		flags += fmt.Sprint(" --reduce ", s.Reduction.To())
	}
	if s.Filterable != nil {
		flags += " --filterable " + filterableText(s)
	}
	return flags
}

func filterableText(s sotto.Settings) string {
	if s.Filterable == nil {
		return "all"
	}
	return cmp.Or(strings.Join(s.Filterable, ","), "none")
}

// A where is the value of --where. Its Filter is nil if the flag was not given.
type where struct {
	sotto.Filter
	hasCondition bool
}

func whereFlag(cmd *cobra.Command) *where {
	w := new(where)
	cmd.Flags().Func("where", "only records whose metadata passes this `JSON` filter", func(text string) error {
		if w.Filter != nil {
			return errors.New("given twice: put all the conditions in one filter")
		}
		// A map would hide duplicate keys, so the text is checked first.
		parsed, err := filter.Parse([]byte(text))
		if err != nil {
			return err
		}
		w.hasCondition = !parsed.Empty()
		w.Filter, err = parseObject(text)
		return err
	})
	return w
}

// parseObject reads one JSON object, and keeps every digit of its numbers.
func parseObject(text string) (object map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) || decoder.Decode(&object) != nil || object == nil {
		return nil, errors.New(`not one JSON object, such as {"year": 2024}`)
	}
	return object, nil
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON Lines") }

func (a *app) revealReadsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.revealReads, "reveal-reads", false, "read faster, and show the server which sealed records were read")
}
