package etcd

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sottodb/sotto/internal/localcluster"
	"github.com/sottodb/sotto/internal/testkit"
)

func TestALoginOutlivesARestartAndReadsWriteNothing(t *testing.T) {
	if err := localcluster.Missing(); err != nil {
		t.Skip(err)
	}
	services, ctx := testkit.Must(localcluster.Open(t.TempDir(), "")), t.Context()
	defer services.Close()
	testkit.Must(0, services.StartEtcd(ctx))
	raw := testkit.Must(clientv3.NewFromURL(services.Etcd.URL))
	defer raw.Close()
	testkit.Must(raw.UserAdd(ctx, "root", "secret"))
	testkit.Must(raw.RoleAdd(ctx, "root"))
	testkit.Must(raw.UserGrantRole(ctx, "root", "root"))
	testkit.Must(raw.AuthEnable(ctx))
	dial := func(user string) (*Client, error) {
		t.Setenv("ETCDCTL_USER", user)
		c := testkit.Must(Dial([]string{services.Etcd.URL}, "store"))
		t.Cleanup(c.Close)
		_, err := c.Identify(ctx, true)
		return c, err
	}
	for _, user := range []string{"", "root:wrong"} {
		if _, err := dial(user); err == nil || !strings.Contains(err.Error(), "ETCDCTL_USER") {
			t.Errorf("as %q: %v", user, err)
		}
	}
	c := testkit.Must(dial("root:secret"))
	testkit.Must(c.Swap(ctx, "key", "", []byte("value"), ""))
	testkit.Must(0, c.Lease(ctx, "lease"))
	services.Etcd.Kill()
	testkit.Must(0, services.Etcd.Start(ctx))
	testkit.Must(0, c.Extend(ctx, "lease"))

	proposals := func() uint64 { return testkit.Must(raw.Status(ctx, services.Etcd.URL)).RaftIndex }
	before := proposals()
	for range 20 {
		if value, _, err := c.Get(ctx, "key"); string(value) != "value" {
			t.Fatalf("Get = %q, %v", value, err)
		}
	}
	if written := proposals() - before; written > 5 {
		t.Errorf("20 reads made %d writes", written)
	}
}
