package term

import "slices"

// Match reports whether t is an instance of pattern. A [Slot] whose entry in
// binds is nil takes the term that it meets, and one that is bound must [Equal]
// it. Nothing in t binds, and a [Var] matches only itself.
//
// There must be an entry in binds for every slot but [Any]. After a failure
// some may have been written, and the caller clears them.
func Match(pattern, t Term, binds []Term) bool {
	switch pattern := pattern.(type) {
	case Slot:
		if pattern == Any {
			return true
		}
		if bound := binds[pattern]; bound != nil {
			return Equal(bound, t)
		}
		binds[pattern] = t
		return true
	case *Compound:
		switch t := t.(type) {
		case *Compound:
			return pattern.Name == t.Name && matchEach(pattern.Args, t.Args, binds)
		case List:
			return matchCells(pattern, t, binds)
		}
		return false
	case List:
		t, ok := t.(List)
		return ok && matchEach(pattern, t, binds)
	case Map:
		t, ok := t.(Map)
		return ok && len(pattern) == len(t) && matchFields(pattern, t, binds)
	case OpenMap:
		t, ok := t.(Map)
		return ok && matchFields(pattern, t, binds)
	}
	return Equal(pattern, t)
}

func matchEach(patterns, terms, binds []Term) bool {
	if len(patterns) != len(terms) {
		return false
	}
	for i, pattern := range patterns {
		if !Match(pattern, terms[i], binds) {
			return false
		}
	}
	return true
}

func matchFields(patterns []Field, m Map, binds []Term) bool {
	return everyField(patterns, m, func(pattern, t Term) bool { return Match(pattern, t, binds) })
}

// matchCells matches [H|T] to a proper list, and makes a term of the list's
// tail only if T needs one.
func matchCells(cell *Compound, list List, binds []Term) bool {
	if !cell.isCons() || len(list) == 0 || !Match(cell.Args[0], list[0], binds) {
		return false
	}
	switch tail := cell.Args[1].(type) {
	case *Compound:
		return matchCells(tail, list[1:], binds)
	case Slot:
		if tail == Any {
			return true
		}
	}
	return Match(cell.Args[1], list[1:], binds)
}

// binding returns what s is bound to, or nil.
func (s Slot) binding(binds []Term) Term {
	if uint(s) < uint(len(binds)) {
		return binds[s]
	}
	return nil
}

// Fill returns template with each bound [Slot] replaced by its binding. Other
// slots stay, and parts that do not change are shared. An [OpenMap] becomes a
// [Map], and a cell whose tail turns out to be a [List] becomes a List.
func Fill(template Term, binds []Term) Term {
	r := rewriter{binds: binds}
	filled, _ := r.term(template)
	return filled
}

// Pattern turns each [Var] of t into a [Slot], and _ into [Any]. Slots are
// numbered in order of appearance, and names[i] is the variable of Slot(i).
// A [Map] stays exact.
func Pattern(t Term) (p Term, names []Var) {
	r := rewriter{slots: map[Var]Slot{}}
	p, _ = r.term(t)
	names = make([]Var, len(r.slots))
	for name, slot := range r.slots {
		names[slot] = name
	}
	return p, names
}

// A rewriter replaces the leaves of a term, copying only what changes.
type rewriter struct {
	binds []Term       // for Fill
	slots map[Var]Slot // for Pattern; nil for Fill
}

func (r *rewriter) term(t Term) (result Term, changed bool) {
	switch v := t.(type) {
	case Slot:
		if bound := v.binding(r.binds); bound != nil {
			return bound, true
		}
	case Var:
		if r.slots != nil {
			return r.slotFor(v), true
		}
	case *Compound:
		return r.compound(v)
	case List:
		if list, changed := r.list(v); changed {
			return list, true
		}
	case Map:
		if fields, changed := r.fields(v); changed {
			return Map(fields), true
		}
	case OpenMap:
		fields, changed := r.fields(v)
		if r.slots == nil {
			return Map(fields), true
		}
		return OpenMap(fields), changed
	}
	return t, false
}

func (r *rewriter) slotFor(name Var) Slot {
	if name == "_" {
		return Any
	}
	slot, seen := r.slots[name]
	if !seen {
		slot = Slot(len(r.slots))
		r.slots[name] = slot
	}
	return slot
}

func (r *rewriter) compound(c *Compound) (result Term, changed bool) {
	var room [4]Term
	args := room[:0]
	for _, arg := range c.Args {
		arg, argChanged := r.term(arg)
		args, changed = append(args, arg), changed || argChanged
	}
	if !changed {
		return c, false
	}
	return New(c.Name, args...), true
}

func (r *rewriter) list(list List) (result List, changed bool) {
	for i := range list {
		if element, elementChanged := r.term(list[i]); elementChanged {
			if !changed {
				list, changed = slices.Clone(list), true
			}
			list[i] = element
		}
	}
	return list, changed
}

func (r *rewriter) fields(fields []Field) (result []Field, changed bool) {
	for i := range fields {
		if value, valueChanged := r.term(fields[i].Value); valueChanged {
			if !changed {
				fields, changed = slices.Clone(fields), true
			}
			fields[i].Value = value
		}
	}
	return fields, changed
}
