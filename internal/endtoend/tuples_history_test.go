package endtoend

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/comity/comity/pkg/client"
)

const (
	historyCallers = 8
	historyKills   = 4
	// callsPerLife is how many calls begin between one kill and the next.
	callsPerLife = 400
	// Callers move on to a new key after callsPerKey, which keeps each check small.
	callsPerKey = 100
)

func TestTupleHistoriesAreLinearizableAcrossKills(t *testing.T) {
	withPartitions(t, func(t *testing.T, s *tupleSite) {
		random, h := seeded(t), &tupleHistory{start: time.Now()}
		ctx, cancel := context.WithCancel(s.context())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer cancel()
		var stop atomic.Bool
		for i := range historyCallers {
			space, random := s.space(s.operator(), i), rand.New(rand.NewPCG(random.Uint64(), 0))
			callers.Go(func() {
				for !stop.Load() && ctx.Err() == nil {
					if err := h.callAtRandom(ctx, space, random); err != nil {
						t.Errorf("caller %d: %v", i, err)
						return
					}
				}
			})
		}
		for life := range historyKills + 1 {
			if life > 0 {
				s.crash()
			}
			target := h.begun.Load() + callsPerLife
			waitFor(t, "calls to be made", func() bool { return h.begun.Load() >= target || t.Failed() })
		}
		stop.Store(true)
		callers.Wait()

		// Only a last look shows the loss of a tuple that nobody asked for again.
		auditor := s.space(s.operator(), historyCallers)
		for key := range int(h.begun.Load())/callsPerKey + 1 {
			check(t, h.call(ctx, auditor, tupleCall{name: "readAll", key: key}, 0))
		}
		h.verify(t)
	})
}

// tupleHistory records concurrent calls.
type tupleHistory struct {
	start time.Time
	begun atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

func (h *tupleHistory) callAtRandom(ctx context.Context, space *client.TupleSpace, random *rand.Rand) error {
	serial := int(h.begun.Add(1))
	names := []string{"write", "write", "write", "take", "take", "take", "swap", "read", "readAll"}
	call := tupleCall{name: names[random.IntN(len(names))], key: serial / callsPerKey, wrote: serial}
	wait := time.Duration(random.IntN(2)) * upTo(random, 10*time.Millisecond)
	if (call.name != "take" && call.name != "swap") || random.IntN(3) > 0 {
		return h.call(ctx, space, call, wait)
	}
	// A cancelled take goes unrecorded, so any effect that it has breaks the history.
	brief, cancel := context.WithTimeout(ctx, upTo(random, 10*time.Millisecond))
	defer cancel()
	if err := h.call(brief, space, call, client.Forever); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (h *tupleHistory) call(ctx context.Context, space *client.TupleSpace, call tupleCall, wait time.Duration) (err error) {
	template, tuple, entries := keyTemplate(call.key), keyTuple(call.key, call.wrote), make([]client.Entry, 1)
	began := time.Since(h.start)
	switch call.name {
	case "write":
		entries = nil
		_, err = space.Write(ctx, tuple)
	case "read":
		entries[0], err = space.Read(ctx, template, wait)
	case "take":
		entries[0], err = space.Take(ctx, template, wait)
	case "swap":
		entries[0], err = space.Swap(ctx, template, tuple, wait)
	case "readAll":
		entries, err = space.ReadAll(ctx, template)
	}
	ended := time.Since(h.start)
	if errors.Is(err, client.ErrNoMatch) {
		entries = nil
	} else if err != nil {
		return fmt.Errorf("%s %s: %w", call.name, template, err)
	}
	for _, entry := range entries {
		call.got = append(call.got, serialOf(entry))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Input: call, Call: int64(began), Return: int64(ended)})
	return nil
}

func (h *tupleHistory) verify(t *testing.T) {
	t.Helper()
	for _, part := range tupleModel.Partition(h.operations) {
		result := porcupine.CheckOperationsTimeout(tupleModel, part, patience)
		if result == porcupine.Ok {
			continue
		}
		for _, operation := range part {
			t.Logf("%v to %v: %+v", time.Duration(operation.Call), time.Duration(operation.Return), operation.Input)
		}
		t.Fatalf("the check of this history gave %s", result)
	}
	for _, name := range []string{"read", "take", "swap", "readAll"} {
		if !slices.ContainsFunc(h.operations, func(operation porcupine.Operation) bool {
			call := operation.Input.(tupleCall)
			return call.name == name && len(call.got) > 0
		}) {
			t.Errorf("no %s found a tuple, so the history shows too little", name)
		}
	}
}
