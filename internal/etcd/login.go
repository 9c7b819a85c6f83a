package etcd

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/credentials"
)

// A login trades a password for tokens. etcd's client can too, but it sends its expired token
// along when it asks for the next. etcd 3.4 refuses that, so it would not outlive a restart.
type login struct {
	user, password string
	token          atomic.Pointer[string]
}

func loginFromEnvironment() *login {
	user, password, both := strings.Cut(os.Getenv("ETCDCTL_USER"), ":")
	if !both {
		password = os.Getenv("ETCDCTL_PASSWORD")
	}
	return &login{user: user, password: password}
}

func (l *login) RequireTransportSecurity() bool { return false }

func (l *login) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	request, _ := credentials.RequestInfoFromContext(ctx)
	if token := l.token.Load(); token != nil && request.Method != etcdserverpb.Auth_Authenticate_FullMethodName {
		return map[string]string{rpctypes.TokenFieldNameGRPC: *token}, nil
	}
	return nil, nil
}

// around makes a call again with a new token, if etcd turned it away for want of one.
func (l *login) around(ctx context.Context, auth clientv3.Auth, call func(context.Context) error) error {
	err := call(ctx)
	unknown := errors.Is(err, rpctypes.ErrUserEmpty) || errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision)
	if !unknown || l.user == "" {
		return err
	}
	res, err := auth.Authenticate(ctx, l.user, l.password)
	if err != nil {
		return err
	}
	l.token.Store(&res.Token)
	return call(ctx)
}
