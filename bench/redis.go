package main

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"time"

	"github.com/redis/rueidis"

	"github.com/comity/comity/internal/load"
)

//go:embed pingpong.lua
var pingPongScript string

const mailStream = "mail"

// redis is the yardstick: the rules as one Lua script, every write synced, a
// pipelining client and one batch reader. It is spared authentication,
// acknowledgements, snapshots and trimming.
type redis struct {
	server *server
	client rueidis.Client
}

func startRedis(ctx context.Context) (*redis, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	r := &redis{}
	r.server, err = startServer(ctx, func(folder string) *exec.Cmd {
		return exec.CommandContext(ctx, "redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder,
			"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0")
	}, func(string) (err error) {
		r.client, err = rueidis.NewClient(rueidis.ClientOption{
			InitAddress: []string{"127.0.0.1:" + port}, DisableCache: true, ForceSingleClient: true, PipelineMultiplex: -1,
		})
		return err
	})
	return r, err
}

func (r *redis) stop() time.Duration {
	r.client.Close()
	return r.server.stop()
}

func (r *redis) play(ctx context.Context, pairs int, duration time.Duration) (load.Result, error) {
	script, err := r.client.Do(ctx, r.client.B().ScriptLoad().Script(pingPongScript).Build()).ToString()
	if err != nil {
		return load.Result{}, err
	}
	inboxes := map[string]chan string{}
	exchanges := make([]load.Exchange, pairs)
	for i := range exchanges {
		names := [2]string{fmt.Sprintf("a%d@bench", i), fmt.Sprintf("b%d@bench", i)}
		inbox := [2]chan string{make(chan string, 1), make(chan string, 1)}
		inboxes[names[0]], inboxes[names[1]] = inbox[0], inbox[1]
		exchanges[i] = func(ctx context.Context, n int64) error {
			message := load.Message(n).String()
			send := r.client.B().Evalsha().Sha1(script).Numkeys(1).Key(mailStream).Arg(names[n%2], names[1-n%2], message).Build()
			if err := r.client.Do(ctx, send).Error(); err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case got := <-inbox[1-n%2]:
				if got != message {
					return fmt.Errorf("received %s in place of %s", got, message)
				}
				return nil
			}
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(r.read(ctx, inboxes)) }()
	return load.Drive(ctx, exchanges, duration)
}

// read passes each delivery in the stream to its agent.
func (r *redis) read(ctx context.Context, inboxes map[string]chan string) error {
	for last := "0"; ; {
		command := r.client.B().Xread().Count(4096).Block(0).Streams().Key(mailStream).Id(last).Build()
		streams, err := r.client.Do(ctx, command).AsXReadSlices()
		if err != nil {
			return err
		}
		for _, entry := range streams[mailStream] {
			to, text := entry.FieldValues[1].Value, entry.FieldValues[2].Value
			inboxes[to] <- text
			last = entry.ID
		}
	}
}
