// Package plugin tests bin/kubectl-punctual, with bin/punctual, on a real control plane.
package plugin
