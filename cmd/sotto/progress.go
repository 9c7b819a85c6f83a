package main

import (
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// showProgress draws a bar, if standard error is a terminal, until stop is called.
// A total of 0 is unknown.
func showProgress(progress func() (bytes, total int64)) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	style, amount := mpb.BarFillerBuilder(mpb.BarStyle()), decor.CountersKibiByte("% .1f of % .1f")
	_, total := progress()
	if total == 0 {
		style, amount = mpb.SpinnerStyle().PositionLeft(), decor.CurrentKibiByte("% .1f")
	}
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	// A total given only now does not end the bar, which stays until the write is done.
	bar := display.New(0, style, mpb.PrependDecorators(decor.Name("Adding")), mpb.AppendDecorators(amount))
	bar.SetTotal(total, false)
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); !bar.Aborted(); <-ticks {
			bytes, _ := progress()
			bar.SetCurrent(bytes)
		}
	}()
	return func() {
		bar.Abort(true)
		display.Wait()
	}
}
