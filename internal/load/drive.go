// Package load plays ping-pong as fast as it can, and measures it. The driver is
// the same for Comity and for its peers. It may import pkg/client and pkg/term.
package load

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Exchange sends a pair's nth message, and returns once the other agent has it.
// The even ones are pings, and the odd ones are the pongs that answer them.
type Exchange func(ctx context.Context, n int64) error

// Result is what a run measured.
type Result struct {
	Pairs    int     `json:"pairs"`
	Messages int64   `json:"messages"`
	Seconds  float64 `json:"seconds"`
	// PerSecond counts delivered messages.
	PerSecond float64 `json:"per_second"`
	// P50 and P99 are from a send to its delivery, in microseconds, to within 1%.
	P50 float64 `json:"p50_us"`
	P99 float64 `json:"p99_us"`
}

// Drive runs every pair at once for a time, and stops each after a pong.
func Drive(ctx context.Context, pairs []Exchange, duration time.Duration) (Result, error) {
	if len(pairs) == 0 || duration <= 0 {
		return Result{}, errors.New("a run needs at least one pair, and a duration above zero")
	}
	var latencies histogram
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, exchange := range pairs {
		group.Go(func() error {
			// Its own context, so that the pairs do not contend for one channel.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for n, sent := int64(0), time.Since(start); n < 2 || n%2 == 1 || sent < duration; n++ {
				if err := exchange(ctx, n); err != nil {
					return err
				}
				delivered := time.Since(start)
				latencies.add(delivered - sent)
				sent = delivered
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	seconds, messages := time.Since(start).Seconds(), latencies.count()
	return Result{
		Pairs: len(pairs), Messages: messages, Seconds: seconds, PerSecond: math.Round(float64(messages) / seconds),
		P50: latencies.microseconds(0.50), P99: latencies.microseconds(0.99),
	}, nil
}

// bucketsPerE gives buckets that are 1% wide.
const bucketsPerE = 100

// histogram counts durations by the logarithm of their nanoseconds.
type histogram [44 * bucketsPerE]atomic.Int64

func (h *histogram) add(d time.Duration) {
	h[int(math.Log(float64(max(d, 1)))*bucketsPerE)].Add(1)
}

func (h *histogram) count() (total int64) {
	for i := range h {
		total += h[i].Load()
	}
	return total
}

func (h *histogram) microseconds(quantile float64) float64 {
	left := int64(math.Ceil(quantile * float64(h.count())))
	for i := range h {
		if left -= h[i].Load(); left <= 0 {
			return math.Round(math.Exp((float64(i)+0.5)/bucketsPerE) / 1000)
		}
	}
	return 0
}
