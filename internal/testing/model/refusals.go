package model

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// Write is a kind of request that admission can refuse.
type Write string

// The controller's writes.
const (
	JobCreates    Write = "creates"
	JobDeletes    Write = "deletes"
	JobClaims     Write = "claims"
	StatusPatches Write = "status patches"
	HistoryWrites Write = "histories"
	EventWrites   Write = "events"
)

// Refuse answers all the controller's writes of one kind with an error, as a
// broken webhook or a full quota does. A nil error allows them again.
func (s *store) Refuse(kind Write, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[kind] = err
}

// refuse enters a refusal in the history and returns its error, if there is one.
func (s *store) refuse(kind Write, namespace, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.refusals[kind]
	// A refused event or history is no reason for a miss.
	if err != nil && kind != EventWrites && kind != HistoryWrites {
		s.commit(invariant.Change{Kind: invariant.RequestFailed, Target: types.NamespacedName{Namespace: namespace, Name: name}})
	}
	return err
}
