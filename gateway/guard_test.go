package gateway_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sottodb/sotto/gateway"
)

func TestEveryCallNeedsTheToken(t *testing.T) {
	s := newSite(t)
	if _, err := gateway.New(s.open(t), gateway.Config{}); err == nil {
		t.Error("a gateway started without a token")
	}
	c := s.start(t)
	for header, accepted := range map[string]bool{
		"X-Chroma-Token:" + token:            true,
		"Authorization:Bearer " + token:      true,
		"Authorization:bearer " + token:      true,
		"X-Chroma-Token:":                    false,
		"X-Chroma-Token:" + token[1:]:        false,
		"X-Chroma-Token:" + token + "x":      false,
		"Authorization:Bearer":               false,
		"Authorization:" + token:             false,
		"Authorization:Basic " + token:       false,
		"Cookie:X-Chroma-Token=" + token:     false,
		"Proxy-Authorization:Bearer" + token: false,
	} {
		for _, path := range []string{"/api/v2/heartbeat", collections, "/api/v2/unknown", "/sotto/v1/unknown"} {
			r := request("GET", path, "")
			name, value, _ := strings.Cut(header, ":")
			r.Header = http.Header{name: {value}}
			if status, answer := c.send(r); (status != http.StatusUnauthorized) != accepted {
				t.Errorf("%s with %s: %d %s", path, header, status, answer)
			}
		}
	}
}

// These requests are handed to the gateway in memory, and so go to no host.
func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	c := client{t: t, Handler: need(gateway.New(newSite(t).open(t), gateway.Config{Token: token, Hosts: []string{"own.example"}}))(t)}
	for _, test := range []struct {
		host, origin, certificate string
		accepted                  bool
	}{
		{host: "127.0.0.1:8000", accepted: true},
		{host: "[::1]:8000", accepted: true},
		{host: "LocalHost", accepted: true},
		{host: "own.example:443", origin: "https://own.example:443", accepted: true},
		{host: "192.0.2.1:8000", accepted: true},
		{host: "tls.example", certificate: "tls.example", accepted: true},
		{host: "localhost:8000", origin: "http://localhost:8000", accepted: true},
		{host: ""},
		{host: "192.0.2.2:8000"},
		{host: "other.example:8000", origin: "http://other.example:8000"},
		{host: "localhost.other.example"},
		{host: "127.0.0.1.other.example"},
		{host: "other.example", certificate: "tls.example"},
		{host: "tls.example", certificate: "tls.example", origin: "http://tls.example"},
		{host: "localhost:8000", origin: "http://localhost:3000"},
		{host: "localhost:8000", origin: "https://other.example"},
		{host: "localhost:8000", origin: "null"},
	} {
		for _, path := range []string{"/api/v2/heartbeat", "/"} {
			reached := &net.TCPAddr{IP: net.ParseIP("192.0.2.1")}
			r := request("GET", path, "").WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, reached))
			if r.Host = test.host; test.origin != "" {
				r.Header.Set("Origin", test.origin)
			}
			if test.certificate != "" {
				r.TLS = &tls.ConnectionState{ServerName: test.certificate}
			}
			if status, answer := c.send(r); (status != http.StatusForbidden) != test.accepted {
				t.Errorf("%+v at %s: %d %.200s", test, path, status, answer)
			}
		}
	}
}

