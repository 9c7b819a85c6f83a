package sotto

import (
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/server"
)

// shelved is a layout that keeps one slot of each pile loose, and shelves more.
func shelved(columns int) segment.Layout {
	layout := tiny
	layout.BulkBytes, layout.LooseSlots, layout.ShelfColumns = 1, 1, columns
	return layout
}

// withDocuments returns records whose documents are random bytes of the given sizes.
func withDocuments(sizes []int) []Record {
	records, source := randomRecords(1, len(sizes), 1), rand.NewChaCha8([32]byte{})
	for i, size := range sizes {
		document := make([]byte, size)
		_, _ = source.Read(document)
		records[i].Document = string(document)
	}
	return records
}

// around returns the sizes of the documents that fill, nearly fill or just
// overflow each room. A document is stored after one byte.
func around(rooms ...int) (sizes []int) {
	for _, room := range rooms {
		sizes = append(sizes, room-2, room-1, room)
	}
	return sizes
}

// A reader is a served site with a client for each way of reading.
type reader struct {
	*relay
	private, revealing *Collection
}

func newReader(t *testing.T, s *site) reader {
	r := reader{relay: s.serveByRelay(t), private: s.collection(t)}
	s.options.RevealReads = true
	r.revealing, s.options.RevealReads = s.collection(t), false
	return r
}

// checkReads reads every record by download and by position, and some privately.
func (r reader) checkReads(t *testing.T, m *model, some ...string) {
	t.Helper()
	all, fetches := idsOf(m.where(nil)), r.count("Fetch")
	m.checkGet(t, r.private, slices.Concat(all, slices.Repeat([]string{"missing"}, 600))...)
	if m.checkGet(t, r.revealing, all...); r.count("Fetch") != fetches {
		t.Error("a read of many records, or by position, used Fetch")
	}
	for _, id := range some {
		fetches := r.count("Fetch")
		if m.checkGet(t, r.private, id); r.count("Fetch") == fetches {
			t.Fatalf("reading %s did not use Fetch", id)
		}
	}
}

func TestDocumentsOfEverySizeInTailAndLooseRacks(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		rng, sizes := rand.New(rand.NewPCG(1, 1)), append(around(2, 2032, 4064, 8128, 4*8128, 16*8128), MaxDocumentBytes)
		for range 30 {
			sizes = append(sizes, rng.IntN(MaxDocumentBytes>>rng.IntN(12)))
		}
		records := withDocuments(sizes)
		m := start(t, c, Settings{}, adding(records...))
		m.checkGet(t, c, idsOf(records)...)
		m.checkAll(t, c)
	})
}

// Each case fills one pile, since every shelf costs a hint of 14 MB.
func TestShelvedDocumentsOfEverySize(t *testing.T) {
	t.Parallel()
	piles := []struct {
		name              string
		edges             []int
		count, least, top int
		// columns makes a private read cheaper than a download.
		columns int
	}{
		{"a slot, in two racks", append(around(2, 1016), 2030, 2031), 1100, 0, 2031, 128},
		{"a column", append(around(2032, 4064, 6096), 8126, 8127), 150, 0, 8127, 256},
		{"4 columns", append(around(2*8128, 3*8128), 8128, 4*8128-1), 30, 8128, 4*8128 - 1, 256},
		{"16 columns", append(around(5*8128), 4*8128, 16*8128-1), 12, 4 * 8128, 16*8128 - 1, 512},
		{"more columns", append(around(32*8128), 16*8128, MaxDocumentBytes), 16, 16 * 8128, MaxDocumentBytes, 1024},
	}
	for _, pile := range piles[scaled(0, 2):scaled(len(piles), 3)] {
		t.Run(pile.name, func(t *testing.T) {
			rng, sizes := rand.New(rand.NewPCG(2, 1)), pile.edges
			for range pile.count {
				sizes = append(sizes, pile.least+rng.IntN(pile.top-pile.least))
			}
			s, records := newSite(t).with(shelved(pile.columns)), withDocuments(sizes)
			s.layout.LooseSlots = 3 // for the vectors
			r := newReader(t, s)
			m := start(t, r.private, Settings{}, adding(records...))
			r.checkReads(t, m, append(idsOf(records[:scaled(len(pile.edges), 1)]), records[len(records)-1].ID, "missing")...)
			m.checkAll(t, r.private)
		})
	}
}

