// Package localcluster runs etcd, SeaweedFS and nodes as processes on loopback, for
// trials, tests and the benchmark.
package localcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/gofrs/flock"

	"github.com/sottodb/sotto/internal/durable"
)

const (
	// Bucket is there once the services have started.
	Bucket = "s3://sotto"
	// Data is what the nodes serve.
	Data = Bucket + "/store"

	// MaxNodes have a port.
	MaxNodes = 5
	planFile = "cluster.json"
)

// A Cluster owns a folder, and the processes that it started.
type Cluster struct {
	// Token is the nodes' admin token.
	Token string
	// Etcd and S3 are set by StartServices.
	Etcd, S3 *Process

	plan
	dir       string
	lock      *flock.Flock
	processes []*Process
}

// A plan is kept, since etcd, SeaweedFS and clients all remember addresses.
type plan struct {
	Ports         map[string]int
	Secret, Admin string
}

// Missing reports a program that is not installed.
func Missing() error {
	for _, program := range []string{"etcd", "weed"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("a local cluster needs the programs etcd and weed (SeaweedFS 4.18), and %s is not on the PATH", program)
		}
	}
	return nil
}

// Open takes a folder that is new, empty or an earlier cluster's. Without a token, it has its own.
func Open(dir, token string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err := cmp.Or(err, Missing()); err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	stored, err := os.ReadFile(filepath.Join(dir, planFile))
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = newPlan(dir)
	}
	if err == nil {
		err = json.Unmarshal(stored, &c.plan)
	}
	if err != nil {
		return nil, err
	}
	if locked, err := c.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("a cluster is already running in %s", dir))
	}
	c.Token = cmp.Or(token, c.Admin)
	return c, nil
}

func newPlan(dir string) ([]byte, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not a cluster's folder and is not empty: name a new one", dir)
	}
	p := plan{Ports: map[string]int{}, Secret: rand.Text(), Admin: "sotto_" + strings.ToLower(rand.Text())}
	names := append([]string{"etcd", "etcd-peer"}, weedPorts...)
	for n := range MaxNodes {
		names = append(names, nodeName(n))
	}
	// Below the ports that systems hand out, so that none is taken while its owner restarts.
	for port := 10_000 + mathrand.N(20_000); len(names) > 0; port++ {
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			p.Ports[names[0]], names = port, names[1:]
		} else if port > 32_000 {
			return nil, err
		}
	}
	stored, err := json.Marshal(p)
	return stored, cmp.Or(err, durable.WriteNewFile(filepath.Join(dir, planFile), stored))
}

var weedPorts = []string{
	"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
}

func nodeName(n int) string { return "node-" + strconv.Itoa(n) }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (c *Cluster) url(name string) string { return "http://" + loopback(c.Ports[name]) }

// Env has the AWS settings of the S3 server, and none that would lead elsewhere.
func (c *Cluster) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL_S3=" + c.url("s3.port"), "AWS_ACCESS_KEY_ID=sotto", "AWS_SECRET_ACCESS_KEY=" + c.Secret,
		"AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// StartEtcd starts etcd alone.
func (c *Cluster) StartEtcd(ctx context.Context) error {
	peer := c.url("etcd-peer")
	c.Etcd = c.add("etcd", c.url("etcd"), "/health", "etcd", "--data-dir=etcd", "--auto-compaction-retention=10m",
		"--listen-client-urls="+c.url("etcd"), "--advertise-client-urls="+c.url("etcd"),
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	return c.Etcd.Start(ctx)
}

// StartServices returns once etcd and S3 answer. SeaweedFS then holds uploads back for about 15 seconds.
func (c *Cluster) StartServices(ctx context.Context) error {
	weed := []string{
		"server", "-dir=s3", "-ip=127.0.0.1", "-s3", "-s3.port.iceberg=0",
		"-master.volumeSizeLimitMB=1024", "-volume.max=0", "-volume.preStopSeconds=0",
	}
	for _, name := range weedPorts {
		weed = append(weed, fmt.Sprintf("-%s=%d", name, c.Ports[name]))
	}
	c.S3 = c.add("s3", c.url("s3.port"), "/healthz", "weed", weed...)
	if err := cmp.Or(os.MkdirAll(filepath.Join(c.dir, "s3"), 0o700), c.S3.launch(), c.StartEtcd(ctx)); err != nil {
		return err
	}
	if err := c.S3.await(ctx); err != nil {
		return err
	}
	return c.makeBucket(ctx)
}

func (c *Cluster) makeBucket(ctx context.Context) error {
	client := s3.New(s3.Options{
		BaseEndpoint: &c.S3.URL, Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("sotto", c.Secret, ""),
	})
	name := strings.TrimPrefix(Bucket, "s3://")
	if _, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name}); err == nil {
		return nil
	}
	_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return err
}

// StartNode runs the sotto command at program as node n, and returns once it serves.
func (c *Cluster) StartNode(ctx context.Context, program string, n int) (*Process, error) {
	name := nodeName(n)
	node := c.add(name, c.url(name), "/healthz", program,
		"serve", "--data", Data, "--etcd", c.Etcd.URL, "--cache", c.Cache(n), "--listen", loopback(c.Ports[name]))
	return node, node.Start(ctx)
}

// Cache is the folder of node n.
func (c *Cluster) Cache(n int) string { return filepath.Join(c.dir, nodeName(n)) }

func (c *Cluster) add(name, url, health, program string, args ...string) *Process {
	// The user's own settings are for other servers.
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "AWS_") || strings.HasPrefix(setting, "ETCD")
	})
	p := &Process{
		URL: url, health: health, log: filepath.Join(c.dir, name+".log"), dir: c.dir, program: program, args: args,
		env: slices.Concat(env, c.Env(), []string{"SOTTO_TOKEN=" + c.Token}),
	}
	c.processes = append(c.processes, p)
	return p
}

// WriteSettings writes a file for a shell to source.
func (c *Cluster) WriteSettings(path string, nodes []string) error {
	var script strings.Builder
	for _, setting := range append(c.Env(), "SOTTO_STORE="+strings.Join(nodes, ","), "SOTTO_TOKEN="+c.Token, "ETCD="+c.Etcd.URL) {
		name, value, _ := strings.Cut(setting, "=")
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return durable.WriteFile(path, []byte(script.String()))
}

// Close stops every process, the nodes first.
func (c *Cluster) Close() {
	for _, p := range slices.Backward(c.processes) {
		p.Stop()
	}
	for _, name := range weedPorts {
		// SeaweedFS leaves these behind.
		sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", c.Ports[name]))
		for _, socket := range sockets {
			os.Remove(socket)
		}
	}
	c.lock.Close()
}
