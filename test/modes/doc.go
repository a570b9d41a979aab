// Package modes tests bin/punctual beside the built-in CronJob controller, on a
// real control plane. Each test has a namespace, and a Punctual with only a Role in it.
package modes
