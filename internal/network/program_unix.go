//go:build unix

package network

import (
	"os"
	"syscall"
)

// ownGroup lets one signal reach all that a command starts, and keeps the
// terminal's Ctrl-C from reaching it before its turn.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func kill(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
