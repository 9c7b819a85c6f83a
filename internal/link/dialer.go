package link

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/sottodb/sotto/internal/wire"
)

// A Dialer opens sessions with one server, over shared connections. It is safe for concurrent use.
type Dialer struct {
	rpc   wire.SessionsClient
	open  context.Context // ends at Close
	close context.CancelFunc
}

// NewDialer takes a URL under the rules of Open, and does not use the network. If
// Options.Client has a transport other than an *http.Transport, that must speak
// HTTP/2 and notice a vanished server by itself.
func NewDialer(address string, o Options) (*Dialer, error) {
	address, err := sessionPeer.checkURL(address, o)
	if err != nil {
		return nil, err
	}
	d := new(Dialer)
	d.open, d.close = context.WithCancel(context.Background())
	c := newClient(o)
	if transport, ok := cmp.Or(c.client.Transport, http.DefaultTransport).(*http.Transport); ok {
		c.client.Transport = d.duplex(transport)
	}
	d.rpc = wire.NewSessionsClient(connect.NewClient(connecthttp.NewTransport(duplexClient{c}, address, wire.PipeOptions()...)))
	return d, nil
}

// duplex returns a copy of transport that speaks only HTTP/2, on connections that end with d.
func (d *Dialer) duplex(transport *http.Transport) *http.Transport {
	transport = transport.Clone()
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(true)
	// A server answers pings while it computes, so a minute without an answer means that it is gone.
	h2 := cmp.Or(transport.HTTP2, new(http.HTTP2Config))
	h2.SendPingTimeout, h2.PingTimeout = cmp.Or(h2.SendPingTimeout, 15*time.Second), cmp.Or(h2.PingTimeout, 45*time.Second)
	transport.HTTP2 = h2

	dial := transport.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	// CloseIdleConnections would miss those whose sessions are still ending.
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return ownedConn{conn, context.AfterFunc(d.open, func() { _ = conn.Close() })}, nil
	}
	return transport
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

// Dial opens a session, which lasts until it is closed or ctx ends. It does not
// wait for the server, so a refusal comes from a Read, a Write or Close.
//
// A Write is sent at once, and may run beside a Read. Read returns io.EOF when the
// service has finished. Close waits up to two seconds for that, and returns any
// failure that neither Read nor Write has.
func (d *Dialer) Dial(ctx context.Context, service string) (io.ReadWriteCloser, error) {
	if d.open.Err() != nil {
		return nil, net.ErrClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	disown := context.AfterFunc(d.open, func() { cancel(net.ErrClosed) })
	context.AfterFunc(ctx, func() { disown() })

	ctx, info := connect.NewClientContext(ctx)
	info.RequestHeader().Set(wire.ServiceHeader, service)
	s := &session{ctx: ctx, cancel: cancel}
	stream, err := d.rpc.Session(ctx)
	if err == nil {
		err = stream.SendHeaders() // The server may be the first to speak.
	}
	if err != nil {
		defer cancel(nil)
		return nil, s.explain(err)
	}
	s.pipe, s.closeSend = stream.Pipe(), stream.CloseSend
	return s, nil
}

// Close cuts off the sessions that are still open, and closes the connections.
func (d *Dialer) Close() error {
	d.close()
	return nil
}
