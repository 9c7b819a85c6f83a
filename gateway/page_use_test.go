package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sottodb/sotto"
)

func TestPageInChromium(t *testing.T) {
	browser, s := startChromium(t), newSite(t)
	spy := s.spy(t)
	db := s.open(t)
	addTexts(t, db.Collection("leaflets"), leaflets(t))
	addHostile(t, db.Collection("odd"))
	addPictures(t, db.Collection("pictures"))

	for name, use := range map[string]func(*tab){
		"token": useToken, "text": useText, "pictures": usePictures, "filter": useFilter, "keyboard": useKeyboard,
		"hostile text": useHostileText, "narrow screen": useNarrowScreen, "slow answers": useSlowAnswers,
		"failures": func(b *tab) { useFailures(b, spy) },
	} {
		t.Run(name, func(t *testing.T) { use(newTab(browser, t, db)) })
	}
	t.Run("empty store", func(t *testing.T) {
		db := newSite(t).open(t)
		useEmptyStore(newTab(browser, t, db), db.Collection("new"))
	})
}

func useToken(b *tab) {
	b.do(chromedp.Navigate(b.server.URL))
	for _, wrong := range []string{"wrong", "not ASCII ☃"} {
		b.enter("#token", wrong)
		b.shows("#token-error", "not this gateway's token")
	}
	b.enter("#token", " "+token+" ")
	b.shows(".record", "Statins lower")
	b.click("#lock")
	b.shows("#gate", "Unlock")
	b.is(`/statin|leaflets/i.test(document.body.textContent) || document.getElementById("token").value !== ""`, false)

	// The link works in a tab that is already open, too.
	b.eval(fmt.Sprintf(`location.hash = "token=%s"`, token))
	b.shows(".record", "Statins lower")
	b.is(`[location.href, localStorage.length, sessionStorage.length, document.cookie]`, []any{b.server.URL + "/", 0, 0, ""})
	b.do(chromedp.Reload())
	b.shows("#gate", "Unlock")
}

func useText(b *tab) {
	b.open("leaflets").enter("#query", "salt in bread")
	b.shows("#status", "10 nearest to salt in bread")
	for _, text := range []string{"Salt", "leaflets/blood-pressure.md#3 · line 15", "Most of the salt"} {
		b.shows(".record", text)
	}
	b.shows("#traffic details[open]", "Encrypted query, first 48 bytes")
	b.is(`/^([0-9a-f]{8} ?){12}$/.test(document.querySelector("#traffic details[open] code").textContent)`, true)
	b.click("#more")
	b.counts(".record", 15)

	b.enter("#query", "zzyzx")
	b.shows("#results", "knows none of these words")
	b.shows("#traffic", "Scan")
	for _, entry := range need(chromedp.Run(b.ctx, chromedp.NavigationEntries()))(b.t).Entries {
		if strings.HasPrefix(entry.URL, b.server.URL) && (entry.URL != b.server.URL+"/" || entry.Title != "Sotto") {
			b.t.Errorf("the history has %q at %s", entry.Title, entry.URL)
		}
	}
}

func usePictures(b *tab) {
	b.open("pictures").shows("#status", "1–24 of 30 records")
	b.is(`[...document.querySelectorAll(".grid img")].filter((img) => img.naturalWidth === 96).length`, 24)
	b.click("#next")
	b.shows("#status", "25–30 of 30")
	b.click("#previous")
	b.shows("#status", "1–24 of 30")

	folder := b.t.TempDir()
	file := func(name string, data []byte) []string {
		check(b.t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
		return []string{filepath.Join(folder, name)}
	}
	finds := func(name, paint string) {
		b.t.Helper()
		b.shows("#status", "24 nearest to "+name)
		b.shows(".record", paint)
	}
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), file("chosen.png", pngOf(b.t, stripes("blue", 5)))))
	finds("chosen.png", "blue")

	dragged := &input.DragData{Items: []*input.DragDataItem{}, Files: file("dropped.png", pngOf(b.t, stripes("green", 5))), DragOperationsMask: 1}
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		need(chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 500, Y: 400, Data: dragged}))(b.t)
	}
	finds("dropped.png", "green")

	paste := func(bytes string) {
		b.eval(`{ const clipboardData = new DataTransfer(); clipboardData.items.add(new File([` + bytes + `], "pasted.png"));
			document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true })) }`)
	}
	paste(`Uint8Array.from(atob(` + encode(b.t, pngOf(b.t, stripes("red", 5))) + `), (c) => c.charCodeAt(0))`)
	finds("pasted.png", "red")
	b.click(".chip")
	b.shows("#status", "10 nearest to pasted.png")

	paste(`"%PDF-1.7"`)
	b.shows("#results [role=alert]", "PDF, which is not supported")
	paste(`new Uint8Array(33 << 20)`)
	b.shows("#results [role=alert]", "limit of 32 MiB")
}

