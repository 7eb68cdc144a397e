package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

const startTimeout = 30 * time.Second

// server is a process with a folder of its own.
type server struct {
	folder  string
	command *exec.Cmd
}

// startServer runs the command that describe returns, and calls ready until it succeeds.
func startServer(ctx context.Context, describe func(folder string) *exec.Cmd, ready func(folder string) error) (*server, error) {
	folder, err := os.MkdirTemp("", "comity-bench-")
	if err != nil {
		return nil, err
	}
	s := &server{folder: folder, command: describe(folder)}
	if err := s.command.Start(); err != nil {
		_ = os.RemoveAll(folder)
		return nil, err
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(20 * time.Millisecond) {
		if err = ready(folder); err == nil {
			return s, nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			s.stop()
			return nil, fmt.Errorf("%s did not start: %w", s.command.Path, err)
		}
	}
}

// stop ends the process, and returns the processor time that it used.
func (s *server) stop() time.Duration {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
	_ = os.RemoveAll(s.folder)
	return s.command.ProcessState.UserTime() + s.command.ProcessState.SystemTime()
}

func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer func() { _ = listener.Close() }()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