func TestShelvesThroughChangesAndBackup(t *testing.T) {
	t.Parallel()
	// One document to a column: they fill a shelf to its last byte, and start another.
	s := newSite(t).with(shelved(scan.RunColumns))
	records := withDocuments(slices.Repeat([]int{2031}, scan.RunColumns+1))
	s.layout.BulkBytes = tiny.BulkBytes
	r := newReader(t, s)
	m := start(t, r.private, Settings{Filterable: []string{}}, adding(records...))
	r.checkReads(t, m, "r0", "r127", "r128")

	m.take(t, r.private, updating(map[string]any{"note": "patched"}, "r0"), deleting(idsOf(records[1:30])...), adding(record("r127", 1)))
	for _, steps := range scaled([][]step{nil, {compacting}, {rekeying}}, [][]step{nil}) {
		m.take(t, r.private, steps...)
		r.checkReads(t, m, "r0", "r1", "r127", "r128")
		m.checkSearch(t, r.private, Query{Vector: []float32{1}, K: 2, Documents: true, Vectors: true})
	}

	backup, store := newSite(t), need(server.Open(s.folder))(t)
	backup.key = s.key
	need(store.Backup(t.Context(), need(server.Open(backup.folder))(t)))(t)
	check(t, store.Close())
	restored := newReader(t, backup)
	restored.checkReads(t, m, "r128")
	m.checkAll(t, restored.private)
}

func TestShelvedVectors(t *testing.T) {
	t.Parallel()
	// A vector of 508 dimensions fills a slot exactly.
	for dimension, count := range scaled(map[int]int{1: 600, 508: 129, 509: 129, MaxDimension: 3}, map[int]int{1: 600}) {
		t.Run(strconv.Itoa(dimension), func(t *testing.T) {
			r, records := newReader(t, newSite(t).with(shelved(scan.RunColumns))), randomRecords(1, count, dimension)
			m := start(t, r.private, Settings{}, adding(records...))
			r.checkReads(t, m, "r0", records[count-2].ID, records[count-1].ID)
			m.checkSearch(t, r.private, Query{Vector: records[1].Vector, K: 2, Vectors: true})
		})
	}
}

func TestSciFactAbstractsComeBackExactly(t *testing.T) {
	t.Parallel()
	file := need(os.Open(filepath.Join(sharedData(t, "scifact"), "corpus.jsonl.gz")))(t)
	defer file.Close()
	var records []Record
	rng, lines := rand.New(rand.NewPCG(3, 1)), json.NewDecoder(need(gzip.NewReader(file))(t))
	for lines.More() && len(records) < scaled(5183, 100) {
		var paper struct {
			ID          string `json:"_id"`
			Title, Text string
		}
		check(t, lines.Decode(&paper))
		records = append(records, Record{paper.ID, randomVector(rng, 4), map[string]any{"title": paper.Title}, paper.Text})
	}
	s := newSite(t).with(shelved(8 * scan.RunColumns))
	s.layout.SegmentBlocks, s.layout.LooseSlots = 3, 48
	r := newReader(t, s)
	m := start(t, r.private, Settings{Filterable: []string{}}, adding(records...))
	m.checkGet(t, r.private, idsOf(records)...)
	for _, i := range []int{0, len(records) / 2, len(records) - 1} {
		m.checkSearch(t, r.private, Query{Vector: records[i].Vector, K: scaled(10, 1), Documents: true})
	}
	if r.count("Fetch") != 3 {
		t.Errorf("three searches used Fetch %d times", r.count("Fetch"))
	}
}
