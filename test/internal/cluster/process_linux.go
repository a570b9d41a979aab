package cluster

import "syscall"

// childAttributes keeps the terminal's Ctrl-C from the child, so that the
// parent decides the order of shutdown, and kills the child if the parent dies.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
