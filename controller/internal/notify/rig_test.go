package notify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// secret is in every URL. Each rig checks, as it ends, that nothing has shown it or a host.
const secret = "s3cr3tk3y"

var nine = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// rig is a Dispatcher on a fake clock, with a real file and real connections.
type rig struct {
	*testing.T
	dispatcher *Dispatcher
	clock      *clocktesting.FakeClock
	dir        string
	stop       func()

	done, reloads atomic.Int64
	mu            sync.Mutex
	lines         []string
}

func newRig(t *testing.T, entries ...string) *rig {
	r := &rig{T: t, clock: clocktesting.NewFakeClock(nine), dir: t.TempDir()}
	logger := funcr.New(func(_, line string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lines = append(r.lines, line)
	}, funcr.Options{Verbosity: 10})
	r.dispatcher = NewDispatcher(filepath.Join(r.dir, "receivers.yaml"), "", r.clock, logger)
	must(t, os.Symlink("..data/receivers.yaml", r.dispatcher.file.path))
	if len(entries) > 0 {
		r.list(entries...)
	}
	r.dispatcher.Reload()
	t.Cleanup(func() {
		for _, hidden := range []string{secret, "127.0.0.1"} {
			if shown := r.log() + r.metrics(); strings.Contains(shown, hidden) {
				t.Errorf("%s is shown:\n%s", hidden, shown)
			}
		}
	})
	return r
}

func (r *rig) run() *rig {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.dispatcher.Run(ctx, ctx, func() { r.reloads.Add(1) }) })
	r.stop = func() { cancel(); running.Wait() }
	r.Cleanup(r.stop)
	return r
}

func (r *rig) list(entries ...string) { r.mount("receivers: [" + strings.Join(entries, ", ") + "]") }

// mount replaces the file as a kubelet does.
func (r *rig) mount(content string) {
	version, err := os.MkdirTemp(r.dir, "..version")
	must(r, err)
	must(r, os.WriteFile(filepath.Join(version, "receivers.yaml"), []byte(content), 0o600))
	must(r, os.Symlink(version, filepath.Join(r.dir, "..next")))
	must(r, os.Rename(filepath.Join(r.dir, "..next"), filepath.Join(r.dir, "..data")))
}

func (r *rig) send(receiver string, messages ...Message) {
	r.Helper()
	for _, m := range messages {
		if !r.dispatcher.Send(receiver, m, func() { r.done.Add(1) }) {
			r.Fatalf("%s did not take %s", receiver, m.ID)
		}
	}
}

// await waits for the network, and moves the clock by a step at each look.
func (r *rig) await(what string, step time.Duration, met func() bool) {
	r.Helper()
	err := wait.PollUntilContextTimeout(r.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		if met() {
			return true, nil
		}
		r.clock.Step(step)
		return false, nil
	})
	if err != nil {
		r.Fatalf("waited in vain for %s; the log:\n%s", what, r.log())
	}
}

func (r *rig) awaitDone(count int, step time.Duration) {
	r.Helper()
	r.await(fmt.Sprint(count, " messages to end"), step, func() bool { return r.done.Load() == int64(count) })
}

func (r *rig) awaitLog(text string, step time.Duration) {
	r.Helper()
	r.await(text, step, func() bool { return strings.Contains(r.log(), text) })
}

func (r *rig) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.lines, "\n")
}

func (r *rig) metrics() string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r.dispatcher)
	families, err := registry.Gather()
	must(r, err)
	var page strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&page, family)
		must(r, err)
	}
	return page.String()
}

func (r *rig) wantMetric(format string, args ...any) {
	r.Helper()
	wantPhrases(r, r.metrics(), "\npunctual_"+fmt.Sprintf(format, args...)+"\n")
}

func (r *rig) wantGivenUp(receiver, reason string, count int) {
	r.Helper()
	r.wantMetric("notifications_given_up_total{reason=%q,receiver=%q} %d", reason, receiver, count)
}

// news is about a run of a CronJob in the namespace shop.
func news(when v1alpha1.When, cronJob string, run int) Message {
	m := Message{ID: fmt.Sprintf("uid-of-%s.%s.%d", cronJob, when, run), When: when, Namespace: "shop", CronJob: cronJob}
	m.Run = v1alpha1.Run{ID: fmt.Sprint(cronJob[max(0, len(cronJob)-8):], run), Job: fmt.Sprint(cronJob, "-", run), Slot: metav1.NewTime(nine), Start: metav1.NewTime(nine)}
	if when != v1alpha1.WhenStarted {
		m.Run.End, m.Run.Outcome = metav1.NewTime(nine.Add(90*time.Second)), v1alpha1.OutcomeSucceeded
	}
	if when == v1alpha1.WhenFailed {
		m.Run.Outcome, m.HasLog = v1alpha1.OutcomeFailed, true
		m.Run.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: "main", ExitCode: 3, Message: "disk full"}
	}
	return m
}

func failure(cronJob string) Message { return news(v1alpha1.WhenFailed, cronJob, 1) }

func failures(count int) (messages []Message) {
	for i := range count {
		messages = append(messages, failure(fmt.Sprintf("report-%05d", i)))
	}
	return messages
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}
