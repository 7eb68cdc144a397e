package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/pkg/client"
)

// comity is a running `comity up` with its defaults, and the ping-pong law put.
type comity struct {
	server     *server
	client     *client.Client
	law        string
	connection struct{ URL, HTTP, Token string }
}

func (s *settings) startComity(ctx context.Context, partitions int) (*comity, error) {
	text, err := os.ReadFile(s.lawFile)
	if err != nil {
		return nil, err
	}
	c := &comity{}
	c.server, err = startServer(ctx, func(folder string) *exec.Cmd {
		up := exec.CommandContext(ctx, s.binary, "up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--pprof", "--partitions", strconv.Itoa(partitions))
		up.Env = append(os.Environ(), "COMITY_HOME="+folder)
		return up
	}, func(folder string) error {
		file, err := os.ReadFile(filepath.Join(folder, "connection.json"))
		if err == nil {
			err = json.Unmarshal(file, &c.connection)
		}
		if err == nil {
			c.client, err = client.Connect(ctx, c.connection.URL, c.connection.Token)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	version, err := c.client.PutLaw(ctx, client.LawSource{File: s.lawFile, Text: text})
	if err != nil {
		c.stop()
		return nil, err
	}
	c.law = version.Name
	return c, nil
}

func (c *comity) play(ctx context.Context, pairs int, duration time.Duration) (load.Result, error) {
	return load.PingPong(ctx, c.client, c.law, pairs, duration)
}

func (c *comity) stop() time.Duration {
	_ = c.client.Close()
	return c.server.stop()
}