func useFilter(b *tab) {
	const filter = `document.getElementById("where").value`
	b.open("leaflets").click(`[title="Filter by clinic heart"]`)
	b.shows("#status", "7 matching records")
	b.click(`[title="Filter by year 2024"]`)
	b.shows("#status", "3 matching records")
	b.is(filter, `{"clinic": "heart", "year": 2024}`)

	b.enter("#where", `{"year": {"$lt": 2025}}`)
	b.shows("#status", "8 matching records")
	b.click(`[title="Filter by file leaflets/asthma.md"]`)
	b.shows("#status", "3 matching records")
	b.is(filter, `{"$and": [{"year": {"$lt": 2025}}, {"file": "leaflets/asthma.md"}]}`)

	b.enter("#where", `{"year": "2024"}`)
	b.shows("#results", "No record passes this filter")
	b.enter("#where", `{"year": {"$after": 1}}`)
	b.shows("#where-error", `unknown operator "$after"`)
	b.counts("#where[aria-invalid=true]", 1)
	b.click("#unfilter")
	b.shows("#status", "15 records")
	b.counts("#where-error:empty", 1)
}

func useKeyboard(b *tab) {
	const focused = `(document.activeElement.id || document.activeElement.className || document.activeElement.type)`
	// tabTo also checks that the focus shows at each stop.
	tabTo := func(target string, modifiers ...chromedp.Modifier) {
		b.t.Helper()
		for range 20 {
			b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(modifiers...)))
			b.is(`getComputedStyle(document.activeElement.closest("label") ?? document.activeElement).outlineStyle`, "solid")
			if b.eval(focused) == target {
				return
			}
		}
		b.t.Fatalf("Tab does not reach %s", target)
	}
	b.do(chromedp.Navigate(b.server.URL))
	b.is(focused, "token")
	b.press(token + "\r")
	b.is(focused, "query")
	b.press("inhaler\r")
	b.shows("#status", "nearest to inhaler")
	tabTo("chip")
	b.press("\r")
	b.shows("#status", "3 nearest to inhaler")
	b.is(focused, "status")
	tabTo("quiet like")
	b.press(" ")
	b.shows("#status", "3 nearest to leaflets/asthma.md")

	for _, node := range need(chromedp.Call(b.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{}))(b.t).Nodes {
		role := encode(b.t, node.Role)
		for _, named := range []string{"button", "textbox", "searchbox", "radio", "image"} {
			if !node.Ignored && strings.Contains(role, `"`+named+`"`) && len(node.Name.Value) <= len(`""`) {
				b.t.Errorf("a %s has no name", named)
			}
		}
	}

	tabTo("unseen", kb.ModifierShift)
	b.press(kb.ArrowDown + kb.ArrowDown)
	b.shows("#status", "1–24 of 30")
	tabTo("choose")
}

func useHostileText(b *tab) {
	b.open("odd").counts(".record", 9)
	for _, part := range []string{"h2", ".text", ".chip + .chip"} {
		b.is(fmt.Sprintf(`document.querySelector(".record").querySelector(%q).textContent.includes(%q)`, part, markup), true)
	}
	b.is(`[...document.querySelectorAll("#results img")].map((img) => img.alt)`, []string{"Thumbnail of jpeg"})
	b.shows(".record:nth-child(2) h2", `scan\u2069\u202egpj.exe`)
	b.counts(".record:first-child span.chip", 1) // no filter can name $odd
	b.click(".fold")
	b.shows(".record:nth-child(4)", strings.Repeat("W", 5000))

	for _, chip := range []struct{ selector, finds string }{
		{`[title="Filter by serial 9007199254740993"]`, "scan"}, {`[title^="Filter by range"]`, "neighbour"}, {`[title^="Filter by <img"]`, "<img"},
	} {
		b.click(chip.selector)
		b.shows("#status", "1 matching record")
		b.shows(".record h2", chip.finds)
		b.click("#unfilter")
		b.shows("#status", "9 records")
	}
	b.click(".like")
	b.shows("#status", "nearest to "+markup)
	b.enter("#query", "4.9, 1")
	b.shows(".record", "png")
	b.enter("#query", "1,<img/src=/taken>")
	b.shows("#results [role=alert]", "<img/src=/taken>")
	b.is(`[window.taken ?? 0, document.querySelectorAll("body script, body svg, [onerror]").length]`, []int{0, 0})
}

