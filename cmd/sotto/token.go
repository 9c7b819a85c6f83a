package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/server"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Create, list and revoke a server's access tokens",
		Long:    "Manage the access tokens in a server's folder or bucket. Running servers honour a change at once.",
		Example: "  sotto token create search-app --role read --collection notes --data /srv/sotto",
		RunE:    needsSubcommand,
	}
	cmd.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
	return cmd
}

func (a *app) tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create LABEL --data FOLDER",
		Short: "Make a token, and print its secret once",
		Long: `Make a token, and print its secret once. A read token lists, reads and searches.
A write token also creates collections and changes records. An admin token also
drops, shares and rekeys. An enrol token only delivers to inboxes. A model's
server takes any other token that is not limited to collections.`,
		Example: "  sotto token create search-app --role read --collection notes --data /srv/sotto",
		Args:    takes(1, 1),
	}
	role := server.RoleRead
	cmd.Flags().Func("role", "the token's `ROLE`: read (the default), write, admin or enrol", func(text string) error {
		if role = server.Role(text); !slices.Contains([]server.Role{server.RoleRead, server.RoleWrite, server.RoleAdmin, server.RoleEnrol}, role) {
			return fmt.Errorf("%q is not read, write, admin or enrol", text)
		}
		return nil
	})
	collections := cmd.Flags().StringArray("collection", nil, "limit the token to the collection with this `NAME`; may be repeated")
	var quota int
	cmd.Flags().Func("quota", "`N` rows a day on a model's server (default: that server's quota)", setPositive(&quota))
	return a.onData(cmd, func(ctx context.Context, store *server.Store, args []string) error {
		secret, err := store.IssueToken(ctx, server.Token{Label: args[0], Role: role, Collections: *collections, Quota: quota})
		if err != nil {
			return err
		}
		a.say("Made the %s token %s. Its secret is shown only now.", role, args[0])
		a.print("%s", secret)
		return nil
	})
}

func (a *app) tokenListCommand() *cobra.Command {
	return a.onData(&cobra.Command{
		Use:     "list --data FOLDER",
		Short:   "List the tokens, without their secrets",
		Example: "  sotto token list --data /srv/sotto",
		Args:    takes(0, 0),
	}, func(ctx context.Context, store *server.Store, _ []string) error {
		tokens, err := store.Tokens(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"LABEL", "ROLE", "COLLECTIONS", "CREATED", "QUOTA"}}
		for _, t := range tokens {
			quota := "-"
			if t.Quota > 0 {
				quota = fmt.Sprint(t.Quota)
			}
			rows = append(rows, []string{t.Label, string(t.Role), cmp.Or(strings.Join(t.Collections, ","), "*"), t.Created.Format(time.RFC3339), quota})
		}
		return a.printTable(rows)
	})
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return a.onData(&cobra.Command{
		Use:     "revoke LABEL --data FOLDER",
		Short:   "Delete a token",
		Example: "  sotto token revoke search-app --data /srv/sotto",
		Args:    takes(1, 1),
	}, func(ctx context.Context, store *server.Store, args []string) error {
		if err := store.RevokeToken(ctx, args[0]); err != nil {
			return err
		}
		a.say("Revoked the token %s.", args[0])
		return nil
	})
}
