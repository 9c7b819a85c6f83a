package federate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/server"
)

// The services, whose names end with the scheme's.
const aggregatorService, keyService = "federation/1/", "federation-keys/1/"

// The requests. A site makes next and submit at the aggregator, and pledge at each key service.
// The aggregator makes the rest, in one session with each key service that lasts for a sum.
const (
	next, submit, pledge                  = "next", "submit", "pledge"
	begin, bind, ping, claim, add, reveal = "begin", "bind", "ping", "claim", "add", "reveal"
)

// maxKeyBytes bounds a message with keys, and none of a vector.
const maxKeyBytes = 4 << 20

func malformed(format string, args ...any) error {
	return connect.Errorf(connect.CodeInvalidArgument, format, args...)
}

// receive reads a frame of at least one part, whose first names a request.
func receive(r io.Reader, limit int) (request string, parts [][]byte, err error) {
	if parts, err = frame.Read(r, limit); errors.Is(err, frame.ErrTooLarge) {
		return "", nil, fmt.Errorf("%w: %w", server.ErrMalformed, err)
	} else if err != nil || len(parts) == 0 {
		return "", nil, cmp.Or(err, server.ErrMalformed)
	}
	return string(parts[0]), parts[1:], nil
}

// call sends a request, and reads its reply of at least one part.
func call(channel io.ReadWriter, limit int, request string, parts ...[]byte) ([][]byte, error) {
	if err := frame.Write(channel, append([][]byte{[]byte(request)}, parts...)...); err != nil {
		return nil, err
	}
	reply, err := frame.Read(channel, limit)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && len(reply) == 0 {
		err = connect.NewError(connect.CodeUnavailable, "the server gave no reply")
	}
	return reply, err
}

// A peer is a server to dial.
type peer struct {
	*link.Dialer
	name, service string
}

func (o Options) peer(role, service string, s Server) (peer, error) {
	d, err := link.NewDialer(s.URL, link.Options{Token: s.Token, RootCAs: o.RootCAs, AllowPlainHTTP: o.AllowPlainHTTP})
	p := peer{d, role, service + string(o.Scheme)}
	return p, p.blame(err)
}

// keyPeers holds no connections yet, so there is nothing to close if it fails.
func (o Options) keyPeers() (peers []peer, err error) {
	if len(o.KeyServices) == 0 {
		return nil, errors.New("a key service is needed")
	}
	for i, s := range o.KeyServices {
		p, err := o.peer(fmt.Sprint("key service ", i+1), keyService, s)
		if err != nil {
			return nil, err
		}
		peers = append(peers, p)
	}
	return peers, nil
}

func closeAll(peers ...peer) {
	for _, p := range peers {
		_ = p.Close() // It never fails.
	}
}

func (p peer) blame(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}

// callOnce holds a session for one request.
func (p peer) callOnce(ctx context.Context, limit int, request string, parts ...[]byte) ([][]byte, error) {
	channel, err := p.Dial(ctx, p.service)
	if err != nil {
		return nil, p.blame(err)
	}
	defer channel.Close()
	reply, err := call(channel, limit, request, parts...)
	return reply, p.blame(err)
}

// persist repeats try while a server is down, until it has been so for o.Patience.
func (o Options) persist(ctx context.Context, try func() error) error {
	// A try that lasts longer than the transport takes to give up has had a server to talk to.
	const longestPause, wasUp = 2 * time.Second, 5 * time.Minute
	var down time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		start, err := time.Now(), try()
		switch code := connect.CodeOf(err); {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil || code != connect.CodeUnavailable && code != connect.CodeDeadlineExceeded:
			return err
		case down.IsZero() || time.Since(start) > wasUp:
			down = time.Now()
			o.Logger.Warn("trying again", "error", err)
		case time.Since(down) > o.Patience:
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
