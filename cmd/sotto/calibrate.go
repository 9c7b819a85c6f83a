package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
	"github.com/sottodb/sotto/internal/chart"
)

func (a *app) calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate NAME --false-match-rate R",
		Short: "Choose and store the threshold of a match",
		Long: `Measure the gallery's own templates against each other, and store the loosest threshold
at which at most this share of false claims pass. It shows the error curve and the rate
for identifying among everyone, and refuses a rate that the gallery is too small to show.`,
		Example: "  sotto calibrate faces --false-match-rate 0.001 --plot errors.png",
		Args:    takesName(1, 1),
	}
	var rate float64
	cmd.Flags().Func("false-match-rate", "the share `R` of false claims that may pass, such as 0.001 or 0.1%", func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		if rate, err = strconv.ParseFloat(number, 64); percent {
			rate /= 100
		}
		if err != nil || !(rate > 0 && rate < 1) {
			return fmt.Errorf("%q is not a number between 0 and 1", text)
		}
		return nil
	})
	picture, asJSON, dryRun := plotFlag(cmd), jsonFlag(cmd), cmd.Flags().Bool("dry-run", false, "store nothing")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if rate == 0 {
			return wrongCall("give --false-match-rate")
		}
		return nil
	}
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		calibrate := biometric.Calibrate
		if *dryRun {
			calibrate = biometric.Measure
		}
		r, err := calibrate(ctx, c, rate)
		if err != nil {
			return err
		}
		if !*dryRun {
			a.say("Stored the threshold %.6g for %s.", r.Threshold, args[0])
		}
		if *asJSON {
			err = a.printJSON(r)
		} else {
			err = a.printCalibration(r)
		}
		if err != nil || *picture == "" {
			return err
		}
		return a.drawCalibration(*picture, r, rate)
	})
	return cmd
}

func percent(rate *float64) string {
	if rate == nil {
		return "unknown"
	}
	return strconv.FormatFloat(100**rate, 'g', 3, 64) + "%"
}

func (c *console) printCalibration(r biometric.Report) error {
	err := c.printTable([][]string{
		{"threshold", fmt.Sprintf("%.6g", r.Threshold)},
		{"false matches, 1:1", percent(&r.FalseMatchRate)},
		{"false non-matches", percent(r.FalseNonMatchRate)},
		{fmt.Sprintf("false matches, 1:%d", r.People), percent(&r.IdentifyRate)},
		{"measured on", fmt.Sprintf("%s of %d people", counted(r.SampledTemplates, "template"), r.SampledPeople)},
	})
	if err != nil || len(r.Curve) == 0 {
		return err
	}
	rows, worst := [][]string{{"THRESHOLD", "FALSE MATCHES", "FALSE NON-MATCHES", ""}}, r.Curve[len(r.Curve)-1].FalseNonMatchRate
	for i := 0; i < len(r.Curve); i += 5 {
		p, bar := r.Curve[i], ""
		if worst != nil && *worst > 0 {
			bar = strings.Repeat("#", int(30**p.FalseNonMatchRate / *worst))
		}
		rows = append(rows, []string{fmt.Sprintf("%.6g", p.Threshold), percent(&p.FalseMatchRate), percent(p.FalseNonMatchRate), bar})
	}
	c.print("")
	return c.printTable(rows)
}

func (c *console) drawCalibration(path string, r biometric.Report, rate float64) error {
	if r.FalseNonMatchRate == nil {
		c.say("There is no curve to draw, since nobody has two templates.")
		return nil
	}
	var points [][2]float64
	for _, p := range r.Curve {
		if p.FalseMatchRate > 0 {
			points = append(points, [2]float64{p.FalseMatchRate, *p.FalseNonMatchRate})
		}
	}
	title := fmt.Sprintf("At %.4g: %s false matches, %s false non-matches", r.Threshold, percent(&r.FalseMatchRate), percent(r.FalseNonMatchRate))
	return chart.ErrorCurve(path, title, points, [2]float64{rate, *r.FalseNonMatchRate})
}