func TestLimitsAndRefusals(t *testing.T) {
	root := newSite(t).start(t)
	c := root.existing("notes")
	c.call("POST /add", `{"ids": ["a"], "embeddings": [[1, 2]]}`)
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	wide := func(clause string, n int) string { return `{"$or": ` + list(clause, n) + `}` }

	c.refuse("POST /add", `{"ids": `+list(`"a"`, 16385)+`, "embeddings": []}`, 413, "limit is 16384")
	c.refuse("POST /query", `{"query_embeddings": `+list(`[1,2]`, 16385)+`}`, 413, "limit is 16384")
	c.refuse("POST /get", `{"ids": `+list(`""`, 1<<20+1)+`}`, 413, "1048576 items")
	c.refuse("POST /get", `{"where": `+strings.Repeat(`{"$and":[`, 1000), 400, "nested")
	c.call("POST /get", `{"where": `+wide(`{"a": {"$ne": 1}}`, 200)+`}`)
	c.refuse("POST /get", `{"where": `+wide(`{"a": 1}`, 1000)+`}`, 400, "clauses")
	c.refuse("POST /get", `{"where_document": `+wide(`{"$regex": "a"}`, 1025)+`}`, 400, "1024 patterns")
	c.refuse("POST /get", `{"where": {"#document": {"$contains": "a"}}}`, 400, "use where_document")
	c.refuse("POST /get", "{\"ids\": [\"\xff\"]}", 422, "UTF-8")
	c.refuse("POST /get", `{} {}`, 400, "after its JSON")
	c.refuse("POST /add", `{"ids": ["b", "b"], "embeddings": [[1, 2], [3, 4]]}`, 400, "twice")
	c.refuse("POST /add", `{"ids": ["b"], "embeddings": [[1e39, 2]]}`, 422, "finite")
	c.refuse("POST /add", `{"ids": ["b"], "embeddings": [[1, 2]], "documents": ["`+strings.Repeat("x", 1<<18+1)+`"]}`, 400, "limit")
	c.refuse("POST /upsert", `{"ids": ["b"], "embeddings": [[1, 2]], "metadatas": [{"chroma:empty": true}]}`, 400, "reserved")
	c.refuse("POST /delete", `{}`, 400, "needs ids")
	c.refuse("POST /search", `{}`, 501, "does not offer")
	c.refuse("PUT", `{"new_name": "other"}`, 501, "signed")
	c.refuse("PUT", `{"new_metadata": {"hnsw:space": "ip"}}`, 400, "cannot change")
	c.refuse("PUT", `{"new_metadata": {"a": "`+strings.Repeat("x", 1<<18)+`"}}`, 400, "limit")
	root.refuse("POST", `{"name": "`+strings.Repeat("a", 101)+`"}`, 400, "1 to 100")
	root.path = "/api/v2"
	root.refuse("POST /reset", ``, 501, "does not reset")
	root.refuse("POST /tenants", `{"name": "other"}`, 501, "one tenant")
	root.refuse("GET /tenants/other/databases/default_database/collections", ``, 404, "only default_tenant")
	root.refuse("GET /tenants/default_tenant/databases/other/collections", ``, 404, "only default_database")

	huge := request("POST", c.path+"/add", "")
	huge.ContentLength = 512<<20 + 1
	if status, answer := c.send(huge); status != 413 {
		t.Errorf("a huge body: %d %s", status, answer)
	}
	c.expect("POST /get", `{}`, `{"ids": ["a"]}`)
}

func FuzzRequests(f *testing.F) {
	routes := []string{"POST /add", "POST /upsert", "POST /update", "POST /delete", "POST /get", "POST /query", "PUT ", "POST "}
	for route := range routes {
		f.Add(route, `{"ids": ["a"], "embeddings": ["AACAPwAAAEA="], "metadatas": [{"a": [1.5]}], "documents": [""], "uris": ["u"]}`)
		f.Add(route, `{"query_embeddings": [[1, 2]], "n_results": 1, "limit": 1, "include": ["embeddings", "distances"],
			"where": {"$or": [{"a": {"$nin": [1]}}, {"b": "c"}]}, "where_document": {"$not_regex": "[\\w]\\D"}}`)
		f.Add(route, `{"name": "notes", "get_or_create": true, "metadata": {"hnsw:M": 1}, "new_metadata": {"a": 1},
			"new_configuration": {"hnsw": {"space": "l2"}}, "schema": {"keys": {"#embedding": {"float_list": 1}}}}`)
	}
	c := newSite(f).start(f).existing("notes")
	f.Fuzz(func(t *testing.T, route int, body string) {
		method, path, _ := strings.Cut(routes[uint(route)%uint(len(routes))], " ")
		if path = c.path + path; method == "POST" && path == c.path {
			path = collections
		}
		status, answer := c.send(request(method, path, body))
		if refusal := decode[object](t, answer); status == 500 || status >= 300 && refusal["message"] == nil {
			t.Errorf("%s %s: %d %s", method, path, status, answer)
		}
	})
}
