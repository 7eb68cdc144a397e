package tuplespace

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/comity/comity/internal/query"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// call is a request, with who made it and where.
type call struct {
	*request
	// then is the write that goes with a take or a completion.
	then       *request
	envelope   *wire.Envelope
	controller uint16
	space      *space
}

// party is the call's true origin, whoever a law named as its sender.
func (c *call) party() party {
	origin := &c.envelope.Origin
	return party{Address: origin.Address, Controller: c.controller, Incarnation: origin.Incarnation, Caller: origin.Caller}
}

func (s *Service) parseCall(controller uint16, envelope *wire.Envelope) (c *call, why term.Term, err error) {
	asked, err := term.ParseBuilt(envelope.Text)
	if err != nil {
		return nil, nil, err
	}
	name, _ := wire.SpaceName(envelope.To)
	c = &call{envelope: envelope, controller: controller, space: s.space(name, envelope.Law)}
	if c.request, why = parseRequest(asked); why != nil {
		return c, why, nil
	}
	if err := wire.CheckAddress(envelope.To); err != nil {
		return c, fail("badArguments", err.Error()), nil
	}
	written := query.WrittenBy(asked)
	if written == nil {
		return c, nil, nil
	}
	options, err := term.ParseBuilt(cmp.Or(envelope.Origin.WriteOptions, "[]"))
	if err != nil {
		return nil, nil, err
	}
	c.then, why = parseRequest(term.New("write", written, options))
	return c, why, nil
}

func (s *Service) takeCall(controller uint16, envelope *wire.Envelope) error {
	c, why, err := s.parseCall(controller, envelope)
	if err != nil {
		return err
	}
	if why == nil {
		why = s.perform(c)
	}
	if why != nil {
		s.refuse(c, why)
	}
	return nil
}

// perform answers a call, or leaves it waiting, or says why not.
func (s *Service) perform(c *call) (why term.Term) {
	if why := s.checkRoom(c); why != nil {
		return why
	}
	switch c.name {
	case "write":
		s.answer(c, term.Int(s.write(c.space, c.party(), c.request).id), wire.Reply{})
		return nil
	case "read", "take":
		return s.find(c)
	case "readAll", "parked":
		s.list(c)
		return nil
	case "watch":
		why = s.wait(c)
	case "unwatch":
		s.unwatch(c)
	case "renew", "giveBack", "complete":
		why = s.useLease(c)
	default:
		why = s.useID(c)
	}
	if why == nil {
		s.answer(c, term.Bool(true), wire.Reply{})
	}
	return why
}

// checkRoom lets a full space still exchange a tuple for one of modest size.
func (s *Service) checkRoom(c *call) (why term.Term) {
	const modest = 4 << 10
	text := c.text
	if c.then != nil && (len(c.then.text) > modest || c.leaseMs != 0 || s.size > 2*s.config.MaxState) {
		text = c.then.text
	}
	if full := s.noRoom(c.space, len(text)); text != "" && full != "" {
		return fail("spaceFull", full)
	}
	return nil
}

func (s *Service) find(c *call) (why term.Term) {
	if c.name == "read" {
		if t := s.visible(c.space, c.template, 0); t != nil {
			s.answer(c, t.entry(), wire.Reply{})
			return nil
		}
	} else if t := s.first(c.space, free, c.template, 0); t != nil {
		t.reserve(c)
		return nil
	}
	if c.waitMs != 0 || c.name == "take" && s.first(c.space, reserved, c.template, 0) != nil {
		return s.wait(c)
	}
	s.noMatch(c)
	return nil
}

// list answers with a page of the tuples that match.
func (s *Service) list(c *call) {
	from, _ := strconv.ParseUint(c.envelope.Origin.Page, 10, 64)
	// The two shelves are followed side by side, so that each is read once.
	shelves := []shelf{free, reserved}
	if c.name == "parked" {
		shelves = []shelf{parked, nowhere}
	}
	heads := [2]*tuple{s.first(c.space, shelves[0], c.template, from), s.first(c.space, shelves[1], c.template, from)}
	entries, size, reply := term.List{}, int64(0), wire.Reply{}
	for heads != [2]*tuple{} {
		i := 0
		if heads[0] == nil || heads[1] != nil && heads[1].id < heads[0].id {
			i = 1
		}
		t := heads[i]
		if size >= query.PageSize {
			reply.Next = strconv.FormatUint(t.id, 10)
			break
		}
		entries, size = append(entries, t.entry()), size+t.size+int64(len(t.writer.Address))-overhead/2
		heads[i] = s.first(c.space, shelves[i], c.template, t.id+1)
	}
	if reply.Next != "" && c.envelope.Origin.Caller.IsZero() {
		s.refuse(c, term.Text("tooLarge"))
		return
	}
	s.answer(c, entries, reply)
}

// useID extends, cancels or retries.
func (s *Service) useID(c *call) (why term.Term) {
	t := s.tuples[uint64(c.subject.(term.Int))]
	if t == nil || t.space != c.space || t.expired() || c.name == "retry" && !t.status.Parked {
		return term.Text("unknownTuple")
	}
	status := t.status
	switch {
	case c.name == "retry":
		status.Parked, status.Tries = false, 0
		t.update(status)
		t.announce("return")
		t.offer()
	case t.writer.agent() != c.party().agent() && (c.name == "extend" || !status.Parked):
		return term.Text("notYours")
	case c.name == "extend":
		if status.ExpiresMs = 0; c.ttlMs != 0 {
			status.ExpiresMs = s.tx.Now() + c.ttlMs
		}
		t.update(status)
	case status.Hold != nil:
		return term.Text("inUse")
	default:
		t.announce("cancel")
		t.remove()
	}
	return nil
}

func (s *Service) noMatch(c *call) {
	var reply wire.Reply
	if c.envelope.Origin.Operator && c.space.tuples == 0 {
		namesakes := s.spaces[c.space.name]
		reply.Namesakes = slices.DeleteFunc(slices.Sorted(maps.Keys(namesakes)), func(law string) bool { return namesakes[law].tuples == 0 })
		reply.Namesakes = reply.Namesakes[:min(len(reply.Namesakes), 16)]
	}
	s.conclude(c, "error", term.Text("noMatch"), reply)
}

func (s *Service) refuse(c *call, why term.Term) { s.conclude(c, "error", why, wire.Reply{}) }

func (s *Service) answer(c *call, result term.Term, reply wire.Reply) {
	s.conclude(c, "ok", result, reply)
}

func (s *Service) conclude(c *call, name string, result term.Term, reply wire.Reply) {
	text := term.New(name, c.term, result).String()
	if !reply.Reserved && s.tx.Congested(wire.ControllerAt(int(c.controller)), len(text)-len(c.envelope.Text)) {
		text, reply = term.New("error", c.term, term.Text(query.Busy)).String(), wire.Reply{}
	}
	if len(text) > term.MaxBuiltSize {
		// Only a law can build a request so large, and its answer must fit a frame.
		text = term.New(name, term.Text("tooLarge"), result).String()
	}
	s.reply(c, text, reply)
}

func (s *Service) reply(c *call, text string, reply wire.Reply) {
	reply.Call = *c.envelope
	reply.Call.Text, reply.Call.Origin.WriteOptions = text, ""
	if reply.Observed {
		reply.Call.ID, reply.Call.Chain = wire.ID{}, wire.Chain{}
	}
	s.tx.Post(wire.ControllerAt(int(c.controller)), wire.KindReply, &reply)
}
