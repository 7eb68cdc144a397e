package cli_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// Script commands for processes that run while the script goes on. The
// background commands of testscript cannot be fed, or read before they end.

type processesKey struct{}

type processes map[string]*process

type process struct {
	cmd   *exec.Cmd
	stdin io.WriteCloser
	ended chan struct{}
	err   error
}

func named(ts *testscript.TestScript, name string) *process {
	p := ts.Value(processesKey{}).(processes)[name]
	if p == nil {
		ts.Fatalf("no process is named %s", name)
	}
	return p
}

// start [-closed | -stuck | -full] NAME ARG... starts comity with its output in
// NAME.out and NAME.err. With a flag, its output is a pipe that is closed, a
// pipe that nobody reads, or a full disk.
func start(ts *testscript.TestScript, args []string) {
	fault := ""
	if strings.HasPrefix(args[0], "-") {
		fault, args = args[0], args[1:]
	}
	p := &process{cmd: exec.Command("comity", args[1:]...), ended: make(chan struct{})}
	p.cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "COMITY_HOME", "COMITY_URL", "COMITY_TOKEN", "COMITY_CA", "TMPDIR", "GORACE", "GOCOVERDIR"} {
		p.cmd.Env = append(p.cmd.Env, name+"="+ts.Getenv(name))
	}
	p.cmd.Stdout, p.cmd.Stderr = output(ts, args[0]+".out", fault), output(ts, args[0]+".err", "")
	var err error
	p.stdin, err = p.cmd.StdinPipe()
	ts.Check(err)
	ts.Check(p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	ts.Defer(func() {
		_ = p.cmd.Process.Kill()
		<-p.ended
	})
	ts.Value(processesKey{}).(processes)[args[0]] = p
}

func output(ts *testscript.TestScript, name, fault string) (file *os.File) {
	var reader *os.File
	var err error
	switch fault {
	case "-closed", "-stuck":
		reader, file, err = os.Pipe()
	case "-full":
		file, err = os.OpenFile("/dev/full", os.O_WRONLY, 0)
	default:
		file, err = os.Create(ts.MkAbs(name))
	}
	ts.Check(err)
	if fault == "-closed" {
		ts.Check(reader.Close())
	}
	ts.Defer(func() { _, _ = reader.Close(), file.Close() })
	return file
}

// feed NAME [LINE] writes a line to a process's input, or else ends the input.
func feed(ts *testscript.TestScript, args []string) {
	stdin := named(ts, args[0]).stdin
	if len(args) == 1 {
		ts.Check(stdin.Close())
		return
	}
	_, err := io.WriteString(stdin, args[1]+"\n")
	ts.Check(err)
}

// signal NAME INT|TERM|HUP|KILL signals a process.
func signal(ts *testscript.TestScript, args []string) {
	signals := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": os.Kill}
	ts.Check(named(ts, args[0]).cmd.Process.Signal(signals[args[1]]))
}

// finish NAME CODE waits for a process to end, and checks its exit code.
func finish(ts *testscript.TestScript, args []string) {
	p := named(ts, args[0])
	select {
	case <-p.ended:
	case <-time.After(scriptPatience):
		ts.Fatalf("it is still running, and has said:\n%s", ts.ReadFile(args[0]+".err"))
	}
	if got := exitCode(ts, p.err); got != number(ts, args[1]) {
		ts.Fatalf("the exit code is %d, after:\n%s", got, ts.ReadFile(args[0]+".err"))
	}
}

func exitCode(ts *testscript.TestScript, err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}
