package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
)

// A column is a file that holds one value for each row: the ids or the labels.
type column struct {
	*lines
	noun string
	set  func(row *Row, value string)
	used int64
}

type columns []*column

// openColumns returns what it has opened even on failure, for the caller to close.
func openColumns(o Options) (columns, error) {
	var opened columns
	for _, c := range []struct {
		path string
		column
	}{
		{o.IDs, column{noun: "ids", set: setID}},
		{o.Labels, column{noun: "labels", set: setLabel}},
	} {
		if c.path == "" {
			continue
		}
		src, err := openSource(c.path, o.Stdin, new(atomic.Int64))
		if err != nil {
			return opened, err
		}
		c.lines = newLines(src)
		opened = append(opened, &c.column)
	}
	return opened, nil
}

func setID(row *Row, id string) { row.ID = id }

func setLabel(row *Row, label string) { row.Set("label", label) }

func (cs columns) close() {
	for _, c := range cs {
		c.src.close()
	}
}

func (cs columns) fill(row *Row, at Position) error {
	for _, c := range cs {
		value, err := c.next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: too few %s: it has %d, and none for %v (give one a line; blank lines do not count)",
				c.src.at.File, c.noun, c.used, at)
		}
		if err == nil && strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' }) {
			err = fmt.Errorf("%.40q holds a control character: save the file as UTF-8 text", value)
		}
		if err != nil {
			return c.src.at.wrap(err)
		}
		c.set(row, value)
		c.used++
	}
	return nil
}

func (cs columns) checkEnd() error {
	for _, c := range cs {
		_, err := c.next()
		if err == nil {
			err = fmt.Errorf("too many %s for %d rows (give one a line, with no header)", c.noun, c.used)
		}
		if !errors.Is(err, io.EOF) {
			return c.src.at.wrap(err)
		}
	}
	return nil
}
