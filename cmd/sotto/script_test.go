package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
)

func TestMain(m *testing.M) {
	// Under the race detector, each of a thousand processes would sleep as it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	testscript.Main(m, map[string]func(){"sotto": main})
}

// TestScripts runs the transcripts that set up their own stores.
func TestScripts(t *testing.T) { runScripts(t, "testdata", nil) }

// TestEitherStore runs transcripts that must read the same on a folder and through
// a server. The store's folder is $WORK/store in both.
func TestEitherStore(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		runScripts(t, "testdata/either", func(env *testscript.Env) {
			env.Setenv("SOTTO_STORE", filepath.Join(env.WorkDir, "store"))
		})
	})
	t.Run("served", func(t *testing.T) {
		runScripts(t, "testdata/either", func(env *testscript.Env) {
			env.Setenv("SOTTO_TOKEN", testToken)
			server, url := startServer(env.T(), env.Vars, "--data", filepath.Join(env.WorkDir, "store"))
			env.Defer(server.kill)
			env.Setenv("SOTTO_STORE", url)
		})
	})
}

func runScripts(t *testing.T, folder string, setUp func(*testscript.Env)) {
	testscript.Run(t, testscript.Params{Dir: folder, Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, homeIn(filepath.Join(env.WorkDir, "home"))...)
		if setUp != nil {
			setUp(env)
		}
		return nil
	}})
}

func TestEveryCommandHasAnExampleAndIsDocumented(t *testing.T) {
	reference, err := os.ReadFile("../../docs/command.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		names := []string{strings.TrimPrefix(cmd.CommandPath(), "sotto ")}
		for line := range strings.Lines(cmd.LocalFlags().FlagUsages()) {
			name, _, _ := strings.Cut(strings.Fields(line)[0], "[")
			names = append(names, strings.TrimSuffix(name, ","))
		}
		for _, name := range names {
			if !strings.Contains(string(reference), name) {
				t.Errorf("docs/command.md does not mention %s of %s", name, cmd.CommandPath())
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit((&app{console: newConsole(nil, nil)}).rootCommand())
}
