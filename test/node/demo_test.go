package node

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const demoProgram = root + "/bin/demo"

// runningDemo is what `make run-node` runs.
type runningDemo struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func startDemo(t *testing.T, tempDir string) runningDemo {
	// The demo dies with the thread that starts it, and other tests end the threads that they take.
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	ctx, cancel := context.WithTimeout(t.Context(), check.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, demoProgram, "-node")
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "TMPDIR="+tempDir), os.Stderr
	stdout, err := cmd.StdoutPipe()
	check.NoError(t, err)
	check.NoError(t, cmd.Start())
	return runningDemo{t: t, cmd: cmd, lines: bufio.NewScanner(stdout)}
}

// awaitLine returns the groups of the next line that matches.
func (d runningDemo) awaitLine(pattern string) []string {
	d.t.Helper()
	want := regexp.MustCompile(pattern)
	for d.lines.Scan() {
		d.t.Log(d.lines.Text())
		if match := want.FindStringSubmatch(d.lines.Text()); match != nil {
			return match[1:]
		}
	}
	d.t.Fatalf("no line matched %q before the demo ended: %v", pattern, d.cmd.Wait())
	return nil
}

func TestTheDemoRunsContainersAndLeavesNothingWhenKilled(t *testing.T) {
	t.Parallel()
	tempDir := t.TempDir()
	demo := startDemo(t, tempDir)
	access := demo.awaitLine(`export KUBECONFIG=/proc/(\d+)/root(\S+)`)
	pid, kubeconfig := access[0], access[1]
	job := demo.awaitLine(`cause +(broken-export-\d+) +container main exited with code 1: The disk is full`)[0]

	// As the demo tells the user to.
	logs := exec.CommandContext(t.Context(), "nsenter", "--target", pid, "--net", root+"/bin/tools/kubectl", "logs", "job/"+job)
	logs.Env = []string{"KUBECONFIG=/proc/" + pid + "/root" + kubeconfig, "HOME=" + t.TempDir()}
	out, err := logs.CombinedOutput()
	if err != nil || string(out) != "The disk is full\n" {
		t.Errorf("got %v and the log %q", err, out)
	}

	// While the file is open, no other namespace can get this one's number.
	namespace, err := os.Open("/proc/" + pid + "/ns/user")
	check.NoError(t, err)
	defer namespace.Close()
	if running := programsIn(t, namespace); !slices.Contains(running, "kubelet") || !slices.Contains(running, "sleep") {
		t.Fatalf("want the kubelet and a container in the sandbox, got %v", running)
	}
	check.NoError(t, demo.cmd.Process.Kill())
	_ = demo.cmd.Wait() // it reports the kill
	check.Eventually(t, "the sandbox's processes to end", func() bool { return len(programsIn(t, namespace)) == 0 })

	mounts, err := os.ReadFile("/proc/thread-self/mountinfo")
	check.NoError(t, err)
	if strings.Contains(string(mounts), "/run/punctual") {
		t.Errorf("mounts are left:\n%s", mounts)
	}
	for _, pattern := range []string{tempDir + "/*", filepath.Dir(kubeconfig), "/run/punctual", "/var/log/pods/default_" + job + "-*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("left %v behind", left)
		}
	}
}

func TestTheDemoStopsOnInterruptWhileItsNodeStarts(t *testing.T) {
	demo := startDemo(t, t.TempDir())
	demo.awaitLine(`Starting a control plane`)
	check.NoError(t, demo.cmd.Process.Signal(os.Interrupt))
	demo.awaitLine(`Stopped the cluster`)
	check.NoError(t, demo.cmd.Wait())
}

func TestTheDemoSaysThatItNeedsRoot(t *testing.T) {
	const nobody = 65534
	// That user may be unable to reach the program by its path.
	program, err := os.Open(demoProgram)
	check.NoError(t, err)
	defer program.Close()
	cmd := exec.CommandContext(t.Context(), "/proc/self/fd/3", "-node")
	cmd.ExtraFiles = []*os.File{program}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "needs root") {
		t.Errorf("got %v and %q", err, out)
	}
}

// programsIn returns the names of the live processes of a user namespace.
func programsIn(t *testing.T, namespace *os.File) (names []string) {
	want, err := namespace.Stat()
	check.NoError(t, err)
	processes, err := filepath.Glob("/proc/[0-9]*")
	check.NoError(t, err)
	for _, process := range processes {
		// Either call fails for a process that has ended.
		got, statErr := os.Stat(process + "/ns/user")
		command, readErr := os.ReadFile(process + "/cmdline")
		if statErr == nil && readErr == nil && len(command) > 0 && os.SameFile(got, want) {
			path, _, _ := strings.Cut(string(command), "\x00")
			names = append(names, filepath.Base(path))
		}
	}
	return names
}
