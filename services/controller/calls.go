package controller

import (
	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/internal/query"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// Calls to services, and their answers. A service keeps what a call waits for or
// has reserved; the controller only passes on who has accepted, cancelled or gone.

// prepareCall adds to a client's call to a space what the space needs to know.
// A call that also writes a tuple has that write ruled on first. It reports
// whether the call is to go on.
func (s *seat) prepareCall(m *agent.Message) bool {
	c := s.controller
	if link := c.tx.Link(m.Origin.Caller.Link); link != nil {
		m.Origin.Operator = link.TokenID() == wire.OperatorID
		if session := c.session(link.ID()); !session.usesSpaces {
			session.usesSpaces = true
			c.tx.PutBytes(c.spaceUserKey(link.ID()), nil)
		}
	}
	written := query.WrittenBy(m.Term)
	if written == nil {
		return true
	}
	write := *m
	write.Term = term.New("write", written, term.List{})
	write.Text = write.Term.String()
	var ruled term.Term
	c.heldWrite = &ruled
	fate := c.ruler.Send(s, &write)
	c.heldWrite = nil
	args := query.Arguments(ruled, "write", 2)
	if fate.Receipt.Status == 0 && (fate.Quit || args == nil) {
		fate.Receipt.Status, fate.Receipt.Side = wire.Handled, wire.SenderSide
	}
	if fate.Receipt.Status != 0 {
		c.conclude(&m.Origin, &fate.Receipt, false)
		return false
	}
	// The call goes on with what the law made of the write, which it may change again.
	m.Term, m.Origin.WriteOptions = query.WithWritten(m.Term, args[0]), args[1].String()
	m.Text = m.Term.String()
	return true
}

// givesTuple reports whether a take's answer, as a law delivered it, still hands a tuple over.
func givesTuple(answer string) bool {
	parsed, _ := term.ParseBuilt(answer)
	args := query.Arguments(parsed, "ok", 2)
	if args == nil {
		return false
	}
	entry, _ := args[1].(term.Map)
	_, given := entry.Get("tuple")
	return given
}

func (c *Controller) spaceUserKey(link uint64) []byte {
	return partition.AppendNumber(c.namedKey(spaceUserRecords, ""), link)
}

// callSpace forwards a call to a space.
func (c *Controller) callSpace(from *seat, place wire.Place, m *agent.Message) {
	if c.heldWrite != nil && m.Awaited() {
		*c.heldWrite = m.Term
		return
	}
	if !from.usesSpaces {
		from.usesSpaces = true
		from.store()
	}
	m.From, m.LawHash, m.Attrs = "", "", "" // a space goes by the origin alone
	c.tx.Post(place, wire.KindEnvelope, &m.Envelope)
}

func (c *Controller) tellSpaces(word *wire.Settlement) {
	for index := range c.config.Partitions {
		c.tx.Post(wire.Place{Service: wire.TupleSpace, Index: uint16(index)}, wire.KindSettlement, word)
	}
}

// settleCall passes on a client's acceptance or cancel.
func (c *Controller) settleCall(r request) error {
	var settle wire.Settle
	if err := r.Decode(&settle); err != nil {
		return err
	}
	place := c.placeOf(settle.To)
	if place.Service != wire.TupleSpace || settle.Accept.IsZero() && settle.Cancel == 0 {
		return wire.ErrBadRequest.Withf("only a call to a space can be accepted or cancelled")
	}
	word := wire.Settlement{Abandon: wire.Caller{Link: r.link.ID(), Number: settle.Cancel}}
	if !settle.Accept.IsZero() {
		s, err := c.find(r, settle.Agent)
		if err != nil {
			return err
		}
		word = wire.Settlement{Confirm: settle.Accept, Incarnation: s.agent.Incarnation, Answer: r.caller()}
	}
	c.tx.Post(place, wire.KindSettlement, &word)
	return nil
}

// receiveReply has the caller's law rule on a service's answer, or on what it
// has observed.
func (c *Controller) receiveReply(from wire.Place, reply *wire.Reply) error {
	answer, caller := reply.Call, reply.Call.Origin.Caller
	if reply.Ended {
		c.answer(caller, wire.KindDetached, &wire.Detached{Cause: *wire.ErrLapsed.Withf("the watch has ended: its agent left, or its client was silent")})
		return nil
	}
	answer.From, answer.To, answer.Cause, answer.Attrs, answer.Hops = answer.To, answer.Origin.Address, answer.ID, "", 0
	if reply.Observed {
		answer.ID = c.tx.NewID()
		answer.Chain.Root = answer.ID
	}
	m, err := agent.Open(&answer)
	if err != nil {
		return err
	}
	var fate agent.Fate
	if s := c.seatOf(&m.Origin); s != nil {
		m.LawHash = s.community.judge.Law().Hash
		fate = c.ruler.Answer(s, &m)
	} else {
		fate = c.missAgent(&m)
	}
	delivered := fate.Receipt.Status == wire.Delivered
	if delivered {
		fate.Receipt.Next, fate.Receipt.Namesakes = reply.Next, reply.Namesakes
		fate.Receipt.Reserved = reply.Reserved && (fate.Receipt.Answer == m.Text || givesTuple(fate.Receipt.Answer))
	}
	switch {
	case !reply.Reserved:
	case !m.Awaited() && (delivered || fate.Receipt.Status == wire.Handled):
		c.tx.Post(from, wire.KindSettlement, &wire.Settlement{Confirm: m.ID, Incarnation: m.Origin.Incarnation})
	case !fate.Receipt.Reserved || c.tx.Link(caller.Link) == nil:
		c.tx.Post(from, wire.KindSettlement, &wire.Settlement{Release: m.ID})
	}
	if !reply.Observed {
		c.conclude(&m.Origin, &fate.Receipt, false)
	} else if delivered && m.Awaited() {
		c.answer(caller, wire.KindObserved, &fate.Receipt)
	}
	return nil
}
