package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed rinda.rb
var rindaScript string

func ruby(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "ruby", append([]string{"-e", rindaScript}, args...)...)
	command.Stderr = os.Stderr
	return command
}

// rindaByKey measures taking and writing back on a new Rinda server, which keeps
// nothing on disk and checks no law.
func (s *settings) rindaByKey(ctx context.Context, keyAt layout, tuples, callers int) (rates, error) {
	var uri []byte
	server, err := startServer(ctx, func(folder string) *exec.Cmd {
		return ruby(ctx, "serve", string(keyAt), strconv.Itoa(tuples), filepath.Join(folder, "uri"))
	}, func(folder string) (err error) {
		uri, err = os.ReadFile(filepath.Join(folder, "uri"))
		return err
	})
	if err != nil {
		return nil, err
	}
	defer server.stop()
	return s.repeat(func() (float64, error) {
		output, err := ruby(ctx, "call", string(keyAt), strconv.Itoa(tuples), string(uri), strconv.Itoa(callers), fmt.Sprint(s.tuple.sample.Seconds())).Output()
		if err != nil {
			return 0, fmt.Errorf("call Rinda: %w", err)
		}
		return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	})
}
