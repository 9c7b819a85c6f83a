package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"
)

// newPassphrase asks twice, because a slip would lose the key.
func newPassphrase(ctx context.Context) (string, error) {
	passphrase, err := readPassphrase(ctx, "New passphrase")
	if err != nil {
		return "", err
	}
	if passphrase == "" {
		return "", errors.New("the passphrase is empty")
	}
	again, err := readPassphrase(ctx, "The same again")
	if err == nil && again != passphrase {
		err = errors.New("the passphrases differ")
	}
	return passphrase, err
}

// readPassphrase takes SOTTO_PASSPHRASE, or else asks the terminal. No flag gives
// one, because other users can see a process's arguments.
func readPassphrase(ctx context.Context, prompt string) (string, error) {
	if passphrase := os.Getenv("SOTTO_PASSPHRASE"); passphrase != "" {
		return passphrase, nil
	}
	// Standard input may be carrying data, so it comes second.
	in, out := os.Stdin, os.Stderr
	if tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
		defer tty.Close()
		in, out = tty, tty
	}
	fd := int(in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", errors.New("a passphrase is needed, and there is no terminal to ask: set SOTTO_PASSPHRASE")
	}
	fmt.Fprintf(out, "%s: ", printable(prompt))
	defer fmt.Fprintln(out)

	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		return "", errors.Join(context.Cause(ctx), term.Restore(fd, state))
	}
}
