package server

import (
	"context"
	"errors"
	"io"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/wire"
)

// codec is binary Protobuf, decoded by unmarshal.
type codec struct{ connect.Codec }

func newCodec() codec { return codec{connectproto.NewBinaryCodec()} }

func (codec) UnmarshalRead(_ context.Context, src io.Reader, message any) error {
	data, err := wire.Encoded(src)
	if err != nil {
		return err
	}
	return unmarshal(data, message.(proto.Message))
}

// unmarshal refuses a message made of millions of empty fields, which would take
// dozens of times its size to decode. Whatever the protocol repeats is at least
// as long as a name.
func unmarshal(data []byte, message proto.Message) error {
	allowed := 128 + len(data)/wire.NameBytes
	for rest := data; len(rest) > 0; allowed-- {
		_, _, n := protowire.ConsumeField(rest)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if allowed == 0 {
			return errors.New("too many short fields")
		}
		rest = rest[n:]
	}
	return proto.Unmarshal(data, message)
}
