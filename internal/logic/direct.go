package logic

import (
	"maps"
	"slices"

	"github.com/comity/comity/pkg/term"
)

// A directGoal is a lookup, a built-in or a cut whose inputs are known to be
// ground. A guard made of these is run straight through on its first answers,
// which nearly always settles it. Where it would have to backtrack, the engine
// runs the guard instead.
type directGoal struct {
	cut, negated bool

	// A lookup searches the named bag, or else the facts, for args[0].
	bag   string
	facts *predicate

	builtin *builtin
	// inputs are the built-in's arguments that can be filled in, or nil. The
	// others are its results, and args has their patterns.
	inputs []term.Term
	args   []pattern
	ticks  int
	fresh  []term.Slot
}

func (g *directGoal) terms() []term.Term {
	ts := slices.Clone(g.inputs)
	for _, p := range g.args {
		ts = append(ts, p.term)
	}
	return slices.DeleteFunc(ts, func(t term.Term) bool { return t == nil })
}

// matches is = with a ground left side.
var matches = &builtin{id: indicator{"=", 2}, modes: "+-", test: func(_ *Machine, a []term.Term) bool {
	a[1] = a[0]
	return true
}}

// direct returns nil unless all the goals have a direct form.
func (c *Compiler) direct(s *scope, goals []*term.Node, known map[term.Slot]bool) []directGoal {
	known = maps.Clone(known)
	direct := make([]directGoal, len(goals))
	for i, n := range goals {
		g := &direct[i]
		if g.cut = is(n, "!", 0); g.cut {
			continue
		}
		if g.negated = negated(n); g.negated {
			n = n.Args[0]
		} else if g.negated = is(n, `\=`, 2); g.negated {
			n = renamed(n, "=")
		}
		if !c.directGoal(s, g, n, known) {
			return nil
		}
		for _, p := range g.args {
			g.fresh = append(g.fresh, p.fresh...)
		}
		if g.negated {
			for _, slot := range g.fresh {
				delete(known, slot)
			}
		}
	}
	return direct
}

func (c *Compiler) directGoal(s *scope, g *directGoal, n *term.Node, known map[term.Slot]bool) bool {
	ground := func(t term.Term) bool {
		return fillable(t) && !holds(t, func(t term.Term) bool {
			slot, ok := t.(term.Slot)
			return ok && !known[slot]
		})
	}
	id, _ := indicatorOf(n.Term)
	args := termsOf(n.Args)
	p, b := c.program.find(id)
	switch {
	case p != nil && p.facts != nil:
		g.facts, g.args = p, []pattern{newPattern(n.Term, known)}
		return true
	case is(n, "@", 2):
		if bag, ok := s.bagOf(args[1]); ok {
			g.bag, g.args = bag, []pattern{newPattern(opened(args[0]), known)}
			return true
		}
	case is(n, "=", 2):
		// A map literal is a pattern on either side, so it cannot be the value.
		if !ground(opened(args[0])) {
			slices.Reverse(args)
		}
		args[0], b = opened(args[0]), matches
	}
	if b == nil {
		return false
	}
	g.builtin, g.inputs, g.args = b, make([]term.Term, len(args)), make([]pattern, len(args))
	args = b.patterns(args)
	for i, arg := range args {
		switch mode := b.modes[i]; {
		case mode != '-' && ground(arg):
			g.inputs[i] = arg
			g.ticks += sizeOf(arg) * nodeTicks / 2
		case mode != '-' && (mode != '?' || !isSlot(arg)):
			return false
		}
	}
	for i, arg := range args {
		if mode := b.modes[i]; mode == '-' || mode == '?' {
			g.args[i] = newPattern(arg, known)
		}
	}
	return true
}

// runDirect reports false if the guard failed while a goal had another answer.
func (m *Machine) runDirect(goals []directGoal) (_ Outcome, settled bool) {
	failure, from, generated := Failed, 0, false
	m.untried = slices.Grow(m.untried[:0], len(goals))[:len(goals)]
	for i := range goals {
		g := &goals[i]
		var holds, more bool
		switch {
		case g.cut:
			failure, from, generated = Committed, i+1, false
			continue
		case g.builtin != nil:
			holds, more = m.callDirect(g)
		default:
			holds, m.untried[i] = m.lookUp(g)
		}
		if g.negated || !holds {
			m.unbind(g.fresh)
		}
		if holds == g.negated {
			return failure, !generated && !m.couldRetry(goals[from:i], m.untried[from:i])
		}
		generated = generated || more && !g.negated && len(g.fresh) > 0
	}
	return Solved, true
}

func (m *Machine) lookUp(g *directGoal) (found bool, untried []*term.Entry) {
	var bag *term.Bag
	if g.facts != nil {
		bag = m.table(g.facts)
	} else {
		bag = m.world.Bag(g.bag)
	}
	entries, ticks := m.candidates(bag, &g.args[0])
	e, untried := m.first(entries, &g.args[0], ticks)
	return e != nil, untried
}

// couldRetry reports whether a lookup that bound something has another match.
func (m *Machine) couldRetry(goals []directGoal, untried [][]*term.Entry) bool {
	for i := len(goals) - 1; i >= 0; i-- {
		g := &goals[i]
		m.unbind(g.fresh)
		if g.builtin == nil && !g.negated && len(g.fresh) > 0 {
			if e, _ := m.first(untried[i], &g.args[0], m.price(&g.args[0])); e != nil {
				return true
			}
		}
	}
	return false
}

// callDirect finds a built-in's first answer, and reports whether it may have more.
func (m *Machine) callDirect(g *directGoal) (holds, more bool) {
	m.spend(goalTicks/2 + g.ticks)
	values := m.scratch[:0]
	for _, input := range g.inputs {
		if input == nil {
			values = append(values, term.Any)
		} else {
			values = append(values, term.Fill(input, m.binds))
		}
	}
	m.scratch = values
	next, holds := g.builtin.start(m, values)
	if next == nil {
		return holds && m.matchResults(g, values), false
	}
	for next() {
		if m.spend(nodeTicks); m.matchResults(g, values) {
			return true, true
		}
		m.unbind(g.fresh)
	}
	return false, false
}

func (m *Machine) matchResults(g *directGoal, values []term.Term) bool {
	for i := range g.args {
		if p := &g.args[i]; p.term != nil && !m.match(p, values[i]) {
			return false
		}
	}
	return true
}
