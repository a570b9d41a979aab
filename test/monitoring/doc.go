// Package monitoring tests deploy/monitoring with promtool, and against a real
// Prometheus that scrapes bin/punctual on a real control plane. It also
// generates docs/metrics.md from what the controller serves.
package monitoring
