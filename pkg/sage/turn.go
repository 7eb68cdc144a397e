package sage

import (
	"context"
	"sync"
)

// turn is one hook's right to run. It travels in the hook's context.
type turn struct {
	instance *Instance

	mu         sync.Mutex
	held, over bool
}

type turnKey struct{}

// inTurn waits for the instance's turn, and starts a hook in it. It reports
// false if the run is cancelled first.
func (in *Instance) inTurn(running *sync.WaitGroup, hook func(context.Context)) bool {
	select {
	case in.baton <- struct{}{}:
	case <-in.ctx.Done():
		return false
	}
	t := &turn{instance: in, held: true}
	if in.ctx.Err() != nil {
		t.yield(true)
		return false
	}
	running.Go(func() {
		defer t.yield(true)
		hook(context.WithValue(in.ctx, turnKey{}, t))
	})
	return true
}

func (t *turn) yield(forGood bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held {
		<-t.instance.baton
	}
	t.held, t.over = false, t.over || forGood
}

func (t *turn) regain() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.held && !t.over {
		t.instance.baton <- struct{}{}
		t.held = true
	}
}

// Await runs wait, and lets the instance's other hooks run meanwhile, so wait
// must not touch what they share. Asks and orders wait in this way, which is why
// two agents can ask each other at the same moment.
//
// ctx must come from the hook that calls, and the call from the hook's own
// goroutine. In a set-up or a tear-down no other hook runs.
func (in *Instance) Await(ctx context.Context, wait func() error) error {
	if t, ok := ctx.Value(turnKey{}).(*turn); ok {
		t.yield(false)
		defer t.regain()
	}
	return wait()
}
