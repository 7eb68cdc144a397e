package network

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// ownGroup lets one Ctrl-Break reach all that a command starts.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

func terminate(leader *os.Process) {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(leader.Pid)) != nil {
		kill(leader)
	}
}

func kill(leader *os.Process) { _ = leader.Kill() }
