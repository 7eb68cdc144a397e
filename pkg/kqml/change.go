package kqml

import (
	"slices"

	"github.com/comity/comity/pkg/term"
)

// A change is an [Update] that has been checked and compiled.
type change struct {
	believe, signal, achieve []term.Term
	forget, drop, unlearn    []query
	learn                    []*plan
	work                     body
}

// Apply makes an update of the agent's own, with [Self] as the source, and does
// not wait for the plans that it triggers. Its removals reach what came from any
// source, and its Reply is not used.
func (a *Agent) Apply(u Update) error {
	c, err := a.prepare(Self, u)
	if err != nil {
		return err
	}
	return a.change(Self, &job{source: Self}, c)
}

func (a *Agent) prepare(source string, u Update) (*change, error) {
	added := slices.Concat(u.Believe, u.Signal, u.Achieve)
	if limit := a.config.Limits.Terms; source != Self && len(added)+len(u.Forget)+len(u.Drop)+len(u.Learn)+len(u.Unlearn) > limit {
		return nil, overLimit("terms", limit)
	}
	for _, t := range added {
		if err := checkGround(t); err != nil {
			return nil, err
		}
	}
	c := &change{
		believe: u.Believe, signal: u.Signal, achieve: u.Achieve, work: u.work,
		forget: queries(u.Forget), drop: queries(u.Drop), unlearn: queries(u.Unlearn),
	}
	if len(u.Learn) > 0 && source != Self && (a.config.Trusts == nil || !a.config.Trusts(source)) {
		return nil, decline("untrusted", term.Text("this agent takes no plans from you"))
	}
	for _, written := range u.Learn {
		p, err := a.compileScript(written, source)
		if err != nil {
			return nil, decline("badPlan", term.Text(err.Error()))
		}
		c.learn = append(c.learn, p)
	}
	return c, nil
}

func queries(patterns []term.Term) []query {
	var compiled []query
	for _, pattern := range patterns {
		compiled = append(compiled, queryOf(pattern))
	}
	return compiled
}

// owns reports whether one source may remove what came from another.
func owns(remover, source string) bool { return remover == Self || remover == source }

// change makes a change, and then starts a plan for each of its events.
func (a *Agent) change(source string, j *job, c *change) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return ErrClosed
	}
	if err := a.checkRoom(source, c); err != nil {
		return err
	}
	a.relearn(source, c)
	events := slices.Concat(a.drop(source, j, c.drop), a.revise(source, c))
	for _, t := range c.signal {
		events = append(events, event{beliefAdded, Belief{t, source}})
	}
	for _, t := range c.achieve {
		events = append(events, event{goalAdded, Belief{t, source}})
	}
	for _, e := range events {
		if i := a.choose(e, j); i != nil {
			a.start(i, e.kind == goalAdded)
		} else if e.kind == goalAdded && j.failure == nil {
			j.failure = decline("noPlan", e.Term)
		}
	}
	if c.work != nil {
		a.start(&Intention{Agent: a, Event: j.message.Term, Source: source, plan: &plan{author: Self, body: c.work}, job: j}, false)
	}
	// A sender hears of a missing plan when its job ends, but a caller has only this.
	if j.message == nil && len(c.achieve) > 0 {
		return j.failure
	}
	return nil
}

func (a *Agent) revise(source string, c *change) (events []event) {
	for _, q := range c.forget {
		for _, held := range slices.Collect(a.beliefs.matching(q.pattern, q.binds)) {
			if owns(source, held.Source) {
				a.beliefs.remove(held)
				a.charge(held.Source, usage{terms: -1, bytes: -held.entry.Size})
				events = append(events, event{beliefRemoved, held.Belief})
			}
		}
	}
	for _, t := range c.believe {
		if entry := a.beliefs.add(t, source); entry != nil {
			a.charge(source, usage{terms: 1, bytes: entry.Size})
			events = append(events, event{beliefAdded, Belief{entry.Term, source}})
		}
	}
	return events
}

func (a *Agent) drop(source string, j *job, patterns []query) (events []event) {
	for _, q := range patterns {
		for _, g := range a.goals {
			if g.droppedBy == nil && owns(source, g.Source) && q.matches(g.Term) {
				g.droppedBy = j
				a.hold(j)
				g.cancel(ErrDropped)
				events = append(events, event{goalDropped, g.Belief})
			}
		}
	}
	return events
}

// relearn keeps the agent's own plans ahead of foreign ones. A plan replaces
// its author's earlier one of the same label.
func (a *Agent) relearn(source string, c *change) {
	unlearn := func(gone func(*plan) bool) {
		a.plans = slices.DeleteFunc(a.plans, func(p *plan) bool {
			if p.written == nil || !gone(p) {
				return false
			}
			a.charge(p.author, usage{terms: -1, bytes: -p.size})
			return true
		})
	}
	for _, q := range c.unlearn {
		unlearn(func(p *plan) bool { return owns(source, p.author) && q.matches(p.label) })
	}
	for _, learnt := range c.learn {
		unlearn(func(p *plan) bool { return p.author == source && term.Equal(p.label, learnt.label) })
		at := slices.IndexFunc(a.plans, func(p *plan) bool { return p.author != Self })
		if at < 0 || source != Self {
			at = len(a.plans)
		}
		a.plans = slices.Insert(a.plans, at, learnt)
		a.charge(source, usage{terms: 1, bytes: learnt.size})
	}
}
