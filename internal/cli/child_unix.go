//go:build unix

package cli

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// relayedSignals are those that "with" passes on.
var relayedSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

func terminate(process *os.Process) error { return process.Signal(syscall.SIGTERM) }

// relay passes a signal to a child in our process group. A terminal signals its
// whole foreground group, and one Ctrl-C must not arrive as two.
func (a *app) relay(process *os.Process, received os.Signal) {
	if (received == syscall.SIGINT || received == syscall.SIGQUIT) && a.inForeground() {
		return
	}
	_ = process.Signal(received)
}

func (a *app) inForeground() bool {
	own, _ := unix.Getpgid(0)
	for _, file := range []*os.File{a.stdin, a.stdout, a.stderr} {
		if group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err == nil {
			return group == own
		}
	}
	return false
}

// isolate gives a child a process group, so that stopping a script stops what it
// started. The function returned kills whatever is left of a started child's group.
func isolate(child *exec.Cmd) (sweep func()) {
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error {
		err := syscall.Kill(-child.Process.Pid, syscall.SIGTERM)
		if errors.Is(err, syscall.ESRCH) {
			return os.ErrProcessDone
		}
		return err
	}
	return func() { _ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
}
