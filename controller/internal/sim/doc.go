// Package sim tests the controller under faults, deterministically. One seed
// gives one run: CronJobs, their users, two replicas and a model API server on a
// fake clock, with every choice drawn from the seed. The replicas run the real
// syncer and plan, and package invariant judges the history.
//
//	go test ./controller/internal/sim -seeds=10000
//	go test ./controller/internal/sim -seed=42 -v
package sim
