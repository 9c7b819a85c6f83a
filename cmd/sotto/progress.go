package main

import (
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/sottodb/sotto/encode"
)

// showProgress draws a bar, if standard error is a terminal, until stop is called.
// Messages meanwhile appear above it.
func (c *console) showProgress(task encode.Task) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	style, amount := mpb.BarFillerBuilder(mpb.BarStyle()), decor.CountersKibiByte("% .1f of % .1f")
	if _, total := task.Done(); !task.InBytes {
		amount = decor.Percentage()
	} else if total == 0 {
		style, amount = mpb.SpinnerStyle().PositionLeft(), decor.CurrentKibiByte("% .1f")
	}
	display, messages := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40)), c.messages
	// A total given only later does not end the bar, which stays until the work is done.
	bar := display.New(0, style, mpb.PrependDecorators(decor.Name(printable(task.Name))), mpb.AppendDecorators(amount))
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); !bar.Aborted(); <-ticks {
			done, total := task.Done()
			bar.SetTotal(total, false)
			bar.SetCurrent(done)
		}
	}()
	c.messages = display
	return func() {
		bar.Abort(true)
		display.Wait()
		c.messages = messages
	}
}
