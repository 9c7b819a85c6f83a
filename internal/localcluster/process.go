package localcluster

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 2 * time.Second
)

// A Process is a server that can be started again, at the same URL.
type Process struct {
	URL string

	health, log, dir, program string
	args, env                 []string

	cmd   *exec.Cmd
	ended chan struct{}
}

// Start returns once the server is healthy.
func (p *Process) Start(ctx context.Context) error {
	if err := p.launch(); err != nil {
		return err
	}
	return p.await(ctx)
}

func (p *Process) launch() error {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, ended := exec.Command(p.program, p.args...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.dir, p.env, log, log, tiedToParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // its log says how it ended
		close(ended)
	}()
	return nil
}

func (p *Process) await(ctx context.Context) error {
	client := &http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.After(startTimeout); ; {
		if res, err := client.Get(p.URL + p.health); err == nil {
			if res.Body.Close(); res.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-p.ended:
			return fmt.Errorf("%s ended as it started: see %s", p.program, p.log)
		case <-deadline:
			return fmt.Errorf("%s was not ready within %v: see %s", p.program, startTimeout, p.log)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Signal sends one, such as to pause the server.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the server at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// Stop asks the server to end, and kills it if it does not.
func (p *Process) Stop() {
	if p.cmd == nil {
		return
	}
	if p.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.ended:
		case <-time.After(stopTimeout):
		}
	}
	p.Kill()
}
