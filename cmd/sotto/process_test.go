package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const testToken = "token-for-tests"

// homeIn is the environment of a user with an empty home, on any system.
func homeIn(home string) []string {
	return []string{
		"HOME=" + home, "GORACE=" + os.Getenv("GORACE"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"XDG_CONFIG_HOME=" + filepath.Join(home, "config"), "XDG_DATA_HOME=" + filepath.Join(home, "data"),
		"XDG_STATE_HOME=" + filepath.Join(home, "state"), "XDG_CACHE_HOME=" + filepath.Join(home, "cache"),
	}
}

type fataler interface{ Fatal(...any) }

// A process is a run of the real command.
type process struct {
	*exec.Cmd
	stderr bytes.Buffer
	done   chan struct{}
}

func command(env []string, args ...string) *process {
	p := &process{Cmd: exec.Command("sotto", args...), done: make(chan struct{})}
	p.Env, p.Stderr = env, &p.stderr
	return p
}

func (p *process) start(t fataler) *process {
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.Wait() // ProcessState says how it ended
		close(p.done)
	}()
	return p
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// exitCode waits for the end. It is -1 after a fatal signal.
func (p *process) exitCode() int {
	<-p.done
	return p.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.done
}

func (p *process) succeed(t *testing.T) {
	t.Helper()
	if code := p.start(t).exitCode(); code != 0 {
		t.Fatalf("%v: exit %d: %s", p.Args, code, &p.stderr)
	}
}

// startServer returns once the server listens.
func startServer(t fataler, env []string, args ...string) (server *process, url string) {
	server = command(env, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	server.start(t)
	if url, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		server.kill()
		t.Fatal("the server did not start: ", &server.stderr)
	}
	return server, strings.TrimSpace(url)
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// leases lists the files that exist for as long as a call on the store runs.
func leases(store string) []string {
	paths, _ := filepath.Glob(filepath.Join(store, "leases", "*"))
	return paths
}

func TestSignalInterruptsAStalledAdd(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		store := t.TempDir()
		env := append(homeIn(t.TempDir()), "SOTTO_STORE="+store)
		command(env, "create", "notes").succeed(t)
		add := command(env, "add", "notes", "-")
		stdin, err := add.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		defer add.start(t).kill()
		// This is more than a pipe holds, so the add is under way when the write returns.
		if _, err := stdin.Write(bytes.Repeat([]byte("[1, 2, 3]\n"), 50_000)); err != nil {
			t.Fatal(err, &add.stderr)
		}
		if err := add.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if !eventually(func() bool { return !add.running() }) {
			t.Fatalf("%v did not stop the add", signal)
		}
		if code := add.exitCode(); code != exitFailure || !strings.Contains(add.stderr.String(), signal.String()) {
			t.Errorf("%v: exit %d: %s", signal, code, &add.stderr)
		}
		if count, err := command(env, "count", "notes").Output(); string(count) != "0\n" || leases(store) != nil {
			t.Errorf("%v: left %q records (%v) and the leases %v", signal, count, err, leases(store))
		}
	}
}

func TestClosedPipeEndsQuietlyAndCleanly(t *testing.T) {
	store, temporary := t.TempDir(), t.TempDir()
	env := append(homeIn(t.TempDir()), "SOTTO_STORE="+store, "TMPDIR="+temporary)
	add := command(env, "add", "notes", "-")
	add.Stdin = strings.NewReader(strings.Repeat("[1, 2, 3]\n", 5000))
	add.succeed(t)
	for _, args := range [][]string{{"export", "notes"}, {"count", "notes"}, {"demo"}} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		r.Close()
		p := command(env, args...)
		p.Stdout = w
		code := p.start(t).exitCode()
		w.Close()
		if left, _ := os.ReadDir(temporary); code != exitFailure || p.stderr.Len() > 0 || leases(store) != nil || len(left) > 0 {
			t.Errorf("%v: exit %d, message %q, leases %v, temporary files %v", args, code, &p.stderr, leases(store), left)
		}
	}
}
