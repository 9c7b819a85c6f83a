package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto"
)

// A store is a running server, and a user of it.
type store struct {
	ctx                              context.Context
	home, cache, binary, url, secret string
	key                              *sotto.Key
	env                              []string // beyond the usual
	server                           *exec.Cmd
}

func startStore(ctx context.Context, home string) *store {
	s := &store{ctx: ctx, home: home, cache: filepath.Join(home, "cache"), binary: filepath.Join(home, "sotto-command"), secret: rand.Text(), key: must(sotto.NewKey())}
	check(s.key.Save(filepath.Join(home, "key"), ""))
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", s.binary, "github.com/sottodb/sotto/cmd/sotto").CombinedOutput(); err != nil {
		check(fmt.Errorf("build the command: %w\n%s", err, output))
	}
	return s.serve("store")
}

// serve starts a server on a folder, for the same user.
func (s store) serve(folder string) *store {
	return s.start("serve", "--data", filepath.Join(s.home, folder))
}

// start runs a command that listens, and waits for its URL.
func (s store) start(args ...string) *store {
	s.server = s.command(append(args, "--listen", "127.0.0.1:0")...)
	address := bufio.NewReader(must(s.server.StdoutPipe()))
	check(s.server.Start())
	s.url = strings.TrimSpace(must(address.ReadString('\n')))
	return &s
}

// twin serves what the store now holds from a second folder, by hard links.
func (s *store) twin() *store {
	check(exec.CommandContext(s.ctx, "cp", "-al", filepath.Join(s.home, "store"), filepath.Join(s.home, "twin")).Run())
	return s.serve("twin")
}

func (s *store) stop() {
	_ = s.server.Process.Kill()
	_ = s.server.Wait()
}

func (s *store) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.binary, args...)
	cmd.Env = append(os.Environ(), "SOTTO_STORE="+s.url, "SOTTO_TOKEN="+s.secret, "SOTTO_KEY="+filepath.Join(s.home, "key"),
		"XDG_STATE_HOME="+filepath.Join(s.home, "state"), "XDG_CACHE_HOME="+s.cache)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// sotto runs the command as a new process, and returns its time and peak memory.
func (s *store) sotto(args ...string) (elapsed time.Duration, megabytes float64) {
	var messages bytes.Buffer
	cmd, done, start := s.command(args...), make(chan error, 1), time.Now()
	cmd.Stderr = &messages
	check(cmd.Start())
	go func() { done <- cmd.Wait() }()
	// The peak that wait reports would include this process's own.
	for ticks := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-ticks:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if peak := highWaterMark.FindSubmatch(status); peak != nil {
				megabytes = must(strconv.ParseFloat(string(peak[1]), 64)) * 1024 / 1e6
			}
		case err := <-done:
			if err != nil {
				check(fmt.Errorf("sotto %s: %w\n%s", args[0], err, &messages))
			}
			return time.Since(start), megabytes
		}
	}
}

// mustBeIndexed makes sure that searches time the server's scan, and not the client's recent writes.
func (s *store) mustBeIndexed(c *sotto.Collection, rows int) sotto.Info {
	info := must(c.Info(s.ctx))
	if info.Count != rows || info.Indexed != rows {
		check(fmt.Errorf("of %d rows, %d are stored and %d are in the server's index", rows, info.Count, info.Indexed))
	}
	return info
}

// storedBytes is the size of a collection's files.
func (s *store) storedBytes(collection string) int64 {
	return bytesUnder(filepath.Join(s.home, "store", "collections", collection))
}

func bytesUnder(folder string) (total int64) {
	check(filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			total += must(entry.Info()).Size()
		}
		return err
	}))
	return total
}

// A client is a new user's process, whose bytes on the network are counted.
type client struct {
	*sotto.DB
	up, down atomic.Int64
}

func (s *store) newClient(revealReads bool) *client {
	c, home := new(client), must(os.MkdirTemp(s.home, "client"))
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return counted{conn, c}, err
	}}
	transport.WriteBufferSize, transport.ReadBufferSize = 256<<10, 64<<10 // as in the default client
	c.DB = must(sotto.Open(s.url, s.key, &sotto.Options{
		Token: s.secret, HTTPClient: &http.Client{Transport: transport}, RevealReads: revealReads,
		StateDir: filepath.Join(home, "state"), CacheDir: filepath.Join(home, "cache"),
	}))
	return c
}

// traffic returns the bytes that work sends and receives, with all headers.
func (c *client) traffic(work func()) (up, down float64) {
	const settle = 50 * time.Millisecond // a lease ends in the background
	time.Sleep(settle)
	c.up.Store(0)
	c.down.Store(0)
	work()
	time.Sleep(settle)
	return float64(c.up.Load()), float64(c.down.Load())
}

type counted struct {
	net.Conn
	*client
}

func (c counted) Close() error { return c.Conn.Close() }

func (c counted) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.down.Add(int64(n))
	return n, err
}

func (c counted) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.up.Add(int64(n))
	return n, err
}
