package law

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/comity/comity/internal/logic"
	"github.com/comity/comity/pkg/term"
)

const dayMillis = 24 * 60 * 60 * 1000

// dialect is what a law has beyond plain Prolog.
var dialect = logic.Dialect{
	Variables: []string{"Self", "Peer", "PeerHash", "ThisLawName", "ThisLawHash", "Clock"},
	Bags:      []string{"CS", "DCS"},
	Sensors: []logic.Sensor{
		{Name: "now"},
		{Name: "attr", Keyed: true},
		{Name: "peerAttr", Keyed: true},
		{Name: "messageId", Unforeseen: true},
		{Name: "replyTo", Unforeseen: true},
		{Name: "topic", Unforeseen: true},
		{Name: "hops", Unforeseen: true},
	},
	Matching: []string{"remove", "-", "replace", "<-", "set", "repealObligation"},
	Unavailable: func(name string, arity int) string {
		if operationFor(name, arity) != 0 {
			return fmt.Sprintf("%s/%d is an operation, not a predicate: put it inside do(...)", name, arity)
		}
		return ""
	},
}

func isContext(v term.Var) bool {
	return slices.Contains(dialect.Variables, string(v)) || slices.Contains(dialect.Bags, string(v))
}

// A world shows a law the situation and the event that it is ruling on.
type world struct {
	law       *Law
	situation *Situation
	event     *Event
}

// Bag implements [logic.World].
func (w *world) Bag(name string) *term.Bag {
	if name == "CS" {
		return w.situation.CS
	}
	return w.situation.DCS
}

// Sense implements [logic.World].
func (w *world) Sense(name string) term.Term {
	s, e := w.situation, w.event
	switch name {
	case "Self":
		return s.Self
	case "Peer":
		return e.peer()
	case "PeerHash":
		if _, none := e.peer().(term.Null); none {
			return term.Null{}
		}
		return term.Text(cmp.Or(e.PeerHash, w.law.Hash))
	case "ThisLawName":
		return term.Text(w.law.Name)
	case "ThisLawHash":
		return term.Text(w.law.Hash)
	case "Clock":
		return term.New("time", term.Int(s.Now/dayMillis), term.Int(s.Now%dayMillis))
	case "now":
		return term.Int(s.Now)
	case "attr":
		return s.Attrs
	case "peerAttr":
		return e.PeerAttrs
	case "messageId":
		return rendered(e.ID)
	case "replyTo":
		return rendered(e.ReplyTo)
	case "topic":
		return unlessEmpty(e.Topic)
	case "hops":
		return term.Int(e.Hops)
	}
	return nil
}

func rendered(id fmt.Stringer) term.Term {
	if id == nil {
		return nil
	}
	return unlessEmpty(id.String())
}

func unlessEmpty(s string) term.Term {
	if s == "" {
		return nil
	}
	return term.Text(s)
}
