package localcluster

import "syscall"

// tiedToParent ends a server even if we are killed. Its own group keeps a
// terminal's interrupt from stopping the services before the nodes.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
