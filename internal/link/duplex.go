package link

import (
	"context"
	"encoding/binary"
	"io"
	"net/http"
)

// A duplexClient makes the long, two-way call of a session.
type duplexClient struct{ withToken }

func (c duplexClient) Do(req *http.Request) (*http.Response, error) {
	req.Body = &joinedBody{ReadCloser: req.Body}
	res, err := c.withToken.Do(req)
	if err == nil {
		// net/http does not watch the context while it has a response and waits for more of the request.
		context.AfterFunc(req.Context(), func() { _ = res.Body.Close() })
	}
	return res, err
}

// A joinedBody reads a message together with its prefix. Connect writes them apart,
// and net/http sends a packet for each Read.
type joinedBody struct {
	io.ReadCloser
	left int // of the current message
}

func (b *joinedBody) Read(p []byte) (n int, err error) {
	const prefix = 5 // flags and a length
	if b.left == 0 {
		if len(p) < prefix {
			return 0, io.ErrShortBuffer
		}
		if n, err = io.ReadFull(b.ReadCloser, p[:prefix]); err != nil {
			return n, err
		}
		b.left = int(binary.BigEndian.Uint32(p[1:]))
	}
	more, err := b.ReadCloser.Read(p[n:min(len(p), n+b.left)])
	b.left -= more
	return n + more, err
}
