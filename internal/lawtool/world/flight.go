package world

import (
	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/wire"
)

// flight is a message on its way out or, once it has a fate, on its way back.
type flight struct {
	message agent.Message
	fate    *agent.Fate
}

func (w *World) route(m agent.Message) {
	w.charge(len(m.Text))
	if m.To == wire.Sage {
		w.far = append(w.far, flight{message: m})
	} else {
		w.near = append(w.near, flight{message: m})
	}
}

// step lands the next flight, and reports whether there was one.
func (w *World) step() bool {
	queue := &w.near
	if len(w.near) == 0 {
		queue = &w.far
	}
	if len(*queue) == 0 {
		return false
	}
	f := (*queue)[0]
	(*queue)[0], *queue = flight{}, (*queue)[1:]
	switch {
	case f.fate != nil:
		w.conclude(&f.message, f.fate)
	case f.message.To == wire.Sage:
		w.answer(&f.message)
	default:
		w.arrive(&f.message)
	}
	return true
}

func (w *World) arrive(m *agent.Message) {
	s, fate := w.seats[m.To], agent.Undeliverable(m, agent.DestinationInvalid)
	if s != nil {
		fate = w.ruler.Arrive(s, m)
	}
	if m.Awaited() && (s == nil || fate.Quit) {
		w.far = append(w.far, flight{*m, &fate})
		return
	}
	w.conclude(m, &fate)
}

// answer has the caller's law rule on what sage says.
func (w *World) answer(call *agent.Message) {
	m := agent.Message{Envelope: call.Envelope, Term: w.ask(call.Term)}
	m.From, m.To, m.Text, m.Topic = wire.Sage, call.Origin.Address, m.Term.String(), wire.Sage
	m.Cause, m.Attrs, m.Hops = call.ID, "", 0
	fate := agent.Undeliverable(&m, agent.DestinationInvalid)
	if s := w.origin(&m); s != nil {
		fate = w.ruler.Answer(s, &m)
	}
	w.conclude(&m, &fate)
}

// conclude ends a message at its origin: first the exception, then the receipt.
func (w *World) conclude(m *agent.Message, fate *agent.Fate) {
	if s := w.origin(m); s != nil && fate.Exception != nil {
		fate.Receipt.Told, _ = w.ruler.Bounce(s, m, fate.Exception)
	}
	if m.Awaited() {
		w.observer.Concluded(fate.Receipt)
	}
}

// origin returns the agent that forwarded a message, or nil if it has left.
func (w *World) origin(m *agent.Message) *Seat {
	if s := w.seats[m.Origin.Address]; s != nil && s.agent.Incarnation == m.Origin.Incarnation {
		return s
	}
	return nil
}
