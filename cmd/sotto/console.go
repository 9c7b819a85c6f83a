package main

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/input"
)

// A console writes results and messages, and lets none act on a terminal.
type console struct {
	// out remembers its first error, which run reports. Only commands that would
	// otherwise work on in vain need to look at it.
	out      *bufio.Writer
	messages io.Writer
}

func newConsole(results, messages io.Writer) *console {
	return &console{bufio.NewWriterSize(results, 64<<10), messages}
}

// print writes a line of results.
func (c *console) print(format string, args ...any) {
	fmt.Fprintln(c.out, printable(fmt.Sprintf(format, args...)))
}

func (c *console) printJSON(value any) error {
	return c.write(input.AppendLine(c.out.AvailableBuffer(), value))
}

func (c *console) write(line []byte, err error) error {
	if err == nil {
		_, err = c.out.Write(line)
	}
	return err
}

// printTable writes rows with their columns aligned.
func (c *console) printTable(rows [][]string) error {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// A growingColumn aligns the ids of lines that are printed as they come. It is as wide
// as the widest so far.
type growingColumn struct{ width int }

// fit widens the column for an id, and returns its width.
func (g *growingColumn) fit(id string) int {
	const narrowest = 8
	g.width = max(g.width, narrowest, utf8.RuneCountInString(id))
	return g.width
}

// say writes a message, after the results that came before it.
func (c *console) say(format string, args ...any) {
	c.out.Flush()
	fmt.Fprintln(c.messages, printable(fmt.Sprintf(format, args...)))
}

func (c *console) complain(err error) { c.say("sotto: %s", explain(err)) }

// printable escapes whatever could move a terminal's cursor or reorder its text.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// counted returns text such as "1 record" or "2 records".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func byteSize(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}
