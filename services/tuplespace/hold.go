package tuplespace

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// A take first reserves its tuple, and has no effect until it is confirmed. So
// one that is cancelled, refused on arrival or never heard of again consumes nothing.

func (p party) agent() place { return place{p.Controller, p.Incarnation} }

// register notes that a claim ends with its agent and with its caller, or forgets so.
func (s *Service) register(c claim, p party, add bool) {
	file(s.byAgent, p.agent(), c, struct{}{}, add)
	if !p.Caller.IsZero() {
		file(s.byLink, place{p.Controller, p.Caller.Link}, p.Caller.Number, c, add)
	}
}

func file[K comparable, V any](files map[place]map[K]V, at place, key K, value V, add bool) {
	switch {
	case add && files[at] == nil:
		files[at] = map[K]V{key: value}
	case add:
		files[at][key] = value
	default:
		if delete(files[at], key); len(files[at]) == 0 {
			delete(files, at)
		}
	}
}

func (t *tuple) registerHold(add bool) {
	s, h := t.service, t.status.Hold
	if h == nil {
		return
	}
	// A law's own reservation outlasts its agent, whose last ruling may have taken the answer.
	if h.UntilMs != 0 {
		s.register(t, h.By, add)
	}
	switch {
	case h.Call.IsZero() && add:
		s.leases[h.Lease] = t
	case h.Call.IsZero():
		delete(s.leases, h.Lease)
	case add:
		s.reservations[h.Call] = t
	default:
		delete(s.reservations, h.Call)
	}
}

// patienceMs is how long a reservation that is not accepted keeps other takes
// waiting: its caller may be dead. It doubles each time, so that callers who are
// only slow cannot oust each other for ever.
const patienceMs = 1000

// contestableAt returns when another take may oust the reservation.
func (t *tuple) contestableAt() int64 {
	s := t.service
	reservedAt := t.status.Hold.UntilMs - 2*s.config.Grace.Milliseconds()
	return max(reservedAt, s.tx.Resumed()) + patienceMs<<min(t.ousted, 5)
}

// scheduleHold sets when the hold is next looked at.
func (t *tuple) scheduleHold() {
	switch tx, until := t.service.tx, t.status.Hold.UntilMs; {
	case until == 0:
		tx.Cancel(t)
	case t.shelf() == reserved:
		tx.Schedule(t, min(until, t.contestableAt()))
	default:
		tx.Schedule(t, until)
	}
}

// reviewHold ends a hold that has run out or is ousted. Our own outage is never
// held against a holder.
func (t *tuple) reviewHold() {
	s, h, now := t.service, t.status.Hold, t.service.tx.Now()
	end := h.UntilMs
	if resumed := s.tx.Resumed(); end-h.LeaseMs < resumed {
		end = max(end, resumed+s.config.Grace.Milliseconds())
	}
	switch {
	case now >= end:
		t.abandon()
	case t.shelf() != reserved:
		s.tx.Schedule(t, end)
	case now < t.contestableAt():
		s.tx.Schedule(t, min(end, t.contestableAt()))
	case len(t.waitersFor(takers, keysOf(t.value), true)) > 0:
		t.ousted++
		t.abandon()
	default:
		s.tx.Schedule(t, end)
	}
}

// reserve answers a take with the tuple.
func (t *tuple) reserve(c *call) {
	s, status, entry := t.service, t.status, t.entry()
	h := &hold{By: c.party(), Call: c.envelope.ID, LeaseMs: c.leaseMs, MaxTries: c.tries}
	if c.then != nil {
		h.Then = c.then.term.String()
	}
	if !h.By.Caller.IsZero() {
		h.UntilMs = s.tx.Now() + 2*s.config.Grace.Milliseconds()
	}
	if c.leaseMs != 0 {
		h.Lease = s.tx.Serial()
		entry = append(entry, term.Field{Key: "lease", Value: term.Text(fmt.Sprintf("%s/%s/%d", t.space.name, h.By.Address, h.Lease))})
	}
	status.Hold = h
	t.update(status)
	s.answer(c, entry, wire.Reply{Reserved: true})
}

