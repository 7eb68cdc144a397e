package kqml

import (
	"cmp"
	"context"
	"time"

	"github.com/comity/comity/pkg/term"
)

// Limits bound what each sender can make an agent hold. A message past one is
// declined whole. A field that is zero takes its default.
type Limits struct {
	// Terms is the number of beliefs and plans, and the most that one message
	// may change. The default is 1,000.
	Terms int
	// Bytes is the size of those as written. It also bounds, separately, the
	// messages whose plans are running. The default is 2 MiB.
	Bytes int
	// Running is the number of running plans at which a sender can start no
	// more. All senders together have six times as many, which by default leaves
	// room in an attachment's window. The default is 128.
	Running int
	// Patience is how long a message waits for a running plan to make room. The
	// default is a second.
	Patience time.Duration
}

const sendersAtFullRate = 6

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(l.Terms, 1000), cmp.Or(l.Bytes, 2<<20), cmp.Or(l.Running, 128), cmp.Or(l.Patience, time.Second)}
}

func overLimit(what string, limit int) error {
	return decline("limit", term.Text(what), term.Int(limit))
}

// usage is what one sender holds.
type usage struct {
	terms, bytes  int
	running, held int
	// stalled says that a message has waited in vain, and the next need not.
	stalled bool
}

// charge adds to a sender's usage. The agent is locked.
func (a *Agent) charge(source string, more usage) {
	if source == Self {
		return
	}
	u := a.usage[source]
	u.terms, u.bytes, u.running, u.held = u.terms+more.terms, u.bytes+more.bytes, u.running+more.running, u.held+more.held
	if a.running += more.running; more.running < 0 {
		u.stalled = u.stalled && u.running > a.config.Limits.Running/2
		a.stalled = a.stalled && a.running > a.config.Limits.Running*sendersAtFullRate/2
		if a.freed != nil {
			close(a.freed)
			a.freed = nil
		}
	}
	if a.usage[source] = u; u == (usage{}) {
		delete(a.usage, source)
	}
}

// checkRoom reports whether a sender may store what a change adds. The agent is locked.
func (a *Agent) checkRoom(source string, c *change) error {
	if source == Self {
		return nil
	}
	u, limits := a.usage[source], a.config.Limits
	for _, t := range c.believe {
		if !a.beliefs.has(t, source) {
			u.terms, u.bytes = u.terms+1, u.bytes+len(t.String())
		}
	}
	for _, p := range c.learn {
		u.terms, u.bytes = u.terms+1, u.bytes+p.size
	}
	switch {
	case u.terms > limits.Terms:
		return overLimit("terms", limits.Terms)
	case u.bytes > limits.Bytes:
		return overLimit("bytes", limits.Bytes)
	}
	return nil
}

// awaitTurn waits until a sender may start more plans. A burst of quick plans is
// slowed down, but a sender whose plans do not end cannot hold up the others.
func (a *Agent) awaitTurn(ctx context.Context, source string, c *change) error {
	freed, over := a.crowded(source, c, false)
	if freed == nil {
		return over
	}
	patience := time.NewTimer(a.config.Limits.Patience)
	defer patience.Stop()
	for freed != nil {
		select {
		case <-freed:
			freed, over = a.crowded(source, c, false)
		case <-patience.C:
			freed, over = a.crowded(source, c, true)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return over
}

// crowded returns the limit that bars a change, if one does, and a channel to
// wait on if that is worth while.
func (a *Agent) crowded(source string, c *change, giveUp bool) (freed <-chan struct{}, over error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	u, limits := a.usage[source], a.config.Limits
	stalled := &u.stalled
	switch {
	case u.running >= limits.Running:
		over = overLimit("running", limits.Running)
	case u.held >= limits.Bytes:
		over = overLimit("bytes", limits.Bytes)
	case a.running >= limits.Running*sendersAtFullRate:
		over, stalled = decline("busy"), &a.stalled
	}
	if over == nil || !a.mayStartPlans(c) {
		return nil, nil
	}
	if *stalled = *stalled || giveUp; u.stalled {
		a.usage[source] = u
	}
	if *stalled {
		return nil, over
	}
	if a.freed == nil {
		a.freed = make(chan struct{})
	}
	return a.freed, over
}

// mayStartPlans is false of dropping a goal, which is how a sender makes room.
func (a *Agent) mayStartPlans(c *change) bool {
	for _, p := range a.plans {
		for _, added := range [][]term.Term{c.believe, c.signal} {
			for _, t := range added {
				if p.trigger.kind == beliefAdded && alike(p.trigger.pattern, t) {
					return true
				}
			}
		}
		for _, q := range c.forget {
			if p.trigger.kind == beliefRemoved && alike(p.trigger.pattern, q.pattern) {
				return true
			}
		}
	}
	return len(c.achieve) > 0 || c.work != nil
}
