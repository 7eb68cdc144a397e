package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/laws"
	"github.com/comity/comity/pkg/client"
)

const (
	// benchLaw is a name of its own, so that a run replaces nobody's law.
	benchLaw      = "comity-bench"
	maxBenchPairs = 100_000
)

type benchResult struct{ load.Result }

func (r benchResult) String() string {
	return fmt.Sprintf("%.0f messages a second, p50 %.0f µs, p99 %.0f µs (pairs: %d; %d messages in %.1f s)",
		r.PerSecond, r.P50, r.P99, r.Pairs, r.Messages, r.Seconds)
}

func newBenchCommand(a *app) *cobra.Command {
	pairs, duration, law := count(1024), 5*time.Second, ""
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure a running system with ping-pong", Args: takes(0, 0),
		Long: `Make pairs of agents, have each play ping-pong as fast as it can, and remove
them. Every message is ruled on at both ends, stored, given its receipt and
acknowledged. It needs the operator's token, and its traffic fills the record.`,
		Example: "  comity bench --pairs 64 --duration 10s --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if duration <= 0 || pairs > maxBenchPairs {
				return usagef("--duration must be above zero, and --pairs at most %d", maxBenchPairs)
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			ctx, cancel := a.bounded(ctx, patience(duration))
			defer cancel()
			return a.withClient(ctx, func(c *client.Client) error { return a.bench(ctx, c, law, int(pairs), duration) })
		},
	}
	cmd.Flags().Var(&pairs, "pairs", "how many pairs play at once")
	cmd.Flags().DurationVar(&duration, "duration", duration, "how long they play")
	cmd.Flags().StringVar(&law, "law", "", "the `NAME` of a ping-pong law that is put already (default: the stock one, put as "+benchLaw+")")
	return cmd
}

func (a *app) bench(ctx context.Context, c *client.Client, law string, pairs int, duration time.Duration) error {
	if law == "" {
		law = benchLaw
		file, text, _ := laws.Stock("pingpong")
		if _, err := c.PutLaw(ctx, client.LawSource{Name: law, File: file, Text: text}); err != nil {
			return err
		}
	}
	result, err := load.PingPong(ctx, c, law, pairs, duration)
	if err != nil {
		return err
	}
	return a.print(benchResult{result})
}
