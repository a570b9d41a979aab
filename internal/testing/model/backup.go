package model

import (
	"maps"
	"slices"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// BackUp copies etcd. The function that it returns restores the copy, with no bump of the
// revision, and tells no watch. Its argument is for invariant.Change.
func (s *store) BackUp() (restore func(witnessed bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(invariant.Change{Kind: invariant.BackedUp})
	cronJobs, jobs, histories, pods := maps.Clone(s.cronJobs), maps.Clone(s.jobs), maps.Clone(s.histories), maps.Clone(s.pods)
	policies, clusterPolicies, freezes, namespaces := maps.Clone(s.policies), maps.Clone(s.clusterPolicies), maps.Clone(s.freezes), maps.Clone(s.namespaces)
	events, revision := slices.Clone(s.events), len(s.changes)-s.rewound

	return func(witnessed bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, job := range sorted(s.jobs) {
			if old := jobs[nameOf(job)]; old == nil || old.UID != job.UID {
				s.commit(invariant.Change{Kind: invariant.Deleted, Job: new(*job)})
			}
		}
		s.commit(invariant.Change{Kind: invariant.Restored, Witnessed: witnessed})
		s.cronJobs, s.jobs, s.histories, s.pods = cronJobs, jobs, histories, pods
		s.policies, s.clusterPolicies, s.freezes, s.namespaces = policies, clusterPolicies, freezes, namespaces
		s.events, s.rewound = events, len(s.changes)-revision
	}
}
