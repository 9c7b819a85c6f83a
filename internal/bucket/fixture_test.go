package bucket

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sottodb/sotto/internal/etcd"
	"github.com/sottodb/sotto/internal/localcluster"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/testkit"
)

// services are a real etcd and a real S3 server, which the tests share.
var services *localcluster.Cluster

func TestMain(m *testing.M) {
	maxBackoff = 20 * time.Millisecond
	if localcluster.Missing() != nil {
		m.Run()
		return
	}
	dir := testkit.Must(os.MkdirTemp("", "sotto-bucket"))
	defer os.RemoveAll(dir)
	services = testkit.Must(localcluster.Open(dir, ""))
	defer services.Close()
	testkit.Must(0, services.StartServices(context.Background()))
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		os.Setenv(name, value)
	}
	// SeaweedFS takes its first upload, and then none for a while.
	warm := testkit.Must(Dial(context.Background(), localcluster.Bucket+"/warm"))
	for n, taken := 0, 0; taken < 3 && n < 100; n++ {
		if warm.put(context.Background(), fmt.Sprint(n), []byte("warm")) == nil {
			taken++
		}
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func newClient(t *testing.T) *Client {
	if err := localcluster.Missing(); err != nil {
		t.Skip(err)
	}
	return testkit.Must(Dial(t.Context(), localcluster.Bucket+"/"+rand.Text()))
}

// openWith opens a store with the part of etcd that has a name, or without etcd.
func openWith(t *testing.T, client *Client, name string) (*Store, error) {
	var outside Outside
	if name != "" {
		outside = testkit.Must(etcd.Dial([]string{services.Etcd.URL}, name))
	}
	s, err := Open(t.Context(), client, outside)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

// bothWays runs a test on each ledger. Every call of open is like another process.
func bothWays(t *testing.T, test func(t *testing.T, open func() *Store)) {
	for _, way := range []string{"alone", "etcd"} {
		t.Run(way, func(t *testing.T) {
			client := newClient(t)
			test(t, func() *Store { return testkit.Must(openWith(t, client, map[string]string{"etcd": client.Name}[way])) })
		})
	}
}

// behind returns a client whose requests pass a hook on their way to the real server.
func behind(t *testing.T, client *Client, hook func(http.ResponseWriter, *http.Request, http.Handler)) *Client {
	next := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(services.S3.URL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hook(w, r, next) }))
	t.Cleanup(proxy.Close)
	hooked := *client
	hooked.s3 = s3.New(client.s3.Options(), func(o *s3.Options) { o.BaseEndpoint = &proxy.URL })
	return &hooked
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func keyOf(data string) storage.Key {
	return storage.Key{Collection: "c", Name: sha256.Sum256([]byte(data))}
}

func put(ctx context.Context, s *Store, data string) error {
	return s.Put(ctx, keyOf(data), int64(len(data)), func(w io.Writer) error { return errOf(io.WriteString(w, data)) })
}

func together(n int, do func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}
