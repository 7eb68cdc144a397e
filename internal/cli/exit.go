package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/law"
)

// The exit codes, which scripts rely on.
const (
	exitDone = iota
	exitError
	exitUsage
	exitRefused
	exitFailed
	exitHandled
	exitNothing
)

var errInterrupted = errors.New("interrupted")

// exitCode ends a command that has already said all that it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// conclude reports how a command ended, and returns its exit code.
func (a *app) conclude(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	a.complain(err)
	if _, ok := errors.AsType[usageError](err); ok {
		a.note("Run '%s --help' for more.", cmd.CommandPath())
		return exitUsage
	}
	if errors.Is(err, client.ErrRefused) {
		return exitRefused
	}
	return exitError
}

func (a *app) complain(err error) {
	// Editors look for file:line:column at the start of a line.
	if _, ok := errors.AsType[law.Errors](err); ok {
		a.note("%v", err)
		return
	}
	a.note("comity: %v", err)
}

func exitFor(status client.Status) error {
	switch status {
	case client.Delivered:
		return nil
	case client.Refused:
		return exitCode(exitRefused)
	case client.Handled:
		return exitCode(exitHandled)
	default:
		return exitCode(exitFailed)
	}
}
