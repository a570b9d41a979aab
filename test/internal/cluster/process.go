package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	stopTimeout  = time.Minute
	readyTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
	logTailLines = 20
)

// Process is a program that the cluster started.
type Process struct {
	// LogPath names the file that receives standard output and standard error.
	LogPath string

	name   string
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(path string, args, env []string, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(path, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), configuresAnotherCluster), env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()
	p := &Process{LogPath: logPath, name: filepath.Base(path), cmd: cmd, exited: make(chan struct{})}

	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	return p, nil
}

func configuresAnotherCluster(variable string) bool {
	return slices.ContainsFunc([]string{"KUBECONFIG=", "KUBERNETES_", "ETCD_"}, func(prefix string) bool {
		return strings.HasPrefix(variable, prefix)
	})
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal, such as SIGSTOP to freeze the process, and does not wait.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns the exit code, which is -1 if a signal ended the process.
// It fails only if ctx ends first.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("%s is still running: %w", p.name, ctx.Err())
	}
}

// Kill sends SIGKILL, if the process still runs, and waits for it to end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // for our own child, this fails only if it has ended
	<-p.exited
}

// Stop sends SIGTERM and waits. It fails unless the process exits with code 0
// within a minute; after that, the process is killed.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.Kill()
		return p.withLogTail(fmt.Errorf("%s still ran %s after SIGTERM", p.name, stopTimeout))
	}
	if !p.cmd.ProcessState.Success() {
		return p.exitError()
	}
	return nil
}

// Log returns all that the process has written so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(log)
}

// await polls until ready succeeds, and gives up at once if the process ends.
func (p *Process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.exitError()
		case <-ctx.Done():
			return p.withLogTail(fmt.Errorf("wait for %s: %w; last attempt: %w", p.name, ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}

func (p *Process) exitError() error {
	return p.withLogTail(fmt.Errorf("%s ended (%s)", p.name, p.cmd.ProcessState))
}

// withLogTail puts the evidence in the error, because the log goes with the cluster.
func (p *Process) withLogTail(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	tail := lines[max(0, len(lines)-logTailLines):]
	return fmt.Errorf("%w; its log ends:\n%s", err, strings.Join(tail, "\n"))
}
