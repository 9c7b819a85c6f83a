// Timingtest times Sotto's operations on secrets, a fixed secret against random ones. It
// fails if Welch's t tells them apart, or if it misses a planted leak. Run it on an idle machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/sottodb/sotto/verify/timing"
)

func main() {
	each := flag.Duration("each", 10*time.Second, "how long to sample each operation")
	only := flag.String("only", "", "test only the operations whose names have this text")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, *only, func(c timing.Case) timing.Result { return timing.Measure(c, *each) }); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, only string, measure func(timing.Case) timing.Result) error {
	var failures []error
	tested := 0
	for _, o := range operations {
		if !strings.Contains(o.name, only) {
			continue
		}
		r, verdict := measure(o.prepare()), "no difference"
		if tested++; r.Leaks() {
			verdict = "DIFFERS"
		}
		fmt.Fprintf(out, "%-52s %8d samples of %-10v t = %6.1f  %s\n", o.name, r.Samples, r.Median, r.T, verdict)
		switch {
		case o.name == control && !r.Leaks():
			failures = append(failures, errors.New("the planted leak was missed: the machine is too noisy, or -each too short"))
		case o.name != control && r.Leaks():
			failures = append(failures, fmt.Errorf("%s: the time depends on the secret", o.name))
		}
	}
	if tested == 0 {
		return fmt.Errorf("no operation has %q in its name", only)
	}
	return errors.Join(failures...)
}
