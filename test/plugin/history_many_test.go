package plugin

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

var histories = flag.Int("histories", 1000, "how many full histories TestManyHistories reads; a multiple of 1000")

var seededJob = regexp.MustCompile(`cron-\d+-\d+`)

const (
	runsInAFullHistory = 120
	fewHistories       = 200
)

// TestManyHistories compares the memory for all histories with that for a namespace of a few.
func TestManyHistories(t *testing.T) {
	harness.Slow(t)
	plane := harness.Start(t, harness.Options{Options: harness.Bare})
	seedHistories(t, plane.Cluster)
	c := plane.CaseIn(t, "empty")

	small, _ := measureHistory(c, fewHistories, "-n", seed.Namespace(0), "-o", "csv")
	for _, format := range []string{"csv", "wide", "json"} {
		large, progress := measureHistory(c, *histories, "-A", "-o", format)
		// Holding the histories would take over 20 KiB for each, even as JSON.
		if allowed := small + 12<<10 + 4**histories; large > allowed {
			t.Errorf("-o %s took %d KiB, which is over %d", format, large, allowed)
		}
		if want := fmt.Sprintf("1000/%d histories read", *histories); !strings.Contains(progress, want) {
			t.Errorf("standard error lacks %q: %s", want, progress)
		}
	}
}

// seedHistories deals the CronJobs out so that each namespace has fewHistories.
func seedHistories(t *testing.T, plane *cluster.Cluster) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{plane.EtcdURL}})
	check.NoError(t, err)
	defer func() { check.NoError(t, etcd.Close()) }()
	now := time.Now().Truncate(time.Second)
	population := seed.Population{CronJobs: *histories, Namespaces: *histories / fewHistories, NoLedger: true}
	check.NoError(t, seed.CreateNamespaces(t.Context(), plane.Client, population))
	check.NoError(t, seed.Populate(t.Context(), plane, etcd, population, seed.Timing{Schedule: "@every 24h", Slot: now.Add(time.Hour), Period: 24 * time.Hour}))
	check.NoError(t, seed.Histories(t.Context(), etcd, population, now))
	check.NoError(t, plane.InstallHistoryCRD(t.Context()))
}

// measureHistory checks that every run is printed. It runs the plugin without kubectl, whose memory would count.
func measureHistory(c *harness.Case, count int, args ...string) (peakKiB int, stderr string) {
	cmd := exec.CommandContext(c.Context(), harness.Program(c, "kubectl-punctual"), append([]string{"history"}, args...)...)
	var errOut strings.Builder
	cmd.Env, cmd.Stderr = c.Plugin().Env, &errOut
	out, err := cmd.StdoutPipe()
	check.NoError(c, err)
	began := time.Now()
	check.NoError(c, cmd.Start())
	runs, lines := 0, bufio.NewScanner(out)
	for lines.Scan() {
		if seededJob.Match(lines.Bytes()) {
			if runs%runsInAFullHistory == 0 {
				peakKiB = max(peakKiB, peakMemory(cmd.Process.Pid))
			}
			runs++
		}
	}
	check.NoError(c, lines.Err())
	if err := cmd.Wait(); err != nil || runs != count*runsInAFullHistory || peakKiB == 0 {
		c.Fatalf("history printed %d runs in %d KiB, and ended with %v: %s", runs, peakKiB, err, &errOut)
	}
	c.Logf("history %s: %d histories, %d runs, %s, %s of CPU, peak memory %d MiB", strings.Join(args, " "), count, runs,
		time.Since(began).Round(time.Second/10), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Round(time.Second/10), peakKiB>>10)
	return peakKiB, errOut.String()
}

// peakMemory is 0 for a process that has ended. The figure that Wait gives would include the test's own memory.
func peakMemory(pid int) (kiB int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &kiB)
	return kiB
}
