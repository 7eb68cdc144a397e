package tuplespace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// maxClaims bounds one agent's watches, waits and leases in a partition.
const maxClaims = 100_000

// maxNodeWatches bounds what one token can add to the cost of each change in a space.
const maxNodeWatches = 64

// waiter is a read or a take that has found nothing yet, or a watch.
type waiter struct {
	partition.Timer
	*call
	service *Service
	id      uint64
	posting posting
	size    int64
	ended   bool
}

func (w *waiter) key() []byte { return partition.AppendNumber([]byte{waiterRecords}, w.id) }

func (w *waiter) serial() uint64 { return w.id }

// Owner returns the space whose turn the waiter's deadline uses.
func (w *waiter) Owner() uint64 { return w.space.seed }

func (c *call) shelf() shelf {
	switch c.name {
	case "take":
		return takers
	case "read":
		return readers
	default:
		return watchers
	}
}

// wait stores a call that cannot end yet, or says why it cannot be stored.
func (s *Service) wait(c *call) (why term.Term) {
	// Waits have room beyond the tuples', for it is takes that empty a full space.
	if limit := s.config.MaxState + s.config.MaxState/4; s.size > limit || c.space.size > limit/4 || len(s.byAgent[c.party().agent()]) >= maxClaims {
		return fail("spaceFull", "there is no room for another wait or watch")
	}
	if c.name == "watch" && c.space.watches[wire.Node(c.envelope.Origin.Address)] >= maxNodeWatches {
		return fail("spaceFull", fmt.Sprintf("the agents of one node may have %d watches on a space", maxNodeWatches))
	}
	record := waiterRecord{Controller: c.controller, Call: *c.envelope}
	if c.waitMs != forever && c.name != "watch" {
		record.UntilMs = s.tx.Now() + c.waitMs
	}
	w := s.addWaiter(s.tx.Serial(), c, record.UntilMs)
	s.tx.Put(w.key(), &record)
	if c.waitMs == 0 && c.name == "take" {
		s.tx.Cancel(w)
		w.Due()
	} else if held := w.rival(); held != nil {
		held.scheduleHold()
	}
	return nil
}

func (s *Service) restoreWaiter(id uint64, record *waiterRecord) error {
	c, why, err := s.parseCall(record.Controller, &record.Call)
	if why != nil {
		return fmt.Errorf("the call is malformed: %s", why)
	}
	if err == nil {
		s.addWaiter(id, c, record.UntilMs)
	}
	return err
}

func (s *Service) addWaiter(id uint64, c *call, untilMs int64) *waiter {
	w := &waiter{call: c, service: s, id: id, size: int64(len(c.envelope.Text) + len(c.envelope.Origin.WriteOptions) + overhead)}
	// It is filed under one key, and if possible one that no other waiter has,
	// so that a write looks at few that it does not match.
	keys := c.template.keys
	key := keys[len(keys)-1]
	for _, other := range slices.Backward(keys[1:min(len(keys), maxLeaves)]) {
		if s.index.next(c.space.on(c.shelf(), other), 1) == 0 {
			key = other
			break
		}
	}
	w.posting = posting{c.space.on(c.shelf(), key), id}
	s.index.postings.Set(w.posting)
	s.waiters[id] = w
	s.register(w, c.party(), true)
	s.count(c.space, 0, 1, w.size)
	w.countWatch(1)
	if untilMs != 0 {
		s.tx.Schedule(w, untilMs)
	}
	return w
}

func (w *waiter) end() {
	s := w.service
	w.ended = true
	s.tx.Cancel(w)
	s.tx.Delete(w.key())
	s.index.postings.Delete(w.posting)
	delete(s.waiters, w.id)
	s.register(w, w.party(), false)
	s.count(w.space, 0, -1, -w.size)
	w.countWatch(-1)
}

func (w *waiter) countWatch(sign int) {
	if w.name != "watch" {
		return
	}
	sp, node := w.space, wire.Node(w.envelope.Origin.Address)
	if sp.watches == nil {
		sp.watches = map[string]int{}
	}
	if sp.watches[node] += sign; sp.watches[node] == 0 {
		delete(sp.watches, node)
	}
}

func (w *waiter) abandon() {
	if w.end(); w.name != "watch" {
		w.service.refuse(w.call, term.Text("abandoned"))
	} else if !w.envelope.Origin.Caller.IsZero() {
		w.service.reply(w.call, "", wire.Reply{Ended: true})
	}
}

// rival returns the oldest tuple that a take wants and another has reserved.
func (w *waiter) rival() *tuple {
	if w.name != "take" {
		return nil
	}
	return w.service.first(w.space, reserved, w.template, 0)
}

// Due ends the wait, unless a take's only match is reserved and may yet be released.
func (w *waiter) Due() {
	s := w.service
	if held := w.rival(); held != nil {
		held.blocked = append(held.blocked, w)
		held.scheduleHold()
		return
	}
	w.end()
	s.noMatch(w.call)
}

// unblock looks again at the takes that waited on the tuple's reservation.
func (t *tuple) unblock() {
	blocked := t.blocked
	t.blocked = nil
	for _, w := range blocked {
		if !w.ended {
			w.Due()
		}
	}
}

// waitersFor returns those on a shelf that match the tuple, oldest first. With
// onlyFirst it is sure to find only the oldest.
func (t *tuple) waitersFor(where shelf, keys []uint64, onlyFirst bool) (matching []*waiter) {
	s := t.service
	for _, key := range keys {
		for id := range s.index.each(t.space, where, key) {
			if w := s.waiters[id]; w != nil && w.space == t.space && w.shelf() == where && w.template.matches(t.value) {
				if matching = append(matching, w); onlyFirst {
					break
				}
			}
		}
	}
	slices.SortFunc(matching, func(a, b *waiter) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(matching)
}

// offer shows a free tuple to every reader that waits for it, and to the first taker.
func (t *tuple) offer() {
	if t.space.waiters == 0 || t.expired() {
		return
	}
	keys := keysOf(t.value)
	for _, w := range t.waitersFor(readers, keys, false) {
		w.end()
		t.service.answer(w.call, t.entry(), wire.Reply{})
	}
	if first := t.waitersFor(takers, keys, true); len(first) > 0 {
		first[0].end()
		t.reserve(first[0].call)
	}
}

// announce tells the tuple's watchers of a change.
func (t *tuple) announce(change string) {
	if len(t.space.watches) == 0 {
		return
	}
	for _, w := range t.waitersFor(watchers, keysOf(t.value), false) {
		t.service.reply(w.call, term.New("observed", w.subject, term.New(change, t.entry())).String(), wire.Reply{Observed: true})
	}
}

// unwatch ends the watches that an agent's law made with a template.
func (s *Service) unwatch(c *call) {
	for held := range s.byAgent[c.party().agent()] {
		if w, ok := held.(*waiter); ok && w.name == "watch" && w.space == c.space && term.Equal(w.subject, c.subject) {
			w.abandon()
		}
	}
}
