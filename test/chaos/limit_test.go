package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

func TestASharedLimitHoldsThroughKillsAndLostReplies(t *testing.T) {
	t.Parallel()
	const limit = 3
	s := newScenario(t)
	check.NoError(s, s.Plane.InstallPolicyCRD(s.Context()))
	check.NoError(s, s.Plane.ApplyClusterObject(s.Context(), cluster.ClusterPolicy, "limit", fmt.Sprint("maxActiveTotal: ", limit)))
	leader, standby := s.startLeader(), s.start()
	f := s.create(fleet{namespace: "limited", count: 12, every: time.Hour, adjust: func(c *batchv1.CronJob) {
		c.Spec.JobTemplate.Labels = map[string]string{endless: "true"}
	}})
	awaitStarts := func(count int) {
		check.Eventually(s, fmt.Sprint(count, " Jobs"), func() bool { return len(f.runs(f.first)) >= count })
	}
	end := func(index int) {
		run := f.runs(f.first)[index]
		writes := s.jobWrites()
		s.endJob(writes[slices.IndexFunc(writes, func(job *batchv1.Job) bool { return job.OwnerReferences[0].Name == run.CronJob })])
	}
	// settle checks that every free place is taken, and that no other is.
	settle := func(ended int) {
		t.Helper()
		awaitStarts(limit + ended)
		s.awaitSilence()
		if started := len(f.runs(f.first)); started != limit+ended {
			t.Fatalf("%d Jobs have started and %d have ended, under a limit of %d", started, ended, limit)
		}
	}
	settle(0)

	// The leader dies with a Job that no status names, and another Job ends while nobody leads.
	leader.Inject(proxy.Swallow(func(r proxy.Request) bool { return r.Resource == "cronjobs" && proxy.Writes(r) }))
	end(0)
	awaitStarts(limit + 1)
	leader.awaitRequest("a swallowed status", proxy.Faulted)
	killed := time.Now()
	leader.Kill()
	end(1)
	standby.awaitTakeover(killed)
	settle(2)

	// The next one is not told that its create worked, and then dies too.
	standby.Inject(proxy.LoseReply(proxy.JobCreates))
	end(2)
	settle(3)
	s.injected(standby.count(proxy.JobCreates, proxy.Faulted), "lost replies")
	standby.Kill()
	end(3)
	s.start(harness.NoElection)
	settle(4)

	for i := 4; i < f.count; i++ {
		awaitStarts(min(i+limit, f.count))
		end(i)
	}
	f.awaitRuns(f.first)
	if most, runs := recorder.MostUnfinished(s.jobWrites()), len(f.runs(f.first)); most != limit || runs != f.count {
		t.Errorf("%d Jobs ran, up to %d at once; want %d, and %d at once", runs, most, f.count, limit)
	}
}

// jobWrites returns every version of every Job, in the order of storage.
func (s *scenario) jobWrites() (writes []*batchv1.Job) {
	s.Helper()
	changes, err := s.recorder.Changes(s.Context())
	check.NoError(s, err)
	for _, change := range changes {
		if change.Job != nil {
			writes = append(writes, change.Job)
		}
	}
	return writes
}
