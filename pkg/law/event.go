package law

import (
	"fmt"

	"github.com/comity/comity/pkg/term"
)

// EventKind names a regulated event. The values are stored in the record.
type EventKind uint8

// The events, with the arguments that [Event.Args] holds for each.
const (
	Adopted       EventKind = iota + 1 // par(Args), cert(Certs)
	Sent                               // X, M, Y
	Arrived                            // X, M, Y
	ObligationDue                      // T
	Disconnected
	Reconnected
	Exception // the operation that failed, and the cause
)

// events describes each kind. Rules are filed by the name of its subject argument.
var events = [...]struct {
	name           string
	arity, subject int
}{
	Adopted:       {"adopted", 2, 0},
	Sent:          {"sent", 3, 1},
	Arrived:       {"arrived", 3, 1},
	ObligationDue: {"obligationDue", 1, 0},
	Disconnected:  {"disconnected", 0, 0},
	Reconnected:   {"reconnected", 0, 0},
	Exception:     {"exception", 2, 0},
}

// String returns the name that a law knows the event by.
func (k EventKind) String() string {
	if !k.valid() {
		return fmt.Sprintf("event%d", uint8(k))
	}
	return events[k].name
}

func (k EventKind) valid() bool { return k >= Adopted && int(k) < len(events) }

func (k EventKind) hasMessage() bool { return k == Sent || k == Arrived }

// Event is something that happens to an agent and that its law rules on.
type Event struct {
	Kind EventKind
	Args [3]term.Term

	// ID, ReplyTo and Topic describe the event's message, and are unset where
	// it has none. The ids are rendered only if the law asks for them.
	ID, ReplyTo fmt.Stringer
	Topic       string
	// Hops is what hops/1 gives.
	Hops int64
	// PeerAttrs and PeerHash are the attributes and the law's version of the
	// sender of an arriving message.
	PeerAttrs term.Map
	PeerHash  string
}

// Term returns the event as the head of a rule sees it, such as sent(X,M,Y).
func (e *Event) Term() term.Term {
	if !e.Kind.valid() {
		return term.Text(e.Kind.String())
	}
	return term.New(e.Kind.String(), e.Args[:events[e.Kind].arity]...)
}

// peer returns the other party to the event, or null.
func (e *Event) peer() term.Term {
	switch e.Kind {
	case Sent:
		return e.Args[2]
	case Arrived:
		return e.Args[0]
	case Exception:
		if op, ok := e.Args[0].(*term.Compound); ok && op.Name == "forward" && len(op.Args) == 3 {
			if long, ok := op.Args[2].(term.List); ok && len(long) > 0 {
				return long[0]
			}
		}
	default:
	}
	return term.Null{}
}

// Situation is all that a law can sense of the agent that it rules on.
type Situation struct {
	// Self is the agent's address, as a [term.Text].
	Self term.Term
	// CS is the control state. DCS holds obligation(T,Since,DelayMs) for each
	// pending obligation.
	CS, DCS *term.Bag
	// Attrs are the attributes on the agent's token.
	Attrs term.Map
	// Now is the time in Unix milliseconds.
	Now int64
}
