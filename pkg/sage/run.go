package sage

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// panicError is a hook's panic.
type panicError struct{ value string }

func (e panicError) Error() string { return "panic: " + e.value }

func isPanic(err error) bool {
	_, ok := errors.AsType[panicError](err)
	return ok
}

// guard runs the user's code, and turns its panic into an error.
func (in *Instance) guard(code func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{fmt.Sprint(value)}
			in.log.Error("a hook panicked", "value", value, "stack", string(debug.Stack()))
		}
	}()
	return code()
}

// live is the whole of a run. With acted, its single action came before a restart.
func (in *Instance) live(b Behavior, acted bool) {
	defer in.leave()
	var hooks Hooks
	if in.setUpErr = in.setUp(b, &hooks); in.setUpErr != nil {
		in.conclude(in.setUpErr)
		close(in.ready)
		return
	}
	if acted || in.schedule.Mode == OnMessage {
		hooks.Action = nil
	}
	close(in.ready)
	in.agent.makeRoom()
	if hooks.Action == nil && hooks.Message == nil {
		in.conclude(ErrDone)
	}
	in.work(hooks)
	if hooks.TearDown != nil {
		in.tearDown(hooks)
	}
}

func (in *Instance) setUp(b Behavior, hooks *Hooks) error {
	a := in.agent
	if err := in.guard(func() error { *hooks = b.New(); return nil }); err != nil {
		return fmt.Errorf("set-up: %w", err)
	}
	if hooks.Message == nil {
		a.mu.Lock()
		in.slot.listens = false
		a.mu.Unlock()
		a.settle(false, in.dequeue()...)
	}
	// The behaviour is on disk, and can see itself, before it does anything.
	if err := a.report(in.ctx); err != nil {
		return err
	}
	if hooks.SetUp != nil {
		if err := in.guard(func() error { return hooks.SetUp(in.ctx, in) }); err != nil {
			return fmt.Errorf("set-up: %w", err)
		}
	}
	a.mu.Lock()
	in.isSetUp = true
	a.mu.Unlock()
	return nil
}

// work starts the hooks, each in its turn, until the run is cancelled and they have returned.
func (in *Instance) work(hooks Hooks) {
	var running sync.WaitGroup
	defer running.Wait()
	// due is stopped while the action runs, so that it never overlaps itself.
	due := time.NewTimer(in.schedule.Delay)
	defer due.Stop()
	if hooks.Action == nil {
		due.Stop()
	}
	for acting := false; ; acting = false {
		select {
		case <-in.ctx.Done():
			return
		case <-in.arrived:
		case <-due.C:
			acting = true
		}
		// All the mail that waits goes first, or a busy action would let it pile up.
		letters := in.dequeue()
		for i, l := range letters {
			if !in.inTurn(&running, func(ctx context.Context) { in.handle(ctx, hooks, l) }) {
				in.agent.settle(false, letters[i:]...)
				return
			}
		}
		if acting {
			in.inTurn(&running, func(ctx context.Context) { in.act(ctx, hooks, due) })
		}
	}
}

func (in *Instance) act(ctx context.Context, hooks Hooks, due *time.Timer) {
	began := time.Now()
	switch err := in.guard(func() error { return hooks.Action(ctx, in) }); {
	case err != nil:
		in.conclude(fmt.Errorf("action: %w", err))
	case in.schedule.Mode == Periodic:
		due.Reset(in.schedule.Period - time.Since(began))
	case in.schedule.Mode == Continuous:
		due.Reset(0)
	case in.ctx.Err() != nil:
		// Cut short, it runs again if it is resumed.
	case hooks.Message == nil:
		in.conclude(ErrDone)
	default:
		in.change(func(s *slot) {
			if s.status == Running {
				s.status = Listening
			}
		})
	}
}

func (in *Instance) handle(ctx context.Context, hooks Hooks, l *letter) {
	err := in.guard(func() error { return hooks.Message(ctx, in, l.Message) })
	switch {
	case err == nil:
	case errors.Is(err, ErrDone):
		in.conclude(err)
	case !isPanic(err) && in.interrupted():
		in.agent.settle(false, l)
		return
	default:
		err = fmt.Errorf("message %s from %s: %w", l.ID, l.From, err)
		if isPanic(err) {
			in.conclude(err)
		} else {
			in.change(func(s *slot) { s.failure = clipped(err.Error()) })
		}
		in.agent.discard(l.Message, fmt.Errorf("%s: %w", in.slot.name, err))
	}
	in.agent.settle(true, l)
}

func (in *Instance) interrupted() bool { return in.ctx.Err() != nil || in.agent.actor.Err() != nil }

// conclude ends the run because of what a hook returned, and reports that.
func (in *Instance) conclude(err error) {
	done := errors.Is(err, ErrDone)
	if !done && !isPanic(err) && in.interrupted() {
		in.cancel(errShutdown)
		return // the error is only the echo of a stop
	}
	if !done {
		in.log.Error("a behaviour has failed", "error", err)
	}
	in.change(func(s *slot) {
		in.cancel(errStopped)
		if !done && s.status != Failed {
			s.status, s.failure = Failed, clipped(err.Error())
		} else if s.status.active() && !s.relaunch {
			s.status = Finished
		}
	})
}

// change edits the run's slot, and reports it.
func (in *Instance) change(edit func(*slot)) {
	in.agent.mu.Lock()
	edit(in.slot)
	in.agent.mu.Unlock()
	in.agent.publish()
}

func (in *Instance) tearDown(hooks Hooks) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(in.ctx), hookGrace)
	defer cancel()
	err := in.guard(func() error { return hooks.TearDown(ctx, in) })
	if err == nil {
		return
	}
	in.log.Error("a tear-down has failed", "error", err)
	in.change(func(s *slot) {
		if s.status == Failed {
			return // the first failure says more
		}
		s.failure = clipped("tear-down: " + err.Error())
		// One that is still active is being shut down, and must be resumed.
		if !s.status.active() {
			s.status = Failed
		}
	})
}

// leave gives back the mail that the run never began on, and frees its slot.
func (in *Instance) leave() {
	in.cancel(errStopped)
	a, s := in.agent, in.slot
	a.settle(false, in.dequeue()...)
	var err error
	a.mu.Lock()
	if s.run = nil; s.relaunch && s.status.active() && !a.closing {
		err = a.launch(s)
	}
	s.relaunch = false
	a.mu.Unlock()
	close(in.ended)
	if err != nil {
		a.publish()
	}
}

// awaitEnd waits for a cancelled run's hooks, and its tear-down.
func (in *Instance) awaitEnd(ctx context.Context) error {
	select {
	case <-in.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(2 * hookGrace):
		return fmt.Errorf("%s was told to stop, but one of its hooks has not returned", in.slot.name)
	}
}

// enqueue gives the run a letter. The agent's lock is held.
func (in *Instance) enqueue(l *letter) {
	l.pending++
	in.queue = append(in.queue, l)
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (in *Instance) dequeue() (letters []*letter) {
	in.agent.mu.Lock()
	defer in.agent.mu.Unlock()
	letters, in.queue = in.queue, nil
	return letters
}
