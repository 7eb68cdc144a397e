package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/comity/comity/internal/load"
)

// player is a running server that can play ping-pong.
type player interface {
	play(ctx context.Context, pairs int, duration time.Duration) (load.Result, error)
	stop() (processorTime time.Duration)
}

type contender struct {
	name  string
	start func(context.Context) (player, error)
}

type measurement struct {
	load.Result
	serverTime time.Duration
}

// speed runs the contenders in turn, so that the machine's noise falls on all
// alike, and prints each one's median run.
func (s *settings) speed(ctx context.Context) error {
	contenders := []contender{{"Redis and Lua", func(ctx context.Context) (player, error) { return startRedis(ctx) }}}
	for _, partitions := range s.partitions {
		contenders = append(contenders, contender{
			fmt.Sprintf("Comity, --partitions %d", partitions),
			func(ctx context.Context) (player, error) { return s.startComity(ctx, partitions) },
		})
	}
	fmt.Println("| Pairs | System | Messages/s | Least to most | Over Redis | p50 µs | p99 µs | Server CPU µs/message |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, pairs := range s.pairs {
		runs := make([][]measurement, len(contenders))
		for range s.runs {
			for i, c := range contenders {
				m, err := s.measure(ctx, c, pairs)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				fmt.Fprintf(os.Stderr, "%d pairs, %s: %.0f a second\n", pairs, c.name, m.PerSecond)
				runs[i] = append(runs[i], m)
			}
		}
		for i, c := range contenders {
			slices.SortFunc(runs[i], func(a, b measurement) int { return cmp.Compare(a.PerSecond, b.PerSecond) })
			median := runs[i][s.runs/2]
			fmt.Printf("| %d | %s | %.0f | %.0f to %.0f | %.2f | %.0f | %.0f | %.1f |\n",
				pairs, c.name, median.PerSecond, runs[i][0].PerSecond, runs[i][s.runs-1].PerSecond,
				median.PerSecond/runs[0][s.runs/2].PerSecond, median.P50, median.P99,
				median.serverTime.Seconds()*1e6/float64(median.Messages))
		}
	}
	return nil
}

func (s *settings) measure(ctx context.Context, c contender, pairs int) (measurement, error) {
	running, err := c.start(ctx)
	if err != nil {
		return measurement{}, err
	}
	result, err := running.play(ctx, pairs, s.duration)
	return measurement{result, running.stop()}, err
}
