package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/knn"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify NAME --label PERSON (--vector 1,2,3 | --image FILE | --queries FILE)",
		Short: "Decide whether a probe is the person claimed",
		Long: `Compare each probe with one person's templates, and answer match or no match at the
calibrated threshold. The server does not learn who is claimed. No match is an answer,
and exits with 0 unless --require-match is given.`,
		Example: `  sotto verify faces --label p017 --queries probe.npy --require-match
  sotto verify faces --labels claims.txt --queries probes.npy --json`,
	}
	var label string
	m := a.matchFlags(cmd)
	cmd.Flags().Func("label", "the `PERSON` whom the probes claim to be", setText(&label))
	cmd.Flags().Func("labels", "a `FILE` with each probe's claim, one a line", setText(&m.probes.labels))
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (label == "") == (m.probes.labels == "") || m.probes.labels != "" && !m.probes.several() {
			return wrongCall("give either --label, or --labels with --queries")
		}
		return m.probes.take(args[1:])
	}
	m.decide = func(ctx context.Context, matcher *biometric.Matcher, rows []input.Row) ([]biometric.Decision, error) {
		claims := make([]biometric.Claim, len(rows))
		for i, row := range rows {
			own, _ := knn.Truth(row.Metadata, false)
			claims[i] = biometric.Claim{Label: cmp.Or(label, own.Label), Probe: row.Vector}
		}
		decisions, err := matcher.Verify(ctx, claims...)
		for i, d := range decisions {
			if d.Nearest == "" && (i == 0 || claims[i].Label != claims[i-1].Label) {
				a.say("Nobody has the label %.80q.", claims[i].Label)
			}
		}
		return decisions, err
	}
	return cmd
}

func (a *app) identifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "identify NAME (--vector 1,2,3 | --image FILE | --queries FILE)",
		Short: "Find who a probe is",
		Long: `Compare each probe with everyone's templates, and name the nearest person if they match
at the calibrated threshold. No match is an answer, and exits with 0 unless
--require-match is given.`,
		Example: "  sotto identify faces --queries probes.npy --json",
	}
	m := a.matchFlags(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error { return m.probes.take(args[1:]) }
	m.decide = func(ctx context.Context, matcher *biometric.Matcher, rows []input.Row) ([]biometric.Decision, error) {
		return matcher.Identify(ctx, vectorsOf(rows)...)
	}
	return cmd
}

// A matching is one call of verify or identify.
type matching struct {
	*app
	probes               *probes
	decide               func(context.Context, *biometric.Matcher, []input.Row) ([]biometric.Decision, error)
	asJSON, requireMatch *bool

	metric            sotto.Metric
	printed, failures int
	probeIDs          growingColumn
}

// matchFlags also gives the command its body.
func (a *app) matchFlags(cmd *cobra.Command) *matching {
	m := &matching{app: a, probes: a.probeFlags(cmd), asJSON: jsonFlag(cmd)}
	var o biometric.Options
	where := whereFlag(cmd)
	thresholdFlag(cmd, "in place of the calibrated one, the lowest `SCORE` that matches or, under l2, the greatest distance", &o.Threshold)
	stageFlags(cmd, &o.Shortlist, &o.OneStage)
	a.revealReadsFlag(cmd)
	m.requireMatch = cmd.Flags().Bool("require-match", false, "fail unless every probe matches")
	cmd.Args = takesName(1, many)
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		o.Where = where.Filter
		matcher, err := biometric.New(ctx, c, o)
		if errors.Is(err, biometric.ErrUncalibrated) {
			return hinted{err, "run `sotto calibrate " + args[0] + " --false-match-rate R`, or give --threshold"}
		} else if err != nil {
			return err
		}
		m.metric = matcher.Settings().Metric
		err = m.probes.each(ctx, matcher.Settings(), func(rows []input.Row) error {
			decisions, err := m.decide(ctx, matcher, rows)
			for i := 0; i < len(decisions) && err == nil; i++ {
				err = m.show(rows[i].ID, decisions[i])
			}
			return cmp.Or(err, a.out.Flush())
		})
		if err == nil && *m.requireMatch && m.failures > 0 {
			return fmt.Errorf("%d of %s did not match", m.failures, counted(m.printed, "probe"))
		}
		return err
	})
	return m
}

type decisionJSON struct {
	Query    string   `json:"query"`
	Match    bool     `json:"match"`
	Label    *string  `json:"label"`
	Nearest  string   `json:"nearest,omitempty"`
	Score    *float64 `json:"score,omitempty"`
	Distance *float64 `json:"distance,omitempty"`
}

func (m *matching) show(query string, d biometric.Decision) error {
	line, verdict, score := decisionJSON{Query: query, Match: d.Match, Label: &d.Label, Nearest: d.Nearest}, "match", "-"
	if m.printed++; !d.Match {
		line.Label, verdict = nil, "no match"
		m.failures++
	}
	if d.Nearest != "" {
		if line.Score, score = &d.Score, fourPlaces(d.Score); m.metric == sotto.L2 {
			line.Score, line.Distance = nil, line.Score
		}
	}
	if *m.asJSON {
		return m.printJSON(line)
	}
	const columns = "%-*s  %-8s  %-8s  %s"
	width := m.probeIDs.fit(query)
	if m.printed == 1 {
		m.print(columns, width, "PROBE", "DECISION", measureTitle(m.metric), "NEAREST")
	}
	m.print(columns, width, query, verdict, score, cmp.Or(d.Nearest, "-"))
	return nil
}
