package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/identity"
)

func (a *app) shareCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "share NAME RECIPIENT|FILE",
		Short: "Let another key read and write a collection",
		Long: `Let the holder of an age or SSH key read and write a collection, or add a recovery
key of your own. Only the owner can share. The command prints your fingerprint,
without which the other key will not open the collection.`,
		Example: `  sotto share notes age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p
  sotto share notes colleague.pub`,
		Args: takesName(2, 2),
		RunE: a.onCollection(func(ctx context.Context, c *sotto.Collection, args []string) error {
			recipient, err := readRecipient(args[1])
			if err != nil {
				return err
			}
			if err := c.Share(ctx, recipient); err != nil {
				return err
			}
			a.say("Shared %s. The recipient must pin your fingerprint with --owner or SOTTO_OWNER.", args[0])
			a.say("Send it by a route that the server cannot alter. A recovery key needs it too, so keep them together.")
			a.print("%s", a.key.Fingerprint())
			return nil
		}),
	}
}

func (a *app) rekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rekey NAME",
		Short: "Rebuild a collection under a new key, to remove recipients",
		Long: `Rebuild a collection under a new key, which opens no deleted record and which
removed recipients do not get. Your key file stays the same. Only the owner can rekey.`,
		Example: "  sotto rekey notes --remove colleague.pub",
		Args:    takesName(1, 1),
	}
	var remove []string
	cmd.Flags().Func("remove", "a `RECIPIENT`, or its file, to leave out; may be repeated", func(text string) error {
		recipient, err := readRecipient(text)
		remove = append(remove, recipient)
		return err
	})
	cmd.RunE = a.applying(func(c *sotto.Collection, ctx context.Context) error { return c.Rekey(ctx, remove...) },
		"Rebuilt %s under a new key.")
	return cmd
}

// readRecipient takes a public key, or the name of a file that holds one. Its errors
// never quote the argument, which may be a private key given by mistake.
func readRecipient(argument string) (string, error) {
	recipient, invalid := identity.CanonicalRecipient(argument)
	if invalid == nil {
		return recipient, nil
	}
	if _, err := os.Stat(argument); err != nil {
		return "", wrongCall("the recipient names no file, and as a key: %w", invalid)
	}
	file, err := os.Open(argument)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 64<<10))
	if err != nil {
		return "", err
	}
	if recipient, err = identity.CanonicalRecipient(string(text)); err != nil {
		return "", fmt.Errorf("%s: %w", argument, err)
	}
	return recipient, nil
}
