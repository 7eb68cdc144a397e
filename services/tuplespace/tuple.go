package tuplespace

import (
	"cmp"
	"fmt"

	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// The last byte of a tuple's keys.
const (
	bodyPart   = "b"
	statusPart = "s"
)

const (
	defaultTries = 3
	maxTuples    = 2_000_000
	// overhead is what a tuple or a waiter counts for besides its text.
	overhead = 256
)

// tuple is a written tuple. Its id gives its age, and so its place.
type tuple struct {
	partition.Timer
	service  *Service
	space    *space
	id       uint64
	value    term.Term
	size     int64
	writer   party
	maxTries int
	status   tupleStatus
	// blocked are takes that are out of time, and wait only to see whether this
	// tuple's reservation holds.
	blocked []*waiter
	// ousted counts the reservations that it has lost to other takes.
	ousted uint8
}

func (t *tuple) key(part string) []byte {
	return append(partition.AppendNumber([]byte{tupleRecords}, t.id), part...)
}

func (t *tuple) serial() uint64 { return t.id }

// Owner returns the space whose turn the tuple's deadline uses.
func (t *tuple) Owner() uint64 { return t.space.seed }

func (t *tuple) shelf() shelf {
	switch h := t.status.Hold; {
	case t.status.Parked:
		return parked
	case h == nil:
		return free
	case !h.Call.IsZero():
		return reserved
	default:
		return nowhere
	}
}

// expired is true from a tuple's deadline until that has had its turn.
func (t *tuple) expired() bool {
	return t.status.Hold == nil && t.status.ExpiresMs != 0 && t.status.ExpiresMs < t.service.tx.Now()
}

// entry is how answers and watches show the tuple.
func (t *tuple) entry() term.Map {
	return append(make(term.Map, 0, 5),
		term.Field{Key: "tuple", Value: t.value}, term.Field{Key: "id", Value: term.Int(t.id)},
		term.Field{Key: "by", Value: term.Text(t.writer.Address)}, term.Field{Key: "tries", Value: term.Int(t.status.Tries)})
}

// noRoom says why a space cannot take so much more, or nothing.
func (s *Service) noRoom(sp *space, size int) string {
	switch growth := int64(size + overhead); {
	case sp.tuples >= maxTuples:
		return fmt.Sprintf("a space is limited to %d tuples", maxTuples)
	case sp.size+growth > s.config.MaxState/4:
		return fmt.Sprintf("a space is limited to %d bytes", s.config.MaxState/4)
	case s.size+growth > s.config.MaxState:
		return fmt.Sprintf("a partition's spaces are limited to %d bytes", s.config.MaxState)
	}
	return ""
}

func (s *Service) restoreTuple(id uint64, body *tupleBody) error {
	value, err := term.ParseBuilt(body.Text)
	if err == nil {
		s.addTuple(id, body, value)
	}
	return err
}

func (s *Service) addTuple(id uint64, body *tupleBody, value term.Term) *tuple {
	t := &tuple{
		service: s, space: s.space(body.Space, body.Law), id: id, value: value, size: int64(len(body.Text) + overhead),
		writer: body.Writer, maxTries: cmp.Or(body.MaxTries, defaultTries),
	}
	s.tuples[id] = t
	s.count(t.space, 1, 0, t.size)
	s.index.shelve(t, free, true)
	return t
}

// write adds the tuple of a write that has been checked.
func (s *Service) write(sp *space, writer party, w *request) *tuple {
	writer.Caller = wire.Caller{}
	body := tupleBody{Space: sp.name, Law: sp.law, Text: w.text, Writer: writer, MaxTries: w.tries}
	t := s.addTuple(s.tx.Serial(), &body, w.subject)
	s.tx.Put(t.key(bodyPart), &body)
	if w.ttlMs != 0 {
		t.update(tupleStatus{ExpiresMs: s.tx.Now() + w.ttlMs})
	}
	t.announce("write")
	t.offer()
	return t
}

// become changes the tuple's status in memory, with all that follows from it.
func (t *tuple) become(status tupleStatus) {
	s, before := t.service, t.shelf()
	t.registerHold(false)
	t.status = status
	t.registerHold(true)
	if after := t.shelf(); after != before {
		s.index.shelve(t, before, false)
		s.index.shelve(t, after, true)
	}
	switch {
	case status.Hold != nil: // its lifetime is looked at when the hold ends
		t.scheduleHold()
	case status.ExpiresMs != 0:
		s.tx.Schedule(t, status.ExpiresMs)
	default:
		s.tx.Cancel(t)
	}
}

// update is become, and stores the status.
func (t *tuple) update(status tupleStatus) {
	if t.become(status); status == (tupleStatus{}) {
		t.service.tx.Delete(t.key(statusPart))
	} else {
		t.service.tx.Put(t.key(statusPart), &t.status)
	}
}

func (t *tuple) remove() {
	s := t.service
	s.index.shelve(t, t.shelf(), false)
	t.registerHold(false)
	s.tx.Cancel(t)
	s.tx.Delete(t.key(bodyPart))
	if t.status != (tupleStatus{}) {
		s.tx.Delete(t.key(statusPart))
	}
	delete(s.tuples, t.id)
	s.count(t.space, -1, 0, -t.size)
}

// Due ends the tuple's life, or looks at its hold.
func (t *tuple) Due() {
	if t.status.Hold != nil {
		t.reviewHold()
		return
	}
	t.announce("expire")
	t.remove()
}
