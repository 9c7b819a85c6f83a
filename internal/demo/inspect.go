package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/sottodb/sotto"
)

// glimpse is how many bytes of a ciphertext are shown.
const glimpse = 16

type file struct {
	path string
	data []byte
}

// storedFiles reads the server's folder, largest file first.
func (d *demo) storedFiles() (files []file, err error) {
	store := os.DirFS(d.storeFolder())
	err = fs.WalkDir(store, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = fs.ReadFile(store, path)
			files = append(files, file{path, data})
		}
		if errors.Is(err, fs.ErrNotExist) { // the server is cleaning up
			return nil
		}
		return err
	})
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(len(b.data), len(a.data)) })
	return files, err
}

func (d *demo) showStore(context.Context) error {
	files, err := d.storedFiles()
	if err != nil {
		return err
	}
	total := 0
	for _, f := range files {
		total += len(f.data)
	}
	d.out.line("%d files, %s in all with their padding. The largest, with their first bytes:", len(files), kilobytes(total))
	for _, f := range files[:min(3, len(files))] {
		d.out.line("%.34s...  %8d bytes  %x", f.path, len(f.data), f.data[:min(glimpse, len(f.data))])
	}
	return nil
}

// watchSearch runs the query, and returns the calls that it made and the scan among them.
func (d *demo) watchSearch(ctx context.Context) (calls []*call, scan *call, err error) {
	before := len(d.tap.recorded())
	err = d.asClient(func(c *sotto.Collection) error {
		_, err := c.Search(ctx, sotto.Query{Vector: d.query, K: k})
		return err
	})
	calls = d.tap.recorded()[before:]
	if i := slices.IndexFunc(calls, func(c *call) bool { return c.method == scanMethod }); i >= 0 {
		return calls, calls[i], err
	}
	return nil, nil, cmp.Or(err, errors.New("the search did not ask the server for a scan"))
}

func (d *demo) showTraffic(ctx context.Context) error {
	calls, first, err := d.watchSearch(ctx)
	if err != nil {
		return err
	}
	_, second, err := d.watchSearch(ctx)
	if err != nil {
		return err
	}
	d.out.line("%-8s  %8s  %10s", "request", "bytes up", "bytes down")
	for _, c := range calls {
		d.out.line("%-8s  %8d  %10d", c.method, len(c.up), len(c.down))
	}
	if len(first.up) != len(second.up) {
		return errors.New("the same query has two sizes")
	}
	differing := 0
	for i := range first.up {
		if first.up[i] != second.up[i] {
			differing++
		}
	}
	if differing < len(first.up)/2 {
		return errors.New("the same query looks alike twice")
	}
	d.out.line("The same query, sent again, differs in %.1f%% of its bytes. The two end in:", 100*float64(differing)/float64(len(first.up)))
	for _, scan := range []*call{first, second} {
		d.out.line("%x", scan.up[len(scan.up)-glimpse:])
	}
	return nil
}

func (d *demo) lookForPlaintext(ctx context.Context) error {
	files, err := d.storedFiles()
	if err != nil {
		return err
	}
	var stored, traffic [][]byte
	for _, f := range files {
		stored = append(stored, []byte(f.path), f.data)
	}
	for _, c := range d.tap.recorded() {
		traffic = append(traffic, c.up, c.down)
	}
	own := [][]byte{floatBytes(d.query)}
	for _, r := range d.records {
		own = append(own, fmt.Append(floatBytes(r.Vector), r.ID, r.Metadata, r.Document))
	}

	secrets := d.secrets()
	d.out.line("%d pieces: the start of the query, and the hits' ids, wards, documents and vectors.", len(secrets))
	for _, place := range []struct {
		name   string
		chunks [][]byte
		want   int
	}{{"the client's own data", own, len(secrets)}, {"the server's folder", stored, 0}, {"all the traffic", traffic, 0}} {
		found, size := occurring(secrets, place.chunks)
		if d.out.line("%2d found in %s (%s)", found, place.name, kilobytes(size)); found != place.want {
			return fmt.Errorf("found %d pieces of plaintext in %s, not %d", found, place.name, place.want)
		}
	}
	return context.Cause(ctx)
}

// secrets are each too long to turn up in ciphertext by chance.
func (d *demo) secrets() [][]byte {
	secrets := [][]byte{floatBytes(d.query[:2])}
	for _, r := range d.shown {
		secrets = append(secrets, []byte(r.ID), fmt.Append(nil, r.Metadata["ward"]), []byte(r.Document), floatBytes(r.Vector[:2]))
	}
	slices.SortFunc(secrets, bytes.Compare)
	return slices.CompactFunc(secrets, bytes.Equal)
}

// occurring counts the secrets that are in some chunk, and the chunks' bytes.
func occurring(secrets, chunks [][]byte) (found, size int) {
	for _, secret := range secrets {
		if slices.ContainsFunc(chunks, func(chunk []byte) bool { return bytes.Contains(chunk, secret) }) {
			found++
		}
	}
	for _, chunk := range chunks {
		size += len(chunk)
	}
	return found, size
}

func (d *demo) cheat(ctx context.Context) error {
	d.tap.cheating.Store(true)
	_, scan, err := d.watchSearch(ctx)
	if err == nil {
		return errors.New("an altered answer was accepted")
	} else if scan == nil || !errors.Is(err, sotto.ErrIntegrity) {
		return err
	}
	d.out.line("The server flipped one bit in the %d bytes of its answer, and the client refused it:", len(scan.down))
	d.out.line("%v", err)
	return nil
}

func floatBytes(vector []float32) []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, vector) // floats always encode
	return encoded
}

func kilobytes(n int) string { return fmt.Sprintf("%d kB", n/1000) }
