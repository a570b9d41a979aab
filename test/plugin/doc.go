// Package plugin tests bin/kubectl-punctual, with bin/punctual, on a real control plane.
//
// A case that needs only a running controller takes a namespace on the shared plane, steady.
// One that starts and stops controllers is a step of a test in main_test.go.
package plugin
