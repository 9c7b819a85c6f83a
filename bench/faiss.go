package main

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed faiss_peer.py
var faissProgram string

// faiss is a Python process that holds the plaintext index, and times itself.
type faiss struct {
	name    string
	process *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
}

func startFAISS(ctx context.Context, vectors, queries string) *faiss {
	f := &faiss{process: exec.CommandContext(ctx, "python3", "-c", faissProgram, vectors, queries)}
	// OpenBLAS picks its best kernels only if nothing tells it otherwise.
	f.process.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	f.process.Stderr = os.Stderr
	f.ask, f.answers = must(f.process.StdinPipe()), bufio.NewReader(must(f.process.StdoutPipe()))
	check(f.process.Start())
	f.name = strings.TrimSpace(must(f.answers.ReadString('\n')))
	return f
}

func (f *faiss) search(kind string, query int) (time.Duration, []string) {
	must(fmt.Fprintln(f.ask, kind, query))
	fields := strings.Fields(must(f.answers.ReadString('\n')))
	return time.Duration(must(strconv.ParseFloat(fields[0], 64)) * float64(time.Second)), fields[1:]
}

func (f *faiss) stop() {
	_ = f.ask.Close()
	_ = f.process.Wait()
}
