package main

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
)

// An app is one run of the command.
type app struct {
	*console
	// The flags that say how to reach a collection. The environment fills their gaps.
	storeFlag, keyFlag, caFlag  string
	owners                      []string
	allowPlainHTTP, revealReads bool
	endpointFlag, modelFolder   string

	// key is set once a command has opened a collection.
	key *sotto.Key
	// began tells a command's own errors from cobra's, which are all wrong calls.
	began bool
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "sotto",
		Long: `Sotto is a vector database whose server cannot read the vectors, queries, filters
or results, and cannot alter an answer unnoticed.

A store is a folder or a server. For a server, set SOTTO_TOKEN to its access token.`,
		Example: `  sotto demo
  sotto add notes ./folder
  sotto search notes "side effects of statins" --documents`,
		Version:       version(),
		Args:          cobra.ArbitraryArgs,
		RunE:          needsSubcommand,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.out)
	root.SetFlagErrorFunc(shortenFlagError)

	flags := root.PersistentFlags()
	flags.Func("store", "a `FOLDER`, a server's URL, or several nodes' with commas between (SOTTO_STORE)", setText(&a.storeFlag))
	flags.Func("key", "the `FILE` with your age or SSH private key (SOTTO_KEY)", setText(&a.keyFlag))
	flags.Func("owner", "trust collections shared by the owner of this `FINGERPRINT` (SOTTO_OWNER)", addOwner(&a.owners))
	flags.Func("ca", "trust only the TLS authorities in this PEM `FILE` (SOTTO_CA)", setText(&a.caFlag))
	flags.BoolVar(&a.allowPlainHTTP, "allow-plain-http", false, "allow HTTP beyond loopback, which shows tokens to the network")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("First steps", a.demoCommand())
	group("Records", a.addCommand(), a.searchCommand(), a.getCommand(), a.updateCommand(), a.deleteCommand(),
		a.countCommand(), a.listCommand(), a.exportCommand())
	group("Predictions", a.predictCommand(), a.evalCommand(), a.modelCommand(), a.federateCommand())
	group("Biometrics", a.verifyCommand(), a.identifyCommand(), a.calibrateCommand(), a.enrolCommand(), a.inboxCommand(),
		a.deviceCommand(), a.callerCommand())
	group("Collections", a.createCommand(), a.infoCommand(), a.compactCommand(), a.checkCommand(), a.acceptCommand(), a.dropCommand())
	group("Keys", a.keygenCommand(), a.keyCommand(), a.shareCommand(), a.rekeyCommand())
	group("Servers", a.serveCommand(), a.clusterCommand(), a.gatewayCommand(), a.tokenCommand(), a.backupCommand(), a.restoreCommand())
	group("Research", a.researchCommand())
	return root
}

type runFunc = func(*cobra.Command, []string) error

// do makes the body of a command.
func (a *app) do(work func(ctx context.Context, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		a.began = true
		return work(cmd.Context(), args)
	}
}

// needsSubcommand is the body of a command that only holds others.
func needsSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.PrintErrln(cmd.UsageString())
		return wrongCall("a command is needed")
	}
	cmd.SuggestionsMinimumDistance = 2
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return wrongCall("unknown command %q: try %s", args[0], strings.Join(similar, " or "))
	}
	return wrongCall("unknown command %q", args[0])
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
