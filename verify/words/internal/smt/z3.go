package smt

import (
	"context"
	"fmt"
	"math/big"
	"os/exec"
	"strings"
)

// Solve returns values of the inputs that make the formula true, or reports that there are none.
func (f *Formula) Solve(ctx context.Context) (values []*big.Int, found bool, err error) {
	var script strings.Builder
	script.WriteString(f.Definition)
	for i, t := range f.inputs {
		fmt.Fprintf(&script, "(declare-const %s %s)\n", inputName(i), f.theory.sort(t.word))
	}
	fmt.Fprintf(&script, "(assert %s)\n%s\n", f.apply(inputName), f.theory.check())
	for i := range f.inputs {
		fmt.Fprintf(&script, "(eval %s :completion true)\n", inputName(i))
	}
	// z3 prints a mistake in the script before the verdict. After unsat, each eval is an error.
	lines, err := Run(ctx, script.String())
	switch {
	case len(lines) > 0 && lines[0] == "unsat":
		return nil, false, nil
	case ctx.Err() != nil:
		return nil, false, fmt.Errorf("z3 had not finished: %w", context.Cause(ctx))
	case len(lines) == 0 && err != nil:
		return nil, false, err
	case len(lines) != 1+len(f.inputs) || lines[0] != "sat":
		return nil, false, fmt.Errorf("z3 reached no verdict: %.200q", strings.Join(lines, "; "))
	}
	plain := strings.NewReplacer("#", "0", "(- ", "-", ")", "")
	for i, line := range lines[1:] {
		value, ok := new(big.Int).SetString(plain.Replace(line), 0)
		if !ok {
			return nil, false, fmt.Errorf("z3 gave the value %.200q", line)
		}
		values = append(values, f.inputs[i].word.wrap(value))
	}
	return values, true, nil
}

// Run gives z3 a script and 2 GB of memory, and returns the lines that it prints, even if it fails.
func Run(ctx context.Context, script string) (lines []string, err error) {
	z3 := exec.CommandContext(ctx, "z3", "-smt2", "-in", "-memory:2048")
	z3.Stdin = strings.NewReader(script)
	output, err := z3.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, err
}
