package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/knn"
)

func (a *app) enrolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enrol NAME (FILE... | --vector 1,2,3) [--label PERSON | --labels FILE]",
		Short: "Send templates from a device that can read nothing",
		Long: `Leave each person's templates in the collection's inbox, signed with this device's own
key and encrypted to the key holders. The device needs the owner's fingerprint as --owner,
and a token with the enrol role. A gateway, or "sotto inbox", takes them in. All of a
person's templates go in one call, since a device cannot add to someone who is enrolled.`,
		Example: `  sotto enrol faces templates.npy --label p017 --owner FINGERPRINT
  sotto enrol faces templates.npy --labels names.txt`,
		Args: takesName(1, many),
	}
	var label string
	var vector []float32
	var options input.Options
	cmd.Flags().Func("label", "the `PERSON` whom all the templates are of", setText(&label))
	cmd.Flags().Func("labels", "a `FILE` with each template's person, one a line", setText(&options.Labels))
	cmd.Flags().Func("vector", "one template, as `NUMBERS` such as 1,2,3", setVector(&vector))
	accept := cmd.Flags().Bool("accept", false, "go on although the collection was restored or replaced")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (len(args) > 1) == (vector != nil) {
			return wrongCall("give either files or --vector")
		} else if label != "" && options.Labels != "" || vector != nil && label == "" {
			return wrongCall("give either --label, or --labels with files")
		}
		return nil
	}
	cmd.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) (err error) {
		people := []sotto.Person{{Label: label, Templates: [][]float32{vector}}}
		if vector == nil {
			if people, err = readPeople(ctx, args[1:], options, label); err != nil {
				return err
			}
		}
		if *accept {
			if err := c.AcceptAsDevice(ctx); err != nil {
				return err
			}
		}
		sent, err := c.Enrol(ctx, people...)
		switch {
		case errors.Is(err, sotto.ErrRollback):
			return hinted{err, "if that is deliberate, pass --accept"}
		case err != nil && sent > 0:
			return fmt.Errorf("sent %d people, and failed at %.80q: %w", sent, people[sent].Label, err)
		case err == nil:
			a.say("Left %s in the inbox of %s, for a key holder to take in.", counted(sent, "enrolment"), args[0])
		}
		return err
	})
	return cmd
}

// readPeople groups rows by their labels, unless one label is given for all.
func readPeople(ctx context.Context, paths []string, options input.Options, label string) (people []sotto.Person, _ error) {
	rows, err := openInput(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	places := map[string]int{}
	for item, err := range refuseTexts(rows.Items(ctx)) {
		if err != nil {
			return nil, err
		}
		own, err := knn.Truth(item.Metadata, false)
		if err != nil && label == "" {
			return nil, hinted{fmt.Errorf("%v: %w", item.At, err), "give --label or --labels"}
		} else if err == nil && label != "" && own.Label != label {
			return nil, fmt.Errorf("%v: its label is %.80q, not that of --label", item.At, own.Label)
		}
		person := cmp.Or(label, own.Label)
		if _, known := places[person]; !known {
			places[person], people = len(people), append(people, sotto.Person{Label: person})
		}
		people[places[person]].Templates = append(people[places[person]].Templates, slices.Clone(item.Vector))
	}
	if len(people) == 0 {
		return nil, errors.New("the input has no rows")
	}
	return people, nil
}

type intakeJSON struct {
	Device    string `json:"device"`
	Label     string `json:"label"`
	Templates int    `json:"templates"`
	Enrolled  bool   `json:"enrolled"`
	Reason    string `json:"reason,omitempty"`
}

func (a *app) inboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inbox NAME",
		Short: "Take in what devices have sent",
		Long: `Empty the collection's inbox, as a running gateway does by itself, and print what became
of each enrolment. It refuses replays, unknown devices, and people who are enrolled.`,
		Example: "  sotto inbox faces --json",
		Args:    takesName(1, 1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.changing(func(ctx context.Context, c *sotto.Collection, args []string) error {
		done, failure := c.TakeIn(ctx)
		rows, enrolled := [][]string{{"DEVICE", "LABEL", "TEMPLATES", "OUTCOME"}}, 0
		for _, in := range done {
			line, outcome := intakeJSON{in.Device, in.Label, in.Templates, in.Refusal == nil, ""}, "enrolled"
			if line.Enrolled {
				enrolled++
			} else {
				line.Reason, outcome = in.Refusal.Error(), "refused: "+in.Refusal.Error()
			}
			if in.BeforeRekey {
				a.say("%s encrypted %.80q to the recipients from before a rekey. If it did so since, the store is hiding the rekey.", in.Device, in.Label)
			}
			if rows = append(rows, []string{in.Device, in.Label, fmt.Sprint(in.Templates), outcome}); *asJSON {
				failure = cmp.Or(failure, a.printJSON(line))
			}
		}
		if !*asJSON && len(done) > 0 {
			failure = cmp.Or(failure, a.printTable(rows))
		}
		if failure == nil {
			a.say("Enrolled %d in %s, and refused %d.", enrolled, args[0], len(done)-enrolled)
		}
		return failure
	})
	return cmd
}
