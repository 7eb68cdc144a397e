package logic

import (
	"io"
	"slices"

	"github.com/ichiban/prolog/engine"

	"github.com/comity/comity/pkg/term"
)

// Inside the engine a value is a variable, a *data, or a node: an engine
// compound whose first argument is its *shape, and whose others are values.

// opaque makes a Go value an atomic engine term. The engine is never asked to
// write or order one.
type opaque struct{}

func (opaque) WriteTerm(io.Writer, *engine.WriteOptions, *engine.Env) error { return nil }
func (opaque) Compare(engine.Term, *engine.Env) int                         { return 0 }

// data is a ground term, which is taken apart only as far as a clause looks.
type data struct {
	opaque
	term term.Term
}

// A ref hides an unbound variable from the engine. The engine would bind it to
// each callee's variable in turn, and takes quadratic time to follow the chain.
type ref struct {
	opaque
	variable engine.Variable
}

// A shape is what a node has besides its arguments.
type shape struct {
	opaque
	name string
	// keys are those of a map, and nil for a compound.
	keys []string
	// open lets a map match a larger one. That holds only where the literal is
	// written: reached through a variable, it is a value like any other.
	open bool
}

// Single characters are the atoms that the engine does not intern.
const (
	atomNode  = engine.Atom('n')
	atomRun   = engine.Atom('r')
	atomFence = engine.Atom('f')
	atomHold  = engine.Atom('h')
	// firstPredicate is the atom of a program's first predicate.
	firstPredicate = engine.Atom(0x10000)
)

// slotBase is added to an engine variable to make its slot, which keeps it apart
// from the slots of a clause.
const slotBase = 1 << 20

var consShape = &shape{name: term.ConsName}

func shapeOf(node engine.Compound) *shape { return node.Arg(0).(*shape) }

func isSlot(t term.Term) bool {
	_, ok := t.(term.Slot)
	return ok
}

// deref follows bindings. It reports whether t was written in place.
func (m *Machine) deref(t engine.Term, env *engine.Env) (_ engine.Term, inPlace bool) {
	for inPlace = true; ; inPlace = false {
		switch v := t.(type) {
		case ref:
			t = v.variable
		case engine.Variable:
			m.spend(lookupTicks)
			t = env.Resolve(v)
			if _, unbound := t.(engine.Variable); unbound {
				return t, false
			}
		default:
			return t, inPlace
		}
	}
}

// A renaming gives each slot a fresh engine variable.
type renaming map[term.Slot]engine.Variable

func (r renaming) variable(s term.Slot) engine.Variable {
	v, ok := r[s]
	if !ok {
		v = engine.NewVariable()
		if s != term.Any {
			r[s] = v
		}
	}
	return v
}

// original undoes the numbering of an export.
func original(s term.Slot) engine.Variable { return engine.Variable(s - slotBase) }

// lower returns t as an engine value.
func lower(t term.Term, variable func(term.Slot) engine.Variable) engine.Term {
	return orData(lowerOpen(t, variable), t)
}

// load is lower for a term that was made at run time.
func (m *Machine) load(t term.Term, variable func(term.Slot) engine.Variable) engine.Term {
	w := m.weigh(t)
	if !w.Unbound {
		return &data{term: t}
	}
	m.spend(w.Size * nodeTicks / 2)
	return lower(t, variable)
}

func orData(lowered engine.Term, t term.Term) engine.Term {
	if lowered == nil {
		return &data{term: t}
	}
	return lowered
}

// lowerOpen returns nil where t is plain data.
func lowerOpen(t term.Term, variable func(term.Slot) engine.Variable) engine.Term {
	switch t := t.(type) {
	case term.Slot:
		return variable(t)
	case *term.Compound:
		if args := lowerAll(t.Args, false, variable); args != nil {
			args[0] = &shape{name: t.Name}
			return atomNode.Apply(args...)
		}
	case term.List:
		if items := lowerAll(t, false, variable); items != nil {
			var list engine.Term = &data{term: term.List{}}
			for _, item := range slices.Backward(items[1:]) {
				list = atomNode.Apply(consShape, item, list)
			}
			return list
		}
	case term.Map:
		return lowerMap(t, false, variable)
	case term.OpenMap:
		return lowerMap(t, true, variable)
	}
	return nil
}

