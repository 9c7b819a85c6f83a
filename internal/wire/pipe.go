package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/encoding/protowire"
)

// ServiceHeader names the service that a session is for.
const ServiceHeader = "Sotto-Service"

// A Pipe is either end of a session, as a stream of bytes. One Read may run beside one Write.
type Pipe struct {
	stream interface {
		Send(any) error
		Receive(any) error
	}
	in, out Frame
	unread  []byte // the tail of in.Data
	err     error  // that ended reading
}

// Pipe returns the client's end of the session.
func (s SessionsSessionClientStream) Pipe() *Pipe { return &Pipe{stream: s.stream} }

// Pipe returns the server's end of the session.
func (s SessionsSessionServerStream) Pipe() *Pipe { return &Pipe{stream: s.stream} }

// Read returns io.EOF itself once the other end has finished without an error.
func (p *Pipe) Read(data []byte) (int, error) {
	for len(p.unread) == 0 && len(data) > 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.in.Data = p.in.Data[:0]
		if p.err = p.stream.Receive(&p.in); p.err == nil {
			p.unread = p.in.Data
		} else if errors.Is(p.err, io.EOF) {
			p.err = io.EOF
		}
	}
	n := copy(data, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

// Write sends data at once.
func (p *Pipe) Write(data []byte) (n int, err error) {
	defer func() { p.out.Data = nil }()
	for p.out.Data = range slices.Chunk(data, FrameBytes) {
		if err := p.stream.Send(&p.out); err != nil {
			return n, err
		}
		n += len(p.out.Data)
	}
	return n, nil
}

// PipeOptions are the settings for both ends of a session's transport.
func PipeOptions() []connecthttp.Option {
	return []connecthttp.Option{
		connecthttp.WithCodecs(frameCodec{connectproto.NewBinaryCodec()}),
		connecthttp.WithCompressors(), // Ciphertext does not compress.
		connecthttp.WithReadMaxBytes(FrameBytes + 1<<10),
	}
}

// frameCodec is binary Protobuf that decodes a frame into the memory of the one before.
type frameCodec struct{ connect.Codec }

func (frameCodec) UnmarshalRead(_ context.Context, src io.Reader, message any) error {
	const dataField = 1
	frame := message.(*Frame)
	encoded, err := Encoded(src)
	if err != nil {
		return err
	}
	for len(encoded) > 0 {
		field, kind, n := protowire.ConsumeField(encoded)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if field == dataField && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(encoded)
			data, _ := protowire.ConsumeBytes(encoded[tag:])
			frame.Data = append(frame.Data[:0], data...)
		}
		encoded = encoded[n:]
	}
	return nil
}

// Encoded returns the message that Connect hands a codec, without a copy if it
// can. The bytes last only until the codec returns.
func Encoded(src io.Reader) ([]byte, error) {
	if buffer, ok := src.(*bytes.Buffer); ok {
		return buffer.Bytes(), nil
	}
	return io.ReadAll(src)
}
