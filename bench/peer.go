package main

import (
	"bufio"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed *.py
var programs embed.FS

// A peer is a Python process that answers requests and times itself, as peer.py describes.
type peer struct {
	name     string
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func (b *bench) startPeer(program string, args ...string) *peer {
	return b.startPeerWith("python3", program, args...)
}

func (b *bench) startPeerWith(python, program string, args ...string) *peer {
	folder := must(os.MkdirTemp(b.folder, "peer"))
	check(os.CopyFS(folder, programs))
	p := &peer{process: exec.CommandContext(b.ctx, python, append([]string{filepath.Join(folder, program)}, args...)...)}
	// OpenBLAS picks its best kernels only if nothing tells it otherwise.
	p.process.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	p.process.Stderr = os.Stderr
	p.requests, p.answers = must(p.process.StdinPipe()), bufio.NewReader(must(p.process.StdoutPipe()))
	check(p.process.Start())
	p.name = strings.TrimSpace(must(p.answers.ReadString('\n')))
	return p
}

func (p *peer) ask(request string, number int) (time.Duration, []string) {
	must(fmt.Fprintln(p.requests, request, number))
	fields := strings.Fields(must(p.answers.ReadString('\n')))
	return time.Duration(must(strconv.ParseFloat(fields[0], 64)) * float64(time.Second)), fields[1:]
}

// contender makes a request for each of a number of queries in turn.
func (p *peer) contender(request string, queries int) contender {
	return func(n int) time.Duration { return p.time(request, n%queries) }
}

func (p *peer) time(request string, number int) time.Duration {
	elapsed, _ := p.ask(request, number)
	return elapsed
}

func (p *peer) stop() {
	_ = p.requests.Close()
	_ = p.process.Wait()
}
