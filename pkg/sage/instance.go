package sage

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// Instance is one run of a behaviour in one agent, from its set-up to its
// tear-down. Through it the hooks act as the agent.
type Instance struct {
	agent    *agent
	slot     *slot
	options  term.Map
	schedule Schedule
	log      *slog.Logger
	ctx      context.Context
	cancel   context.CancelCauseFunc

	baton    chan struct{} // holds a value while a hook has the turn
	ready    chan struct{} // closed once setUpErr is set
	setUpErr error
	ended    chan struct{}
	ordering atomic.Int32 // how many hooks wait for an order

	// The agent's lock guards these.
	queue   []*letter
	arrived chan struct{}
	isSetUp bool
}

func newInstance(a *agent, s *slot, schedule Schedule) *Instance {
	in := &Instance{
		agent: a, slot: s, options: s.options, schedule: schedule, log: a.log.With("behavior", s.name),
		baton: make(chan struct{}, 1), ready: make(chan struct{}), ended: make(chan struct{}), arrived: make(chan struct{}, 1),
	}
	in.ctx, in.cancel = context.WithCancelCause(a.life)
	return in
}

// Agent returns the agent, for whatever the client can do, such as a broadcast.
// Wrap a call that waits for another agent's answer in [Instance.Await].
func (in *Instance) Agent() *client.Agent { return in.agent.actor.Agent }

// Address returns the agent's address.
func (in *Instance) Address() string { return in.agent.actor.Address() }

// Node returns the name of the agent's node.
func (in *Instance) Node() string {
	_, node, _ := strings.Cut(in.Address(), "@")
	return node
}

// Name returns the behaviour's name.
func (in *Instance) Name() string { return in.slot.name }

// Space returns the agent's state space.
func (in *Instance) Space() *Space { return in.agent.space }

// Options returns what the behaviour was added with. [client.Decode] reads it into a struct.
func (in *Instance) Options() term.Map { return in.options }

// Log returns the node's log, labelled with the agent and the behaviour.
func (in *Instance) Log() *slog.Logger { return in.log }

// SetResult stores up to 4 KiB of text, which getStatus shows until the
// behaviour is started anew.
func (in *Instance) SetResult(result string) error {
	if len(result) > wire.MaxReportedText {
		return fmt.Errorf("a result is limited to %d bytes, and this one has %d", wire.MaxReportedText, len(result))
	}
	in.agent.mu.Lock()
	in.slot.result = clipped(result)
	in.agent.mu.Unlock()
	return in.agent.report(in.agent.life)
}

// Send sends as the agent. It waits for the laws, and never for the receiver's actor.
func (in *Instance) Send(ctx context.Context, to string, message term.Term, opts ...client.SendOption) (client.Receipt, error) {
	return in.Agent().Send(ctx, to, message, opts...)
}

// Ask sends as the agent and waits for the reply, for 30 seconds if ctx has no
// deadline. The instance's other hooks run meanwhile: see [Instance.Await].
func (in *Instance) Ask(ctx context.Context, to string, question term.Term, opts ...client.SendOption) (reply client.Message, err error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	err = in.Await(ctx, func() (err error) {
		reply, err = in.Agent().Ask(ctx, to, question, opts...)
		return err
	})
	return reply, err
}

// Registry returns the queries and orders that the agent can send, under its law.
func (in *Instance) Registry() Registry { return Registry{Querier: hookQuerier{in}} }
