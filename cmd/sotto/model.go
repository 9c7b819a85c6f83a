package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/learn"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

func (a *app) modelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model",
		Short: "Train, serve and ask classifiers that keep both rows and model secret",
		Long: `Serve a classifier so that its client learns only each row's class, and its owner
only how many rows there were.`,
		Example: `  sotto model train data.csv --label diagnosis --kind linear -o model.json
  sotto model serve model.json
  sotto model ask http://127.0.0.1:7500 rows.csv`,
		RunE: needsSubcommand,
	}
	cmd.AddCommand(a.modelTrainCommand(), a.modelPredictCommand(), a.modelServeCommand(), a.modelAskCommand(), a.modelSplitCommand())
	return cmd
}

func (a *app) modelTrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train TABLE... --label COLUMN -o FILE",
		Short: "Fit a classifier to tables, and write it as JSON",
		Long: `Fit a classifier to tables, vectors or folders of pictures, which are read as by add. Its
file is as secret as the rows. Python's sottodb.export_model writes one from scikit-learn.`,
		Example: "  sotto model train data.csv --label diagnosis --kind tree --max-depth 5 -o model.json",
		Args:    takes(1, math.MaxInt),
	}
	columns, data, output := tableFlags(cmd), a.exampleFlags(cmd, true), outputFlag(cmd)
	flags, o := cmd.Flags(), learn.Options{Kind: learn.DefaultKind}
	flags.Func("kind", "the `KIND` of classifier: linear (the default), bayes, tree or forest", func(text string) (err error) {
		o.Kind, err = model.ParseKind(text)
		return err
	})
	flags.Func("max-depth", fmt.Sprintf("a tree tests a row at most `N` times (default %d)", learn.DefaultMaxDepth), setPositive(&o.MaxDepth))
	flags.Func("trees", fmt.Sprintf("a forest has `N` trees (default %d)", learn.DefaultTrees), setPositive(&o.Trees))
	flags.Func("regularisation", fmt.Sprintf("the `WEIGHT` of a linear model's L2 penalty (default %g)", learn.DefaultRegularisation), setNumber(&o.Regularisation, true))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		switch {
		case *output == "":
			return wrongCall("give the model's file with -o")
		case o.MaxDepth != 0 && !o.Kind.HasTrees(), o.Trees != 0 && o.Kind != model.Forest, o.Regularisation != 0 && o.Kind != model.Linear:
			return wrongCall("--max-depth goes with a tree or a forest, --trees with a forest, and --regularisation with a linear model")
		}
		if err := keepApart(args, *output); err != nil {
			return err
		}
		schema, rows, err := data.fit(ctx, args, *columns)
		if err != nil {
			return err
		}
		return a.train(ctx, schema, rows, o, *output)
	})
	return cmd
}

func outputFlag(cmd *cobra.Command) *string {
	output := new(string)
	cmd.Flags().FuncP("output", "o", "the model's `FILE` to write", setText(output))
	return output
}

func (a *app) train(ctx context.Context, schema *table.Schema, rows []table.Values, o learn.Options, output string) error {
	trained, err := learn.Train(ctx, schema, rows, o)
	if err != nil {
		return err
	}
	file, err := trained.Encode()
	if err != nil {
		return err
	}
	if _, err := classify.Parse(file); err != nil {
		return err
	}
	if err := durable.WriteFile(output, file); err != nil {
		return err
	}
	a.say("Wrote a %s model to %s: %d classes, from %s of %s.", o.Kind, output, len(trained.Classes),
		counted(len(rows), "row"), counted(len(trained.Schema.Columns), "column"))
	return nil
}

// keepApart refuses to write over a file that the command reads or writes already.
func keepApart(inputs []string, outputs ...string) error {
	for _, output := range outputs {
		written, _ := os.Stat(output)
		if slices.ContainsFunc(inputs, func(path string) bool {
			other, _ := os.Stat(path)
			return filepath.Clean(path) == filepath.Clean(output) || os.SameFile(written, other)
		}) {
			return wrongCall("%s is named twice, and would be overwritten", output)
		}
		inputs = append(slices.Clip(inputs), output)
	}
	return nil
}

// readModel passes a file's contents to parse, and names the file in its error.
func readModel[T any](path string, parse func([]byte) (T, error)) (parsed T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return parsed, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, model.MaxBytes+1))
	if err != nil {
		return parsed, err
	}
	if err = fmt.Errorf("a model has at most %d MiB", model.MaxBytes>>20); len(data) <= model.MaxBytes {
		parsed, err = parse(data)
	}
	if err != nil {
		return parsed, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func (a *app) modelSplitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "split MODEL --hosted FILE --release FILE",
		Short: "Encrypt a model for an untrusted host",
		Long: `Split a linear or Bayes model in two. A host serves the encrypted weights. The owner
serves the release file, which has their key, and only helps to find each row's class.`,
		Example: `  sotto model split model.json --hosted hosted.json --release release.json
  sotto model ask https://owner.example.org rows.csv --host https://host.example.org`,
		Args: takes(1, 1),
	}
	var hostedPath, releasePath string
	cmd.Flags().Func("hosted", "the `FILE` to write for the host", setText(&hostedPath))
	cmd.Flags().Func("release", "the secret `FILE` to write for the owner", setText(&releasePath))
	var keyBits int
	keyBitsFlag(cmd, &keyBits)
	cmd.RunE = a.do(func(_ context.Context, args []string) error {
		if hostedPath == "" || releasePath == "" {
			return wrongCall("give the two files to write with --hosted and --release")
		}
		if err := keepApart(args, hostedPath, releasePath); err != nil {
			return err
		}
		// Replacing a key would strand the model that a host has under it.
		for _, path := range []string{hostedPath, releasePath} {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s already exists: delete it, or choose another name", path)
			}
		}
		m, err := readModel(args[0], classify.Parse)
		if err != nil {
			return err
		}
		hosted, release, err := m.Split(keyBits)
		if err != nil {
			return err
		}
		//secretflow:declassify send: this is the owner's key file
		if err := durable.WriteNewFile(releasePath, release); err != nil {
			return err
		}
		if err := durable.WriteNewFile(hostedPath, hosted); err != nil {
			return errors.Join(err, os.Remove(releasePath))
		}
		a.say("Give %s to the host, and keep %s. Each side runs `sotto model serve` on its file.", hostedPath, releasePath)
		return nil
	})
	return cmd
}

func keyBitsFlag(cmd *cobra.Command, bits *int) {
	cmd.Flags().Func("key-bits", "Paillier keys have `N` bits, from 2048 to 8192 (default 3072)", func(text string) (err error) {
		if *bits, err = strconv.Atoi(text); err != nil || *bits < 2048 || *bits > 8192 {
			return fmt.Errorf("%q is not from 2048 to 8192", text)
		}
		return nil
	})
}
