package controller

import "github.com/comity/comity/pkg/wire"

// pageSize is the size at which an answer, or a part of one, takes no more.
const pageSize = 512 << 10

func (c *Controller) describe(r request) error {
	s, err := c.named(r)
	if err == nil {
		c.tx.Send(r.link, wire.KindAnswer, r.Number, s.info())
	}
	return err
}

func (s *seat) info() *wire.AgentInfo {
	bags := &s.agent.Bags
	return &wire.AgentInfo{
		Address: s.agent.Address(), Incarnation: s.agent.Incarnation, Presence: s.presence,
		Law: s.community.name, LawHash: s.community.judge.Law().Hash, Mail: s.mailbox.count,
		Terms: bags[wire.ControlState].Len(), Obligations: bags[wire.Obligations].Len(), Parked: bags[wire.ParkedObligations].Len(),
	}
}

// inspect answers in parts, all from the same moment.
func (c *Controller) inspect(r request) error {
	var inspection wire.Inspect
	if err := r.Decode(&inspection); err != nil {
		return err
	}
	s, err := c.find(r, inspection.Agent)
	if err != nil {
		return err
	}
	var part wire.Terms
	size := 0
	add := func(text string) {
		if len(part.Texts) == wire.MaxListed || size >= pageSize {
			c.tx.Send(r.link, wire.KindPart, r.Number, &part)
			part.Texts, size = part.Texts[:0], 0
		}
		part.Texts = append(part.Texts, text)
		size += len(text)
	}
	switch inspection.Aspect {
	case wire.ControlState, wire.Obligations, wire.ParkedObligations:
		for _, entry := range s.agent.Bags[inspection.Aspect].Entries() {
			add(entry.Term.String())
		}
	case wire.Repertoire:
		for _, entry := range c.ruler.Repertoire(s) {
			add(entry.String())
		}
	default:
		return wire.ErrBadRequest.Withf("an agent has no aspect %d", inspection.Aspect)
	}
	c.tx.Send(r.link, wire.KindAnswer, r.Number, &part)
	return nil
}