func lowerMap(fields []term.Field, open bool, variable func(term.Slot) engine.Variable) engine.Term {
	s := &shape{keys: make([]string, len(fields)), open: open}
	values := make([]term.Term, len(fields))
	for i, f := range fields {
		s.keys[i], values[i] = f.Key, f.Value
	}
	args := lowerAll(values, open, variable)
	if args == nil {
		return nil
	}
	args[0] = s
	return atomNode.Apply(args...)
}

// lowerAll leaves room for a shape before the values. Unless forced, it returns
// nil where they are all plain data.
func lowerAll(ts []term.Term, force bool, variable func(term.Slot) engine.Variable) []engine.Term {
	var out []engine.Term
	if force {
		out = make([]engine.Term, len(ts)+1)
	}
	for i, t := range ts {
		if lowered := lowerOpen(t, variable); lowered != nil {
			if out == nil {
				out = make([]engine.Term, len(ts)+1)
			}
			out[i+1] = lowered
		}
	}
	for i := 1; i < len(out); i++ {
		out[i] = orData(out[i], ts[i-1])
	}
	return out
}

// An exporter turns engine values into terms, and unbound variables into slots.
type exporter struct {
	m   *Machine
	env *engine.Env
	// anonymous makes every variable term.Any.
	anonymous bool
	// unbound reports that a variable was met.
	unbound bool
}

func (m *Machine) export(t engine.Term, env *engine.Env) term.Term {
	x := exporter{m: m, env: env}
	return x.term(t, false, 0)
}

// term keeps open maps open if t is a pattern.
func (x *exporter) term(t engine.Term, pattern bool, depth int) term.Term {
	t, inPlace := x.m.deref(t, x.env)
	switch t := t.(type) {
	case *data:
		x.m.spend(1)
		return t.term
	case engine.Variable:
		x.unbound = true
		if x.anonymous {
			return term.Any
		}
		return term.Slot(t) + slotBase
	}
	node := t.(engine.Compound)
	pattern, depth = pattern && inPlace, x.m.descend(depth)
	if isCons(node) {
		return x.list(node, pattern, depth)
	}
	s, n := shapeOf(node), node.Arity()-1
	x.m.spend(nodeTicks + n)
	if s.keys == nil {
		args := make([]term.Term, n)
		for i := range args {
			args[i] = x.term(node.Arg(i+1), pattern, depth)
		}
		return &term.Compound{Name: s.name, Args: args}
	}
	fields := make([]term.Field, n)
	for i, key := range s.keys {
		fields[i] = term.Field{Key: key, Value: x.term(node.Arg(i+1), pattern, depth)}
	}
	if pattern && s.open {
		return term.OpenMap(fields)
	}
	return term.Map(fields)
}

func isCons(node engine.Compound) bool {
	return node.Arity() == 3 && shapeOf(node).name == term.ConsName
}

func (x *exporter) list(node engine.Compound, pattern bool, depth int) term.Term {
	var items term.List
	for {
		x.m.spend(nodeTicks)
		items = append(items, x.term(node.Arg(1), pattern, depth))
		rest, inPlace := x.m.deref(node.Arg(2), x.env)
		pattern = pattern && inPlace
		next, ok := rest.(engine.Compound)
		if ok && isCons(next) {
			node = next
			continue
		}
		tail := x.term(rest, pattern, depth)
		x.m.allocate(breadth(tail) * termBytes)
		return prepend(items, tail)
	}
}

// prepend returns the list that starts with items, which it may keep, and goes
// on with tail.
func prepend(items term.List, tail term.Term) term.Term {
	if rest, ok := tail.(term.List); ok {
		return append(items, rest...)
	}
	for _, item := range slices.Backward(items) {
		tail = term.New(term.ConsName, item, tail)
	}
	return tail
}
