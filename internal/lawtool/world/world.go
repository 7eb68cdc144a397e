// Package world simulates a community in memory: agents, their mailboxes, the
// messages in flight and a clock. It drives internal/agent as a controller with
// one partition does, and knows nothing of scenario files.
//
// It does no I/O. It may import pkg/term, pkg/law, pkg/wire, internal/agent
// and internal/query.
package world

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/law"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// MaxWork bounds one call of [World.Settle] or [World.Advance], in steps. An
// event, and each thing that it stores or sends, counts for itemWork more.
const MaxWork = 10_000_000

const (
	itemWork     = 20
	bytesPerWork = 8
)

// ErrTooMuchWork says that [MaxWork] was reached. The world is left part way.
var ErrTooMuchWork = errors.New("too much work")

// Observer is told what happens. The world itself keeps no history.
type Observer interface {
	// Ruled reports an event at an agent. It must copy what it keeps.
	Ruled(event *wire.Event)
	// Delivered reports mail that is new in a mailbox.
	Delivered(mail wire.Mail)
	// Concluded reports the one receipt of a send.
	Concluded(receipt wire.Receipt)
	// Left reports an agent that has quit, with its mailbox as it was then.
	Left(seat *Seat)
}

// World is the simulation. It is not safe for concurrent use.
type World struct {
	observer Observer
	ruler    *agent.Ruler
	seats    map[string]*Seat
	now      int64
	serial   uint64
	work     int

	// What a controller does in the commit at hand is near. What has to visit
	// the registry is far, and so comes after all of that.
	near, far []flight

	deadlines *btree.BTreeG[deadline]
	scheduled map[*term.Entry]deadline
}

// New returns an empty world at a time in Unix milliseconds.
func New(now int64, observer Observer) *World {
	w := &World{
		observer: observer, now: now, seats: map[string]*Seat{},
		deadlines: btree.NewBTreeGOptions(deadline.before, btree.Options{NoLocks: true}),
		scheduled: map[*term.Entry]deadline{},
	}
	w.ruler = agent.NewRuler(w.newID)
	return w
}

func (w *World) next() uint64 {
	w.serial++
	return w.serial
}

func (w *World) newID() wire.ID { return wire.ID{Commit: w.next()} }

// Now returns the time in Unix milliseconds.
func (w *World) Now() int64 { return w.now }

// Seat returns the agent at an address, or nil.
func (w *World) Seat(address string) *Seat { return w.seats[address] }

// Addresses returns those of all the agents, in order.
func (w *World) Addresses() []string { return slices.Sorted(maps.Keys(w.seats)) }

// Adoption describes a new agent.
type Adoption struct {
	Address string
	Judge   *law.Judge
	// Attrs are the attributes on its token.
	Attrs term.Map
	Args  term.List
}

// Adopt makes an agent at an address that must be free. It returns the written
// reason if the law would not have the agent.
func (w *World) Adopt(a Adoption) (refusal string) {
	s := &Seat{world: w, agent: agent.New(a.Address, w.next()), judge: a.Judge}
	if len(a.Attrs) > 0 {
		s.attrs, s.attrsText = a.Attrs, a.Attrs.String()
	}
	w.seats[a.Address] = s
	return w.ruler.Adopt(s, a.Args)
}
