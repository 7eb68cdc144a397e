package logic

import (
	"math/bits"

	"github.com/comity/comity/pkg/term"
)

// Weight describes a term as a tree.
type Weight struct {
	// Size is about the length of the written form, in bytes.
	Size int
	// Unbound reports that the term holds a [term.Slot].
	Unbound bool

	// sorting is the further work of comparing it: putting the keys of its maps
	// in order, and taking its long numbers apart.
	sorting int
}

// Weigh walks t and charges for it. It stops the run if t is larger than
// [term.MaxBuiltSize] or deeper than [term.MaxBuiltDepth].
func (m *Machine) Weigh(t term.Term) Weight {
	s := scale{m: m, floor: term.MaxBuiltDepth}
	s.add(t, 0)
	return s.Weight
}

// weigh is Weigh for a term that stays inside the run. Whatever passes a term to
// a function that walks it without a meter calls weigh first.
func (m *Machine) weigh(t term.Term) Weight {
	s := scale{m: m, floor: maxDepth}
	s.add(t, 0)
	return s.Weight
}

type scale struct {
	Weight
	m *Machine
	// floor is the deepest nesting allowed or, when skimming, looked at.
	floor    int
	skimming bool
}

func (s *scale) add(t term.Term, depth int) {
	switch t := t.(type) {
	case term.Text:
		s.count(len(t))
	case *term.Compound:
		s.count(len(t.Name) + 2)
		s.addAll(t.Args, depth)
	case term.List:
		s.count(2)
		s.addAll(t, depth)
	case term.Map:
		s.addFields(t, depth)
	case term.OpenMap:
		s.addFields(t, depth)
	case term.Decimal:
		s.sorting += goalTicks + len(t)/scanBytes
		s.count(len(t))
	case term.Var:
		s.count(len(t))
	case term.Slot:
		s.Unbound = true
		s.count(1)
	case term.Int:
		s.count(1 + bits.Len64(uint64(max(t, -t)))*3/10)
	default:
		s.count(4)
	}
}

func (s *scale) addAll(ts []term.Term, depth int) {
	if s.enter(depth) {
		for _, t := range ts {
			s.add(t, depth+1)
		}
	}
}

func (s *scale) addFields(fields []term.Field, depth int) {
	s.count(2)
	s.sorting += sortTicks(len(fields))
	if s.enter(depth) {
		for _, f := range fields {
			s.count(len(f.Key) + 2)
			s.add(f.Value, depth+1)
		}
	}
}

func (s *scale) enter(depth int) bool {
	if depth >= s.floor && !s.skimming {
		s.m.Stop(term.New("depthLimit", term.Int(s.floor)))
	}
	return depth < s.floor
}

func (s *scale) count(bytes int) {
	s.Size += bytes + 1
	s.m.checkSize(s.Size)
	s.m.spend(1 + bytes/copyBytes)
}

func (m *Machine) checkSize(bytes int) {
	if bytes > term.MaxBuiltSize {
		m.tooLarge()
	}
}

func (m *Machine) tooLarge() { m.Stop(term.New("sizeLimit", term.Int(term.MaxBuiltSize))) }

func sortTicks(n int) int { return n * bits.Len(uint(n)) }

// equal is a metered [term.Equal].
func (m *Machine) equal(a, b term.Term) bool {
	if Same(a, b) {
		m.chargeAtom(a)
		return true
	}
	// Comparing stops with the smaller term, so weigh the one that seems so.
	if breadth(a) > breadth(b) {
		a, b = b, a
	}
	m.spend(m.weigh(a).sorting)
	return term.Equal(a, b)
}

func (m *Machine) chargeAtom(t term.Term) {
	switch t := t.(type) {
	case term.Text:
		m.spend(len(t) / copyBytes)
	case term.Decimal:
		m.spend(len(t) / copyBytes)
	case term.Var:
		m.spend(len(t) / copyBytes)
	}
}

func breadth(t term.Term) int {
	switch t := t.(type) {
	case *term.Compound:
		return len(t.Args)
	case term.List:
		return len(t)
	case term.Map:
		return len(t)
	}
	return 0
}

// Same reports whether a and b can be seen to be one term without walking them.
// Terms that are not the same may still be equal.
func Same(a, b term.Term) bool {
	switch a := a.(type) {
	case term.List:
		b, ok := b.(term.List)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	case term.Map:
		b, ok := b.(term.Map)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	case term.OpenMap:
		return false
	}
	return a == b
}

// compare is a metered [term.Compare].
func (m *Machine) compare(a, b term.Term) int {
	m.spend(m.weigh(a).sorting + m.weigh(b).sorting)
	return term.Compare(a, b)
}
