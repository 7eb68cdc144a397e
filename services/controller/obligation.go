package controller

import (
	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// obligation is the deadline of a pending obligation.
type obligation struct {
	partition.Timer
	seat  *seat
	entry *term.Entry
}

// Owner returns the agent whose turn the obligation uses.
func (o *obligation) Owner() uint64 { return o.seat.agent.Incarnation }

// keepEntry accounts for a new entry of a bag, and schedules an obligation.
func (s *seat) keepEntry(aspect wire.Aspect, entry *term.Entry) {
	s.countEntry(aspect, entry, 1)
	if c := s.controller; aspect == wire.Obligations {
		o := &obligation{seat: s, entry: entry}
		c.deadlines[entry] = o
		c.tx.Schedule(o, agent.DueAt(entry))
	}
}

// dropEntry undoes keepEntry.
func (s *seat) dropEntry(aspect wire.Aspect, entry *term.Entry) {
	s.countEntry(aspect, entry, -1)
	if c := s.controller; aspect == wire.Obligations {
		c.tx.Cancel(c.deadlines[entry])
		delete(c.deadlines, entry)
	}
}

func (s *seat) countEntry(aspect wire.Aspect, entry *term.Entry, sign int) {
	s.grow(agent.Footprint(sign, sign*entry.Size))
	if aspect != wire.ControlState {
		s.grant.used.Obligations += sign
	}
	if aspect == wire.ParkedObligations {
		s.controller.usage.parked += sign
	}
}

// Due raises obligationDue. After an outage of ours, an actor that is away gets
// time to return first.
func (o *obligation) Due() {
	s, c := o.seat, o.seat.controller
	now, resumed := c.tx.Now(), c.tx.Resumed()
	if graceEnd := resumed + c.config.Grace.Milliseconds(); now < graceEnd &&
		s.presence == wire.Disconnected && s.attachedAt < resumed {
		c.tx.Schedule(o, graceEnd)
		return
	}
	c.config.Metrics.lateness.Observe(float64(now-agent.DueAt(o.entry)) / 1000)
	c.ruler.Due(s, o.entry)
	c.finishInput()
}

// releaseObligations ends the wait for an actor that has returned.
func (s *seat) releaseObligations() {
	c := s.controller
	if c.tx.Now() >= c.tx.Resumed()+c.config.Grace.Milliseconds() {
		return
	}
	for _, entry := range s.agent.Bags[wire.Obligations].Entries() {
		c.tx.Schedule(c.deadlines[entry], agent.DueAt(entry))
	}
}

func (c *Controller) retry(r request) error {
	s, err := c.operatorsAgent(r, "retry parked obligations")
	if err == nil {
		c.ruler.Unpark(s)
		c.tx.Send(r.link, wire.KindAnswer, r.Number, &wire.None{})
	}
	return err
}
