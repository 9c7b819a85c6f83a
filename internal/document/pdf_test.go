package document

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"codeberg.org/go-pdf/fpdf"
)

func typeset(password string, pages ...string) string {
	pdf := fpdf.New("P", "mm", "A4", "")
	if password != "" {
		pdf.SetProtection(0, strings.TrimPrefix(password, "owner only"), "owner")
	}
	pdf.SetFont("Helvetica", "", 12)
	for _, text := range pages {
		pdf.AddPage()
		pdf.Rect(5, 5, 50, 50, "D")
		pdf.MultiCell(0, 5, text, "", "L", false)
	}
	var out bytes.Buffer
	_ = pdf.Output(&out)
	return out.String()
}

// handmade returns a one-page PDF. Its objects are numbered from 4, and the first is the page's content.
func handmade(catalog, page string, objects ...string) string {
	pdf := "%PDF-1.7\n"
	for i, object := range append([]string{
		"<</Type/Catalog/Pages 2 0 R" + catalog + ">>", "<</Type/Pages/Count 1/Kids[3 0 R]>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R" + helvetica + page + ">>",
	}, objects...) {
		pdf += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return pdf + "trailer\n<</Root 1 0 R>>\n%%EOF\n"
}

const helvetica = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"

func stream(entries, content string) string {
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write([]byte(content))
	_ = z.Close()
	return fmt.Sprintf("<</Filter/FlateDecode/Length %d%s>>\nstream\n%s\nendstream", packed.Len(), entries, &packed)
}

func TestPDF(t *testing.T) {
	cache := t.TempDir()
	r := &Reader{CacheDir: cache}
	defer r.Close()
	good := typeset("", "Statins lower choles-\nterol in long-\nterm use.", "", "A long-term caf\xe9, anti-\nHIV.")
	readsGood := func(t *testing.T, r *Reader) {
		want := []Passage{{Text: "Statins lower cholesterol in long-term use.", Page: 1}, {Text: "A long-term café, anti-HIV.", Page: 3}}
		if got, err := r.Passages(t.Context(), "a.PDF", []byte(good)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, %v", got, err)
		}
	}
	refuses := func(ctx context.Context, t *testing.T, pdf, want string) {
		if _, err := r.Passages(ctx, "a.pdf", []byte(pdf)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
	t.Run("at once", func(t *testing.T) {
		var group sync.WaitGroup
		for range 2 * maxOpenPDFs {
			group.Go(func() { readsGood(t, r) })
			group.Go(func() { refuses(t.Context(), t, good[:len(good)/3], "damaged") })
		}
		group.Wait()
	})
	t.Run("refusals", func(t *testing.T) {
		refuses(t.Context(), t, typeset("secret", "a"), "password")
		refuses(t.Context(), t, typeset("", "", ""), "no text")
		refuses(t.Context(), t, "%PDF-1.4 and nothing else", "damaged")
	})
	t.Run("other kinds", func(t *testing.T) {
		form := handmade("/AcroForm<</Fields[5 0 R]>>", "/Annots[5 0 R]", stream("", "BT/F 12 Tf 50 700 Td(Allergy:)Tj ET"),
			"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(penicillin)/F 4/Rect[110 696 210 716]/AP<</N 6 0 R>>>>",
			stream("/Subtype/Form/BBox[0 0 100 20]"+helvetica, "BT/F 12 Tf 0 4 Td(penicillin)Tj ET"))
		for pdf, want := range map[string]string{form: "Allergy:\npenicillin", typeset("owner only", "Open to all"): "Open to all"} {
			if got := texts(passages(t, r, "a.pdf", pdf)); !slices.Equal(got, []string{want}) {
				t.Errorf("got %q, not %q", got, want)
			}
		}
	})
	t.Run("interrupted", func(t *testing.T) {
		slow := handmade("", "", stream("", strings.Repeat("q Q ", 10_000_000)))
		for range maxOpenPDFs + 1 {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			refuses(ctx, t, slow, context.DeadlineExceeded.Error())
			cancel()
		}
		r.pdf.timeLimit = 50 * time.Millisecond
		refuses(t.Context(), t, slow, "took over 50ms")
		r.pdf.timeLimit = 0
		readsGood(t, r)
	})
	t.Run("cache", func(t *testing.T) {
		files, _ := filepath.Glob(filepath.Join(cache, "pdfium", "*", "*"))
		if len(files) != 1 {
			t.Fatalf("the cache holds %q", files)
		}
		before, _ := os.Stat(files[0])
		later := &Reader{CacheDir: cache}
		readsGood(t, later)
		later.Close()
		if after, _ := os.Stat(files[0]); !os.SameFile(before, after) {
			t.Error("the cache was written again")
		}
		if err := os.Truncate(files[0], before.Size()/2); err != nil {
			t.Fatal(err)
		}
		damaged := &Reader{CacheDir: cache}
		defer damaged.Close()
		readsGood(t, damaged)
	})
	for _, closed := range []*Reader{r, {}} {
		closed.Close()
		if _, err := closed.Passages(t.Context(), "a.pdf", []byte(good)); !errors.Is(err, errClosed) {
			t.Errorf("after Close, got %v", err)
		}
	}
}

func TestMend(t *testing.T) {
	got := mend([]string{"e\ufb03cient \ufb02ow\r\nCOVID\ufffe19 INDEM\ufffeNITY 10\ufffe20 state-of\ufffethe-art", "State-of-the-art\ufffe"})
	if want := []string{"efficient flow\nCOVID-19 INDEMNITY 10-20 state-of-the-art", "State-of-the-art-"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
