package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
)

var (
	errPassword = errors.New("the PDF is protected by a password: save a copy without one")
	errNoText   = errors.New("the PDF has no text, and may be a scan: run it through text recognition (OCR) first")
)

// read returns a sheet for each page.
func (e *pdfEngine) read(ctx context.Context, cacheDir string, data []byte) ([]sheet, error) {
	switch {
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the file is over the limit of %d MiB for a PDF: split it", MaxBytes>>20)
	case !bytes.Contains(data[:min(len(data), 1<<10+4)], []byte("%PDF")):
		return nil, errors.New("the file is not a PDF")
	}
	var pages []string
	err := e.run(ctx, cacheDir, func(lib pdfium.Pdfium) (err error) {
		pages, err = pdfPages(lib, data)
		return err
	})
	if err != nil {
		return nil, err
	}
	var sheets []sheet
	for i, text := range mend(pages) {
		sheets = append(sheets, sheet{text: text, page: i + 1})
	}
	if !slices.ContainsFunc(sheets, func(s sheet) bool { return strings.TrimSpace(s.text) != "" }) {
		return nil, errNoText
	}
	return sheets, nil
}

func pdfPages(lib pdfium.Pdfium, data []byte) ([]string, error) {
	doc, err := lib.OpenDocument(&requests.OpenDocument{File: &data})
	switch {
	case errors.Is(err, pdferrors.ErrPassword):
		return nil, errPassword
	case errors.Is(err, pdferrors.ErrSecurity):
		return nil, errors.New("the PDF is encrypted for a certificate or rights manager: save a copy without that")
	case err != nil:
		return nil, damaged("the PDF", err)
	}
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: doc.Document})
	if err != nil {
		return nil, damaged("the PDF", err)
	}
	form, err := lib.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: doc.Document})
	if err != nil {
		return nil, damaged("the PDF", err)
	}
	var pages []string
	for i, total := 0, 0; i < count.PageCount; i++ {
		text, err := pageText(lib, &requests.FPDF_LoadPage{Document: doc.Document, Index: i}, form.FormType != enums.FPDF_FORMTYPE_NONE)
		if err != nil {
			return nil, damaged(fmt.Sprint("page ", i+1), err)
		}
		if total += len(text); total > maxTextBytes {
			return nil, errTooMuchText
		}
		pages = append(pages, text)
	}
	return pages, nil
}

// damaged explains a failure of the library. It reports a lack of memory as a crash,
// with a stack trace that is of no use to the user.
func damaged(what string, err error) error {
	cause, _, crashed := strings.Cut(err.Error(), "\n")
	if crashed {
		return fmt.Errorf("%s is damaged, or needs over %d GiB of memory (%s)", what, maxPDFMemory>>30, cause)
	}
	return fmt.Errorf("%s is damaged or cut short (%w)", what, err)
}

// pageText leaves the page open after an error, since the instance is then discarded.
func pageText(lib pdfium.Pdfium, load *requests.FPDF_LoadPage, isForm bool) (string, error) {
	loaded, err := lib.FPDF_LoadPage(load)
	if err != nil {
		return "", err
	}
	page := requests.Page{ByReference: &loaded.Page}
	text := ""
	if isForm { // what was typed into its fields becomes part of the page when that is next loaded
		_, err = lib.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: page})
	} else {
		text, err = shownText(lib, page)
	}
	if err != nil {
		return "", err
	}
	if _, err = lib.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: loaded.Page}); err != nil || !isForm {
		return text, err
	}
	return pageText(lib, load, false)
}

func shownText(lib pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	chars, err := lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", err
	}
	text, err := lib.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: max(chars.Count, 0)})
	if err != nil {
		return "", err
	}
	_, err = lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	return text.Text, err
}