func useNarrowScreen(b *tab) {
	b.do(chromedp.EmulateViewport(360, 640))
	b.open("leaflets")
	for _, collection := range []string{"odd", "pictures", "leaflets"} {
		b.choose(collection)
		b.click(".like")
		b.shows("#status", "nearest")
		b.is(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`, true)
		b.is(`[...document.querySelectorAll("aside, main :is(button, input, .score)")].filter((e) => e.getBoundingClientRect().right > 360).length`, 0)
	}
	b.click("#to-traffic")
	b.is(`document.getElementById("traffic-title").getBoundingClientRect().bottom < 640`, true)
}

func useSlowAnswers(b *tab) {
	b.open("leaflets").intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) != "encoder" {
			return false
		}
		_, _ = io.WriteString(w, `{"task": "Downloading a model", "done": 30000000, "total": 90000000}`)
		return true
	})
	b.enter("#query", "inhaler")
	b.shows("#results", "Downloading a model: 30.0 MB of 90.0 MB")
	b.press("\r")
	b.shows("#status", "Loading the encoder")
	b.before.Store(nil)
	b.shows("#status", "nearest to inhaler")

	// The first search is held until a second has been answered.
	held, release, over := make(chan struct{}), make(chan struct{}), make(chan struct{})
	b.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) != "search" {
			return false
		}
		b.before.Store(nil)
		close(held)
		select {
		case <-release:
		case <-b.t.Context().Done():
		}
		_, _ = io.WriteString(w, `{"records": [{"id": "stale", "fields": []}], "calls": []}`)
		_ = http.NewResponseController(w).Flush()
		close(over)
		return true
	})
	b.enter("#query", "salt")
	b.shows("#status", "Searching…")
	<-held
	b.enter("#query", "knee")
	b.shows("#status", "nearest to knee")
	close(release)
	<-over
	b.eval(`new Promise((resolve) => setTimeout(resolve, 200))`)
	b.counts(".record", 10)
}

func useFailures(b *tab, spy *spy) {
	b.open("leaflets")
	spy.cheating.Store(true)
	defer spy.cheating.Store(false)
	b.enter("#query", "salt")
	b.shows("#results [role=alert]", "answer failed its check")
	b.counts("#results :is(.record, button)", 0)
	spy.cheating.Store(false)

	b.intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	b.enter("#query", "salt")
	b.shows("#results [role=alert]", "The gateway does not answer")
	b.before.Store(nil)
	b.click("#results button")
	b.shows("#status", "nearest to salt")

	// A gateway that starts again makes another token.
	b.intercept(func(_ http.ResponseWriter, r *http.Request) bool { r.Header.Del("X-Chroma-Token"); return false })
	b.enter("#query", "knee")
	b.shows("#token-error", "not this gateway's token")
	b.counts(".record", 0)

	b.server.Close()
	b.enter("#token", token)
	b.shows("#lobby [role=alert]", "The gateway does not answer")
}

func useEmptyStore(b *tab, c *sotto.Collection) {
	b.do(chromedp.Navigate(b.server.URL + "/#token=" + token))
	b.shows("#lobby", "sotto add notes FOLDER")
	check(b.t, c.Create(b.ctx, sotto.Settings{}))
	b.click("#lobby button")
	b.shows("#results", "This collection is empty")
	check(b.t, c.Drop(b.ctx))
	b.enter("#query", "1, 2")
	b.shows("#results [role=alert]", "This collection is gone")
	b.click("#results button")
	b.shows("#lobby", "No collections yet")
}
