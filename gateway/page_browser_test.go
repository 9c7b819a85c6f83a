package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway"
)

// startChromium returns the context of a browser that ends with the test.
func startChromium(t *testing.T) context.Context {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	check(t, chromedp.Do(ctx))
	return ctx
}

// A tab shows the page of a gateway of its own, on loopback.
type tab struct {
	t      *testing.T
	ctx    context.Context
	server *httptest.Server
	// before, if set, sees each request first, and reports whether it has answered it.
	before atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// newTab takes over the browser's one tab, since another takes long to open.
// It fails its test if the page throws, breaks its policy, calls another origin,
// or sends a query string, a cookie or a referrer.
func newTab(browser context.Context, t *testing.T, db *sotto.DB) *tab {
	b, g := &tab{t: t}, need(gateway.New(db, gateway.Config{Token: token}))(t)
	b.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" || r.URL.Path == "/taken" || r.Referer() != "" || len(r.Cookies()) > 0 {
			t.Errorf("the page asked for %s with %v", r.URL, r.Header)
		}
		if before := b.before.Load(); before == nil || !(*before)(w, r) {
			g.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(b.server.Close)

	var mu sync.Mutex
	var requests int
	var faults []string
	ctx, cancel := context.WithTimeout(browser, time.Minute)
	check(t, chromedp.Do(ctx, chromedp.Navigate("about:blank"))) // or the last test's page could still ask for its icon
	check(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if requests++; !strings.HasPrefix(e.Request.URL, b.server.URL+"/") && !strings.HasPrefix(e.Request.URL, "data:image/jpeg;") {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, encode(t, e.ExceptionDetails))
		case *cdplog.EventEntryAdded:
			if e.Entry.Source == cdplog.EntrySourceSecurity {
				faults = append(faults, e.Entry.Text)
			}
		}
	}))
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if requests == 0 || faults != nil {
			t.Errorf("in %d requests: %q", requests, faults)
		}
	})
	b.ctx = ctx
	return b
}

func (b *tab) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	b.before.Store(&before)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// open follows the link that a gateway gives, and chooses a collection.
func (b *tab) open(collection string) *tab {
	b.t.Helper()
	b.do(chromedp.Navigate(b.server.URL + "/#token=" + token))
	b.shows("#status", "record")
	b.choose(collection)
	return b
}

func (b *tab) choose(collection string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`[...document.querySelectorAll("#collections .name")].find((e) => e.textContent === %q).click()`, collection))
	b.shows("h1#name", collection)
	b.shows("#status", "record")
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// enter replaces the text of a field, and presses Enter.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`{ const field = document.querySelector(%q); field.focus(); field.value = %s }`, selector, encode(b.t, text)))
	b.press("\r")
}

func (b *tab) eval(script string) any {
	b.t.Helper()
	return need(chromedp.Run(b.ctx, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise)))(b.t)
}

// until waits for the value of an expression, as fmt prints it, to pass a test.
func (b *tab) until(expression, want string, passes func(got, want string) bool) {
	b.t.Helper()
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if got := fmt.Sprint(b.eval(expression)); passes(got, want) {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is %.500q, want %q. The page says:\n%.1000s", expression, got, want, b.eval("document.body.innerText"))
		}
	}
}

func (b *tab) is(expression string, want any) {
	b.t.Helper()
	b.until(expression, fmt.Sprint(want), func(got, want string) bool { return got == want })
}

// shows waits for some text in the first element that matches, which must be visible.
func (b *tab) shows(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[document.querySelector(%q)].filter((e) => e?.checkVisibility()).map((e) => e.innerText)`, selector), text, strings.Contains)
}

func (b *tab) counts(selector string, n int) {
	b.t.Helper()
	b.is(fmt.Sprintf(`document.querySelectorAll(%q).length`, selector), n)
}
