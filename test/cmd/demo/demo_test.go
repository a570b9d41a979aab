package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheDemoRunsAJobAppliesAPolicyAndCleansUpOnInterrupt(t *testing.T) {
	program := filepath.Join(t.TempDir(), "demo")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	tempDir := t.TempDir()
	demo := exec.CommandContext(ctx, program)
	demo.Env = append(demo.Environ(), "TMPDIR="+tempDir)
	demo.Stderr = os.Stderr
	stdout, err := demo.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}

	var printed strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stdout, &printed))
	for _, pattern := range []string{
		`no container runs`,
		`export KUBECONFIG=` + regexp.QuoteMeta(tempDir),
		`bin/kubectl-punctual ui -A`,
		`started +heartbeat-\d+ +[\d.]+m?s late for \d{4}-`,
		`succeeded +heartbeat-\d+`,
		`cause +broken-export-\d+ +container main exited with code 1: The disk is full`,
		`WARNING +broken-export +TooManyFailures`,
	} {
		if !scanUntil(t, lines, regexp.MustCompile(pattern)) {
			t.Fatalf("no line matched %q before the demo ended: %v", pattern, demo.Wait())
		}
	}
	const stop = "MESSAGE    CronJob default/broken-export is stopped"
	if !strings.Contains(printed.String(), stop) && !scanUntil(t, lines, regexp.MustCompile(stop)) {
		t.Fatal("no message told of the stop")
	}
	if all := printed.String(); strings.Count(all, "  MESSAGE  ") != 2 || !strings.Contains(all, "MESSAGE    CronJob default/broken-export failed") {
		t.Error("want one message for the three failures, and one for the stop")
	}

	if err := demo.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if !scanUntil(t, lines, regexp.MustCompile(`Stopped the cluster`)) {
		t.Error("the demo did not say that it had stopped")
	}
	if err := demo.Wait(); err != nil {
		t.Errorf("the demo ended with %v", err)
	}
	if left, _ := os.ReadDir(tempDir); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

func scanUntil(t *testing.T, lines *bufio.Scanner, want *regexp.Regexp) bool {
	for lines.Scan() {
		t.Log(lines.Text())
		if want.Match(lines.Bytes()) {
			return true
		}
	}
	return false
}
