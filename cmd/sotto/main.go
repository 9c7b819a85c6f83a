// Command sotto is a vector database whose server cannot read the data.
// docs/command.md is its reference.
//
// Results go to standard output, and messages to standard error. Commands return
// their errors, and only main exits.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

const (
	exitFailure   = 1
	exitWrongCall = 2
)

func main() { os.Exit(run()) }

func run() int {
	// A closed pipe must fail the write, not end the process before it cleans up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal kills

	a := &app{console: newConsole(os.Stdout, os.Stderr)}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	if lost := a.out.Flush(); errors.Is(lost, syscall.EPIPE) {
		return exitFailure // whoever closed the pipe needs no telling
	} else if lost != nil {
		a.complain(hinted{lost, "the output is incomplete"})
		return exitFailure
	}
	_, wrongCall := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case wrongCall || !a.began:
		a.complain(hinted{err, "see `" + cmd.CommandPath() + " --help`"})
		return exitWrongCall
	}
	a.complain(err)
	return exitFailure
}
