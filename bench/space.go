package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

const (
	benchSpace = "bench"
	fillBatch  = 1000
	// waitersPerAgent is well under the calls that one agent may have unanswered.
	waitersPerAgent = 100
	positionCount   = 3
)

// layout says where a tuple has its key. rinda.rb builds the same tuples.
type layout string

const (
	keyFirst  layout = "first"
	keySecond layout = "second"
)

func (l layout) tuple(key int, value term.Term) term.Term {
	if l == keyFirst {
		return term.List{term.Text("k" + strconv.Itoa(key)), term.Text("item"), value}
	}
	return term.List{term.Text("item"), term.Int(key), value}
}

// spreadTuple is the nth of some tuples that any one position tells apart.
func spreadTuple(n int) term.Term {
	return term.List{term.Int(n), term.Int(n + 1), term.Int(n + 2)}
}

// sharedSpace is one space on a new `comity up`, with an agent under the open
// law for each caller.
type sharedSpace struct {
	comity  *comity
	callers []*client.TupleSpace
}

func (s *settings) withSpace(ctx context.Context, callers int, use func(*sharedSpace) error) error {
	c, err := s.startComity(ctx, s.partitions[0])
	if err != nil {
		return err
	}
	defer c.stop()
	space := &sharedSpace{comity: c}
	if space.callers, err = space.join(ctx, "caller", callers); err != nil {
		return err
	}
	return use(space)
}

func (s *sharedSpace) join(ctx context.Context, prefix string, count int) ([]*client.TupleSpace, error) {
	handles := make([]*client.TupleSpace, count)
	var group errgroup.Group
	for i := range handles {
		group.Go(func() error {
			agent, err := s.comity.client.Adopt(ctx, fmt.Sprintf("%s%d@bench", prefix, i), "open")
			if err == nil {
				handles[i] = agent.Tuples(benchSpace)
			}
			return err
		})
	}
	return handles, group.Wait()
}

func (s *sharedSpace) fill(ctx context.Context, count int, nth func(int) term.Term) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for start := 0; start < count && ctx.Err() == nil; start += fillBatch {
		group.Go(func() error {
			batch := make([]term.Term, min(fillBatch, count-start))
			for i := range batch {
				batch[i] = nth(start + i)
			}
			_, err := s.callers[start/fillBatch%len(s.callers)].WriteAll(ctx, batch)
			return err
		})
	}
	return group.Wait()
}

func (s *settings) drive(ctx context.Context, callers []load.Exchange) (rates, error) {
	return s.repeat(func() (float64, error) {
		result, err := load.Drive(ctx, callers, s.tuple.sample)
		return result.PerSecond, err
	})
}

// comityByKey has each caller take a random one of its share of the keys, and write it back.
func (s *settings) comityByKey(ctx context.Context, keyAt layout, tuples, callers int) (measured rates, err error) {
	err = s.withSpace(ctx, callers, func(space *sharedSpace) error {
		err := space.fill(ctx, tuples, func(key int) term.Term { return keyAt.tuple(key, term.Int(0)) })
		if err != nil {
			return err
		}
		exchanges := make([]load.Exchange, callers)
		for i, caller := range space.callers {
			var held client.Entry
			exchanges[i] = func(ctx context.Context, n int64) (err error) {
				if n%2 == 0 {
					held, err = caller.Take(ctx, keyAt.tuple(i+callers*rand.IntN(tuples/callers), term.Null{}), 0)
				} else {
					_, err = caller.Write(ctx, held.Tuple)
				}
				return err
			}
		}
		measured, err = s.drive(ctx, exchanges)
		return err
	})
	return measured, err
}

// readAt reads a random one of the spread tuples by one position.
func readAt(ctx context.Context, caller *client.TupleSpace, position, tuples int) error {
	template := term.List{term.Null{}, term.Null{}, term.Null{}}
	template[position] = term.Int(rand.IntN(tuples) + position)
	_, err := caller.Read(ctx, template, 0)
	return err
}

func (s *sharedSpace) readers(position, tuples int) (exchanges []load.Exchange) {
	for _, caller := range s.callers {
		exchanges = append(exchanges, func(ctx context.Context, _ int64) error { return readAt(ctx, caller, position, tuples) })
	}
	return exchanges
}

// writeBesideWaiters returns the rate of writes. The waiters' templates differ
// from the tuples only in the key, which is the hardest case to tell apart.
func (s *sharedSpace) writeBesideWaiters(ctx context.Context, waiters int, duration time.Duration) (float64, error) {
	agents, err := s.join(ctx, "waiter", waiters/waitersPerAgent+1)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for i := range waiters {
		go func() {
			_, err := agents[i/waitersPerAgent].Take(ctx, keySecond.tuple(-1-i, term.Null{}), client.Forever)
			cancel(fmt.Errorf("a waiter stopped waiting: %w", err))
		}()
	}
	var exchanges []load.Exchange
	for i, caller := range s.callers {
		exchanges = append(exchanges, func(ctx context.Context, n int64) error {
			_, err := caller.Write(ctx, keySecond.tuple(i, term.Int(n)))
			return err
		})
	}
	var result load.Result
	if err = s.awaitWaiters(ctx, waiters); err == nil {
		result, err = load.Drive(ctx, exchanges, duration)
	}
	return result.PerSecond, cmp.Or(context.Cause(ctx), err)
}

func (s *sharedSpace) awaitWaiters(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		page, err := s.comity.get(ctx, "/metrics")
		if err != nil {
			return fmt.Errorf("wait for %d waiters: %w", count, err)
		}
		waiting := 0.0
		for line := range strings.Lines(string(page)) {
			if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, "comity_space_holds{") && strings.Contains(series, `"waiters"`) {
				number, _ := strconv.ParseFloat(value, 64)
				waiting += number
			}
		}
		if int(waiting) >= count {
			return nil
		}
	}
}
