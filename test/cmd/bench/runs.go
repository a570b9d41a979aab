package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/report"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

// One Job in failOneIn fails as soon as it exists, so that its history is written during the burst.
const failOneIn = 10

// hangingReceiver reads each notification, and never answers.
type hangingReceiver struct {
	server   *httptest.Server
	requests atomic.Int64
}

func newHangingReceiver() *hangingReceiver {
	r := &hangingReceiver{}
	r.server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	}))
	return r
}

func (r *hangingReceiver) close() {
	r.server.CloseClientConnections()
	r.server.Close()
}

func measureRuns(ctx context.Context, s *stage) (report.Run, error) {
	if s.contender.name != withRuns {
		return measureFailingBurst(ctx, s)
	}
	receiver := newHangingReceiver()
	defer receiver.close()
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return report.Run{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "receivers.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "receivers: [{name: hangs, type: cloudevents, url: %q}]", receiver.server.URL), 0o600); err != nil {
		return report.Run{}, err
	}
	s.contender.start = punctualWith(gateOn, "--receivers-file="+file)
	if err := s.seedHistories(ctx); err != nil {
		return report.Run{}, err
	}
	seeded, err := s.etcd.Get(ctx, seed.HistoryKeys)
	if err != nil {
		return report.Run{}, err
	}
	result, err := measureFailingBurst(ctx, s)
	if err != nil {
		return result, err
	}
	if receiver.requests.Load() == 0 {
		return result, errors.New("the receiver got no notification")
	}
	result.Figures[historyBytes], err = sizeOfWrittenHistories(ctx, s, seeded.Header.Revision)
	return result, err
}

func measureFailingBurst(ctx context.Context, s *stage) (report.Run, error) {
	total := s.load.CronJobs
	slot, err := s.prepareDaily(ctx, s.population())
	if err != nil {
		return report.Run{}, err
	}
	failing := make(chan error, 1)
	go func() { failing <- failSomeJobs(ctx, s, total) }()
	before, after, err := watchBurst(ctx, s, slot, total)
	if err != nil {
		return report.Run{}, err
	}
	if err := <-failing; err != nil {
		return report.Run{}, err
	}
	starts, err := decodeStarts(s.timeline.seen().jobs)
	if err != nil {
		return report.Run{}, err
	}
	f, _ := account(starts, total, allAt(slot))
	made := after.requests.since(before.requests)
	f[cpuSeconds], f[serverCPU], f[peakMemory] = after.contender.cpu-before.contender.cpu, after.serverCPU-before.serverCPU, after.contender.peak
	f[statusesEach] = made.sum("PATCH cronjobs") / float64(total)
	f[historyWritesEach] = made.sum("PUT cronjobhistories", "POST cronjobhistories") / float64(total/failOneIn)
	log.Printf("  p99 lateness %s s", report.Number(f[latenessP99]))
	return report.Run{Figures: f, Requests: made.byKind}, checkNoneMissed(f)
}

func failSomeJobs(ctx context.Context, s *stage, total int) error {
	for next := failOneIn - 1; next < total; {
		jobs := s.timeline.seen().jobs
		if next >= len(jobs) {
			if err := s.waitUntil(ctx, time.Now().Add(pollInterval)); err != nil {
				return err
			}
			continue
		}
		var batch []write
		for ; next < len(jobs); next += failOneIn {
			batch = append(batch, jobs[next])
		}
		if err := endJobs(ctx, s, batch, kubelet.Fail); err != nil {
			return err
		}
	}
	return nil
}

// sizeOfWrittenHistories returns their mean size in etcd. It fails unless each failure was filed.
func sizeOfWrittenHistories(ctx context.Context, s *stage, seededAt int64) (float64, error) {
	written, err := s.etcd.Get(ctx, seed.HistoryKeys, clientv3.WithPrefix(), clientv3.WithMinModRev(seededAt+1))
	if err != nil {
		return 0, err
	}
	if want := s.load.CronJobs / failOneIn; len(written.Kvs) != want {
		return 0, fmt.Errorf("MISSING HISTORY: %d of %d failures were filed; try a longer --tail", len(written.Kvs), want)
	}
	total := 0
	for _, stored := range written.Kvs {
		total += len(stored.Value)
	}
	return float64(total) / float64(len(written.Kvs)), nil
}

func notifyingPolicies(_ *stage, p seed.Population) (policies []policy) {
	for i := range p.Namespaces {
		policies = append(policies, policy{seed.Namespace(i), "notify", "selector: {}, notify: [{receiver: hangs, when: [Started, Failed]}]"})
	}
	return policies
}

func runsTargets(subject report.Subject) []report.Target {
	return append(never(subject, earlyStarts, doubleStarts), ratio(subject, latenessP99, 1.05, punctual), ratio(subject, peakMemory, 1.15, punctual))
}
