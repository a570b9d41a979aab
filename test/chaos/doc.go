// Package chaos tests bin/punctual under faults, on a real control plane.
//
// Each test has a cluster of its own, and each replica reaches it through its
// own faulty proxy. A test fails if its fault never happened, and ends by giving
// all that etcd stored to the invariant checker. With -v it logs one line of figures.
// The tests end the Jobs themselves. They leave the sweep and most of policies to the simulation.
// The test of a shared limit counts the unfinished Jobs in etcd, in place of the checker.
//
// `make test-all` runs the short form, which reports timing targets but does not
// enforce them. `make chaos` passes -full, for larger bursts and enforced targets.
package chaos
