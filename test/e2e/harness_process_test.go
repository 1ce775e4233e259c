//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

const loopback = "127.0.0.1"

// port is a TCP port on loopback.
type port int

var portsTaken atomic.Int32

// newPort counts upward from below the ephemeral range. Nothing else listens
// in the suite's network namespace, so each port is free.
func newPort() port { return 20000 + port(portsTaken.Add(1)) }

func (p port) String() string { return strconv.Itoa(int(p)) }

func (p port) address() string { return net.JoinHostPort(loopback, p.String()) }

func (p port) accepts() error {
	connection, err := net.Dial("tcp", p.address())
	if err != nil {
		return err
	}
	return connection.Close()
}

// command is a program that sees nothing of the caller's environment but PATH.
type command struct {
	path string
	args []string
	env  []string
	dir  string
}

func (c *cluster) prepare(spec command) *exec.Cmd {
	cmd := exec.Command(spec.path, spec.args...)
	cmd.Dir = c.dir
	if spec.dir != "" {
		cmd.Dir = spec.dir
	}
	cmd.Env = append([]string{
		"PATH=" + strings.Join([]string{c.path("bin"), c.tools.bin, os.Getenv("PATH")}, ":"),
		"HOME=" + c.path("home"),
		"TMPDIR=" + c.path("tmp"),
	}, spec.env...)
	return cmd
}

// run returns standard output. Its error holds standard error.
func (c *cluster) run(spec command) (string, error) {
	cmd := c.prepare(spec)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(spec.path), strings.Join(spec.args, " "), err, &stderr)
	}
	return string(out), err
}

// process is a command in the background, with its output in a log file.
type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (c *cluster) spawn(name string, spec command) (*process, error) {
	p := &process{cmd: c.prepare(spec), log: c.path("logs", name+".log"), exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := errors.Join(p.cmd.Start(), log.Close()); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.processes = append(c.processes, p)
	return p, nil
}

// serve spawns a server and waits until ready accepts it.
func (c *cluster) serve(name string, spec command, ready func() error) (*process, error) {
	p, err := c.spawn(name, spec)
	if err != nil {
		return nil, err
	}
	err = poll(func() error {
		if p.hasExited() {
			return final{errors.New(p.cmd.ProcessState.String())}
		}
		return ready()
	})
	if err != nil {
		return nil, fmt.Errorf("%s did not start: %w\n%s", name, err, p.output())
	}
	return p, nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// end signals the process, which may have exited already, and waits for it.
func (p *process) end(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
}

func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