func (s *Service) settle(from wire.Place, word *wire.Settlement) {
	link := place{from.Index, word.Abandon.Link}
	switch {
	case !word.Confirm.IsZero():
		kind, answer := wire.KindError, msgp.Marshaler(wire.ErrLapsed)
		if t := s.reservations[word.Confirm]; t != nil && t.status.Hold.By.agent() == (place{from.Index, word.Incarnation}) {
			t.confirm()
			kind, answer = wire.KindAnswer, wire.None{}
		}
		if caller := word.Answer; !caller.IsZero() {
			s.tx.Post(from, wire.KindEchoed, &wire.Echo{Link: caller.Link, Answer: wire.AppendItem(nil, kind, caller.Number, answer)})
		}
	case !word.Release.IsZero():
		if t := s.reservations[word.Release]; t != nil {
			t.abandon()
		}
	case word.Abandon.Number != 0:
		if c := s.byLink[link][word.Abandon.Number]; c != nil {
			c.abandon()
		}
	case !word.Abandon.IsZero():
		abandonAll(maps.Values(s.byLink[link]))
	default:
		abandonAll(maps.Keys(s.byAgent[place{from.Index, word.Incarnation}]))
	}
}

// abandonAll ends the waiters first, so that a released tuple does not go to one of them.
func abandonAll(claims iter.Seq[claim]) {
	sorted := slices.SortedFunc(claims, func(a, b claim) int { return cmp.Compare(a.serial(), b.serial()) })
	for _, wantWaiters := range []bool{true, false} {
		for _, c := range sorted {
			if _, isWaiter := c.(*waiter); isWaiter == wantWaiters {
				c.abandon()
			}
		}
	}
}

// confirm is the moment of the take.
func (t *tuple) confirm() {
	s, status, h := t.service, t.status, *t.status.Hold
	t.announce("take")
	if h.Lease == 0 {
		t.remove()
	} else {
		status.Hold = &hold{By: h.By, UntilMs: s.tx.Now() + h.LeaseMs, Lease: h.Lease, LeaseMs: h.LeaseMs, MaxTries: h.MaxTries}
		status.Hold.By.Caller = wire.Caller{} // a lease is the agent's, and outlasts the connection
		t.update(status)
	}
	if h.Then != "" {
		// It was checked when the take came.
		then, _ := term.ParseBuilt(h.Then)
		write, _ := parseRequest(then)
		s.write(t.space, h.By, write)
	}
	t.unblock()
}

// abandon releases a reservation, or ends a lease with a try counted.
func (t *tuple) abandon() {
	status, h, leased := t.status, t.status.Hold, t.shelf() == nowhere
	status.Hold = nil
	if leased {
		status.Tries++
		status.Parked = status.Tries >= min(t.maxTries, cmp.Or(h.MaxTries, t.maxTries))
	}
	t.update(status)
	switch {
	case status.Parked:
		t.announce("park")
		return
	case leased:
		t.announce("return")
	}
	t.offer()
	t.unblock()
}

// leased returns the tuple that a call's lease holds, or nil if that has ended
// or is another's.
func (s *Service) leased(c *call) *tuple {
	lease, _ := c.subject.(term.Text)
	serial, _ := strconv.ParseUint(string(lease[strings.LastIndexByte(string(lease), '/')+1:]), 10, 64)
	if t := s.leases[serial]; t != nil && t.space == c.space && t.status.Hold.By.agent() == c.party().agent() {
		return t
	}
	return nil
}

// useLease renews, gives back or completes.
func (s *Service) useLease(c *call) (why term.Term) {
	t := s.leased(c)
	if t == nil {
		return term.Text("leaseLost")
	}
	switch c.name {
	case "renew":
		status, renewed := t.status, *t.status.Hold
		renewed.UntilMs, status.Hold = s.tx.Now()+renewed.LeaseMs, &renewed
		t.update(status)
	case "giveBack":
		t.abandon()
	default:
		t.remove()
		if c.then != nil {
			s.write(t.space, c.party(), c.then)
		}
	}
	return nil
}
