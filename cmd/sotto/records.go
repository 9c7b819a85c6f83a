package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/input"
)

// printRecord writes the line of JSON that add reads.
func (c *console) printRecord(r sotto.Record) error {
	return c.write(input.AppendJSON(c.out.AvailableBuffer(), input.Row(r)))
}

func (c *console) printRecords(records []sotto.Record, shown columns, asJSON bool) error {
	if asJSON {
		for _, r := range records {
			if err := c.printRecord(r); err != nil {
				return err
			}
		}
		return nil
	}
	rows := [][]string{append([]string{"ID"}, shown.titles()...)}
	for _, r := range records {
		rows = append(rows, append([]string{r.ID}, shown.cells(r)...))
	}
	return c.printTable(rows)
}

// columns says what a table shows of a record, after its metadata.
type columns struct{ vector, document bool }

func (c columns) titles() []string { return c.pick("METADATA", "VECTOR", "DOCUMENT") }

func (c columns) cells(r sotto.Record) []string {
	return c.pick(metadataCell(r.Metadata), vectorCell(r.Vector), documentCell(r.Document))
}

func (c columns) pick(metadata, vector, document string) []string {
	cells := []string{metadata}
	if c.vector {
		cells = append(cells, vector)
	}
	if c.document {
		cells = append(cells, document)
	}
	return cells
}

func metadataCell(metadata map[string]any) string {
	if len(metadata) == 0 {
		return "{}"
	}
	line, _ := input.AppendLine(nil, metadata) // it was decoded from JSON
	return strings.TrimSuffix(string(line), "\n")
}

func documentCell(document string) string {
	if strings.HasPrefix(document, "\xff\xd8\xff") {
		return "(a JPEG of " + byteSize(int64(len(document))) + ")"
	}
	return document
}

func vectorCell(vector []float32) string {
	const shown = 4
	var values []string
	for _, x := range vector[:min(len(vector), shown)] {
		values = append(values, strconv.FormatFloat(float64(x), 'g', 4, 32))
	}
	if len(vector) > shown {
		values = append(values, fmt.Sprintf("... %d more", len(vector)-shown))
	}
	return "[" + strings.Join(values, ", ") + "]"
}

func idsOf(records []sotto.Record) []string {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	return ids
}

// unknownIDs quotes, once each, the ids that were asked for and not found.
func unknownIDs(asked, found []string) (quoted []string) {
	seen := map[string]bool{}
	for _, id := range found {
		seen[id] = true
	}
	for _, id := range asked {
		if !seen[id] {
			quoted, seen[id] = append(quoted, strconv.Quote(id)), true
		}
	}
	return quoted
}
