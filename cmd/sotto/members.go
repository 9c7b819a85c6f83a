package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
)

// A roster is one kind of a gallery's members.
type roster[T any] struct {
	*app
	kind   string
	of     func(*sotto.Gallery) map[string]T
	titles []string
	cells  func(T) []string
}

func (a *app) deviceCommand() *cobra.Command {
	devices := roster[sotto.Device]{
		a, "device", func(g *sotto.Gallery) map[string]sotto.Device { return g.Devices },
		[]string{"DEVICE", "FINGERPRINT", "ADDED"}, func(d sotto.Device) []string { return []string{d.Fingerprint, d.Added.Format(time.RFC3339)} },
	}
	return devices.command("Add, list and revoke the devices that may enrol people", &cobra.Command{
		Use:   "add NAME DEVICE FINGERPRINT",
		Short: "Let a device enrol people",
		Long: `Let a device enrol people. The fingerprint is the one that "sotto keygen" printed on the
device. This prints the owner's, which the device needs as --owner.`,
		Example: "  sotto device add faces front-desk FINGERPRINT",
		Args:    takesName(3, 3),
		RunE: a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
			d, err := c.Describe(ctx)
			if err != nil {
				return err
			}
			if err := devices.add(ctx, c, args[1], sotto.Device{Fingerprint: args[2], Added: time.Now().UTC().Truncate(time.Second)}); err != nil {
				return err
			}
			a.say("Device %s may enrol people in %s. Give it this fingerprint as --owner:", args[1], args[0])
			a.print("%s", d.Owner)
			return nil
		}),
	})
}

func (a *app) callerCommand() *cobra.Command {
	callers := roster[sotto.Caller]{
		a, "caller", func(g *sotto.Gallery) map[string]sotto.Caller { return g.Callers },
		[]string{"CALLER", "MAY", "A DAY", "ADDED"}, func(c sotto.Caller) []string {
			return []string{map[bool]string{false: "verify", true: "verify, identify"}[c.Identify], fmt.Sprint(c.Quota), c.Added.Format(time.RFC3339)}
		},
	}
	add := &cobra.Command{
		Use:   "add NAME CALLER",
		Short: "Make a token for decisions, and print it once",
		Long: `Make a token with which a gateway verifies and identifies against this collection. It gets
match or no match, and the label of a match, but no score and nothing else.`,
		Example: "  sotto caller add faces front-door --quota 5000 --verify-only",
		Args:    takesName(2, 2),
	}
	quota := 1000
	add.Flags().Func("quota", "`N` decisions a day (default 1000)", setPositive(&quota))
	verifyOnly := add.Flags().Bool("verify-only", false, "refuse it identification")
	add.RunE = a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
		token, caller := biometric.NewCaller(quota, !*verifyOnly)
		if err := callers.add(ctx, c, args[1], caller); err != nil {
			return err
		}
		a.say("Caller %s gets %s a day on %s. Its token is shown only now.", args[1], counted(quota, "decision"), args[0])
		a.print("%s", token)
		return nil
	})
	return callers.command("Add, list and revoke the tokens that get a gateway's decisions", add)
}

func (r roster[T]) add(ctx context.Context, c *sotto.Collection, name string, member T) error {
	return c.EditGallery(ctx, func(g *sotto.Gallery) error {
		if _, taken := r.of(g)[name]; taken {
			return fmt.Errorf("%s %s already exists: revoke it or choose another name", r.kind, name)
		}
		r.of(g)[name] = member
		return nil
	})
}

func (r roster[T]) command(short string, add *cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: r.kind, Short: short, Example: add.Example, RunE: needsSubcommand}
	cmd.AddCommand(add, &cobra.Command{
		Use:     "list NAME",
		Short:   fmt.Sprintf("List a collection's %ss", r.kind),
		Example: fmt.Sprintf("  sotto %s list faces", r.kind),
		Args:    takesName(1, 1),
		RunE:    r.onCollection(r.list),
	}, &cobra.Command{
		Use:     "revoke NAME " + r.titles[0],
		Short:   fmt.Sprintf("Refuse a %s from now on", r.kind),
		Example: fmt.Sprintf("  sotto %s revoke faces front-desk", r.kind),
		Args:    takesName(2, 2),
		RunE:    r.onCollection(r.revoke),
	})
	return cmd
}

func (r roster[T]) list(ctx context.Context, c *sotto.Collection, _ []string) error {
	g, err := c.Gallery(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{r.titles}
	for _, name := range slices.Sorted(maps.Keys(r.of(&g))) {
		rows = append(rows, append([]string{name}, r.cells(r.of(&g)[name])...))
	}
	return r.printTable(rows)
}

func (r roster[T]) revoke(ctx context.Context, c *sotto.Collection, args []string) error {
	err := c.EditGallery(ctx, func(g *sotto.Gallery) error {
		if _, known := r.of(g)[args[1]]; !known {
			return fmt.Errorf("%s has no %s %.100q", args[0], r.kind, args[1])
		}
		delete(r.of(g), args[1])
		return nil
	})
	if err == nil {
		r.say("Revoked %s %s.", r.kind, args[1])
	}
	return err
}
