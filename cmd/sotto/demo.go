package main

import (
	"bufio"
	"context"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Search made-up notes under encryption, and see what the server saw",
		Long: `Start a server on loopback, add made-up notes, search them by meaning, compare with
a plaintext search, and show what the server stored and saw. It takes a second, needs
no set-up or download, and leaves nothing behind.`,
		Example: "  sotto demo",
		Args:    takes(0, 0),
		RunE:    a.do(func(ctx context.Context, _ []string) error { return demo.Run(ctx, flushing{a.out}) }),
	}
}

// A flushing writer shows each step as it happens.
type flushing struct{ out *bufio.Writer }

func (f flushing) Write(p []byte) (int, error) {
	n, _ := f.out.Write(p) // Flush repeats its error
	return n, f.out.Flush()
}
