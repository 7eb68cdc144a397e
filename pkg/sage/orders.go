package sage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// carryOut does what an order says, and returns once introspection shows it.
func (h *host) carryOut(ctx context.Context, order client.Order) error {
	if order.Action == wire.CreateAgent {
		return h.create(ctx, order)
	}
	a := h.hosted(order.Agent)
	switch {
	case a == nil && order.Action == wire.RemoveAgent:
		return nil
	case a == nil:
		return fmt.Errorf("the node is not the actor of %s; the operator's createAgent takes it back", order.Agent)
	}
	switch order.Action {
	case wire.RemoveAgent:
		return a.stopAll(ctx)
	case wire.AddBehavior:
		return a.add(ctx, order.Behavior, order.Options)
	case wire.StartBehavior:
		return a.start(ctx, order.Behavior)
	case wire.StopBehavior:
		return a.stop(ctx, order.Behavior)
	case wire.RemoveBehavior:
		return a.remove(ctx, order.Behavior)
	}
	return fmt.Errorf("this node does not know the order %s", order.Action)
}

func (h *host) create(ctx context.Context, order client.Order) error {
	if _, busy := h.creating.LoadOrStore(order.Agent, true); busy {
		return fmt.Errorf("another order is already creating %s", order.Agent)
	}
	defer h.creating.Delete(order.Agent)
	handle, err := h.client.Adopt(ctx, order.Agent, order.Law)
	if err == nil {
		return h.take(ctx, handle, nil)
	}
	// Only the operator may hand the node an agent that is there already.
	if !errors.Is(err, client.ErrExists) || order.Asker != "" || h.hosted(order.Agent) != nil {
		return err
	}
	handle = h.client.Agent(order.Agent)
	info, err := handle.Info(ctx)
	if err != nil {
		return err
	}
	if order.Law != "" && info.Law != order.Law {
		return fmt.Errorf("there is already an agent %s, under the law %s", order.Agent, info.Law)
	}
	members, err := h.link.Agents(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(members, func(m client.Member) bool { return m.Address == order.Agent }); i >= 0 {
		return h.take(ctx, handle, members[i].Report)
	}
	return h.take(ctx, handle, nil)
}

// plan returns a registered behaviour and its schedule, if it can run here with these options.
func (n *Node) plan(name string, options term.Map) (Behavior, Schedule, error) {
	b, ok := n.behaviors[name]
	if !ok {
		return b, Schedule{}, fmt.Errorf("the node %s has no behaviour %s%s", n.Name, name, spelling.Hint(name, maps.Keys(n.behaviors)))
	}
	if b.Target != Any && b.Target != Runtime() {
		return b, Schedule{}, fmt.Errorf("%s is for %s, and the node %s runs on %s", name, b.Target, n.Name, Runtime())
	}
	schedule, err := b.Schedule.with(options)
	return b, schedule, err
}

// add gives the agent a behaviour, and starts it. Repeated, it changes nothing
// unless the options differ or the behaviour has failed: then it starts anew.
func (a *agent) add(ctx context.Context, name string, options term.Map) error {
	b, _, err := a.host.node.plan(name, options)
	if err != nil {
		return err
	}
	if len(options.String()) > wire.MaxReportedText {
		return fmt.Errorf("a behaviour's options are limited to %d bytes", wire.MaxReportedText)
	}
	a.mu.Lock()
	s := a.slots[name]
	switch {
	case s == nil && len(a.slots) >= wire.MaxBehaviors:
		a.mu.Unlock()
		return fmt.Errorf("an agent is limited to %d behaviours", wire.MaxBehaviors)
	case s == nil:
		s = &slot{name: name, module: b.Module, target: b.Target, status: Stopped}
		a.slots[name] = s
	case s.status != Failed && term.Equal(s.options, options):
		run := s.run
		a.mu.Unlock()
		return a.awaitSetUp(ctx, run, false)
	}
	s.options = options
	s.stop()
	a.mu.Unlock()
	if start, _ := options.Get("start"); start == term.Bool(false) {
		return a.stop(ctx, name)
	}
	return a.start(ctx, name)
}

// start starts a behaviour from its beginning, unless it is active.
func (a *agent) start(ctx context.Context, name string) error {
	for {
		a.mu.Lock()
		s, err := a.slot(name)
		if err != nil {
			a.mu.Unlock()
			return err
		}
		launched := !s.status.active() && s.run == nil
		// An old run whose hook is giving an order may be waiting for this one.
		if !s.status.active() && (launched || s.run.ordering.Load() > 0) {
			s.status, s.result, s.failure = Running, "", ""
			if s.relaunch = !launched; launched {
				err = a.launch(s)
			}
		}
		run, active := s.run, s.status.active()
		a.mu.Unlock()
		switch {
		case err != nil:
			return errors.Join(err, a.report(ctx))
		case active:
			return a.awaitSetUp(ctx, run, launched)
		}
		if err := run.awaitEnd(ctx); err != nil {
			return err
		}
	}
}

// awaitSetUp returns the outcome of a run's set-up, if there is a run, once it is reported.
func (a *agent) awaitSetUp(ctx context.Context, run *Instance, launched bool) error {
	// Unless this order launched the run, it may come from that very set-up.
	if run == nil || !launched && run.ordering.Load() > 0 {
		return a.report(ctx)
	}
	select {
	case <-run.ready:
		return errors.Join(run.setUpErr, a.report(ctx))
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *agent) stop(ctx context.Context, name string) error {
	a.mu.Lock()
	s, err := a.slot(name)
	if err != nil {
		a.mu.Unlock()
		return err
	}
	s.stop()
	run := s.run
	a.mu.Unlock()
	// A hook that is giving an order may be waiting for this one. Its tear-down follows later.
	if run != nil && run.ordering.Load() == 0 {
		err = run.awaitEnd(ctx)
	}
	return errors.Join(err, a.report(ctx))
}

func (a *agent) remove(ctx context.Context, name string) error {
	if err := a.stop(ctx, name); err != nil {
		return err
	}
	a.mu.Lock()
	if s := a.slots[name]; s != nil {
		s.stop() // in case another order has started it meanwhile
		delete(a.slots, name)
	}
	a.mu.Unlock()
	return a.report(ctx)
}

// stopAll lets the tear-downs run while the agent can still send. A hook that
// hangs does not save its agent from removal.
func (a *agent) stopAll(ctx context.Context) error {
	a.mu.Lock()
	for _, s := range a.slots {
		s.stop()
	}
	runs := a.runs()
	a.mu.Unlock()
	for _, run := range runs {
		if run.ordering.Load() == 0 {
			_ = run.awaitEnd(ctx)
		}
	}
	return a.report(ctx)
}
