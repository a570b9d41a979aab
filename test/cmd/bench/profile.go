package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// startProfiling begins a CPU profile. The function that it returns saves a heap
// profile and waits for the CPU profile, whose length had to be given in advance.
func (s *stage) startProfiling(ctx context.Context) (finish func() error) {
	if !s.profile || !s.contender.isPunctual {
		return func() error { return nil }
	}
	seconds := 10 + s.load.CronJobs/200
	cpu := make(chan error, 1)
	go func() { cpu <- s.saveProfile(ctx, "cpu", fmt.Sprintf("profile?seconds=%d", seconds)) }()
	return func() error { return errors.Join(s.saveProfile(ctx, "heap", "heap"), <-cpu) }
}

func (s *stage) saveProfile(ctx context.Context, kind, path string) error {
	profile, err := s.entrant.get(ctx, "/debug/pprof/"+path)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%d-%d-%d-%s.pprof", s.contender.name, s.load.CronJobs, s.load.Namespaces, s.repeat, kind)
	return os.WriteFile(filepath.Join(s.output, name), profile, 0o644)
}
