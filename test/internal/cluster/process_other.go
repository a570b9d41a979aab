//go:build !linux

package cluster

import "syscall"

// childAttributes leaves the child in the parent's process group. It cannot be
// made to die with the parent here, so Ctrl-C had better reach it.
func childAttributes() *syscall.SysProcAttr { return nil }
