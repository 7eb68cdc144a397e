package kqml

import (
	"iter"
	"slices"

	"github.com/comity/comity/pkg/term"
)

// Self is the source of what an agent believes or wants of its own accord. No
// message has it, not even one that the agent sent to itself.
const Self = "self"

// Belief is a term and one source that vouches for it. The source is kept beside
// the term and never in it, so nothing in a payload can pass for one.
type Belief struct {
	Term   term.Term
	Source string
}

// String returns the belief as Jason writes it: price(tea,3)[source('bob@lab')].
func (b Belief) String() string {
	return b.Term.String() + "[source(" + term.Text(b.Source).String() + ")]"
}

// beliefBase holds each term once, with its sources in the order that they came.
type beliefBase struct {
	bag     term.Bag
	sources map[*term.Entry][]string
	seq     uint64
}

type heldBelief struct {
	Belief
	entry *term.Entry
}

func (b *beliefBase) has(t term.Term, source string) bool {
	return slices.Contains(b.sources[b.bag.First(t, nil)], source)
}

// add takes a ground term, and returns nil if the source had vouched for it already.
func (b *beliefBase) add(t term.Term, source string) *term.Entry {
	entry := b.bag.First(t, nil)
	if entry == nil {
		b.seq++
		// A part of a message would keep the whole of it in memory.
		entry = &term.Entry{Seq: b.seq, Size: len(t.String()), Term: term.Clone(t)}
		b.bag.Insert(entry)
	} else if slices.Contains(b.sources[entry], source) {
		return nil
	}
	b.sources[entry] = append(b.sources[entry], source)
	return entry
}

func (b *beliefBase) remove(held heldBelief) {
	left := slices.DeleteFunc(b.sources[held.entry], func(s string) bool { return s == held.Source })
	if b.sources[held.entry] = left; len(left) == 0 {
		delete(b.sources, held.entry)
		b.bag.Delete(held.entry)
	}
}

// matching yields the beliefs that match, oldest first, and leaves binds as it
// is. The base must not change meanwhile.
func (b *beliefBase) matching(pattern term.Term, binds []term.Term) iter.Seq[heldBelief] {
	return func(yield func(heldBelief) bool) {
		trial := make([]term.Term, len(binds))
		for _, entry := range b.bag.Candidates(pattern, binds) {
			if copy(trial, binds); !term.Match(pattern, entry.Term, trial) {
				continue
			}
			for _, source := range b.sources[entry] {
				if !yield(heldBelief{Belief{entry.Term, source}, entry}) {
					return
				}
			}
		}
	}
}

// Beliefs returns the beliefs that match a pattern, oldest first, once for each source.
func (a *Agent) Beliefs(pattern term.Term) []Belief {
	q := queryOf(pattern)
	a.mu.Lock()
	defer a.mu.Unlock()
	var found []Belief
	for held := range a.beliefs.matching(q.pattern, q.binds) {
		found = append(found, held.Belief)
	}
	return found
}

// sees reports whether a belief or an event may be shown to an asker, or to the
// author of a plan.
func (a *Agent) sees(viewer string, b Belief) bool {
	switch {
	case viewer == Self, viewer == b.Source:
		return true
	case a.config.Reveals != nil:
		return a.config.Reveals(viewer, b)
	}
	return b.Source == Self
}
