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
