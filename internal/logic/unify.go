package logic

import (
	"slices"

	"github.com/ichiban/prolog/engine"

	"github.com/comity/comity/pkg/term"
)

// A unifier extends an environment. Its methods loop on a last argument, so a
// long list takes no stack.
type unifier struct {
	m   *Machine
	env *engine.Env
	// linear skips the occurs check. No cycle can form if one side's variables
	// are fresh and each occurs once, as in a compiled head.
	linear bool
}

// An operand is one side of a unification.
type operand struct {
	term engine.Term
	// inPlace holds until a variable has been followed; see shape.open.
	inPlace bool
}

func (u *unifier) resolve(o operand) operand {
	t, inPlace := u.m.deref(o.term, u.env)
	return operand{t, o.inPlace && inPlace}
}

func (o operand) arg(i int) operand { return operand{o.term.(engine.Compound).Arg(i + 1), o.inPlace} }

func (o operand) open() bool { return o.inPlace && shapeOf(o.term.(engine.Compound)).open }

func (u *unifier) unify(a, b engine.Term) bool {
	return u.operands(operand{a, true}, operand{b, true}, 0)
}

func (u *unifier) operands(a, b operand, depth int) bool {
	for {
		u.m.spend(2)
		a, b = u.resolve(a), u.resolve(b)
		if v, ok := b.term.(engine.Variable); ok {
			return u.bind(v, a.term)
		}
		switch t := a.term.(type) {
		case engine.Variable:
			return u.bind(t, b.term)
		case *data:
			return u.match(b, t.term, depth)
		}
		if t, ok := b.term.(*data); ok {
			return u.match(a, t.term, depth)
		}
		x, y := a.term.(engine.Compound), b.term.(engine.Compound)
		if shapeOf(x).keys != nil || shapeOf(y).keys != nil {
			return u.maps(a, b, u.m.descend(depth))
		}
		if x.Arity() != y.Arity() || !u.m.sameName(shapeOf(x).name, shapeOf(y).name) {
			return false
		}
		last := x.Arity() - 2
		for i := range last {
			if !u.operands(a.arg(i), b.arg(i), u.m.descend(depth)) {
				return false
			}
		}
		a, b = a.arg(last), b.arg(last)
	}
}

func (m *Machine) sameName(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	m.spend(len(a) / copyBytes)
	return a == b
}

func (u *unifier) maps(a, b operand, depth int) bool {
	if u.loose(a) || u.loose(b) {
		return u.looseMaps(a, b, depth)
	}
	few, many := shapeOf(a.term.(engine.Compound)).keys, shapeOf(b.term.(engine.Compound)).keys
	if len(few) > len(many) {
		a, b, few, many = b, a, many, few
	}
	if few == nil || many == nil || len(few) < len(many) && !a.open() {
		return false
	}
	for i, key := range few {
		u.m.spend(searchTicks(len(many), key))
		j := slices.Index(many, key)
		if j < 0 || !u.operands(a.arg(i), b.arg(j), depth) {
			return false
		}
	}
	return true
}

// searchTicks is the most that looking for a key among n others can take.
func searchTicks(n int, key string) int { return 1 + n*(1+len(key)/copyBytes)/4 }

// match unifies a value with a ground term.
func (u *unifier) match(p operand, t term.Term, depth int) bool {
	for {
		u.m.spend(2)
		p = u.resolve(p)
		switch v := p.term.(type) {
		case engine.Variable:
			return u.bind(v, &data{term: t})
		case *data:
			return u.m.equal(v.term, t)
		}
		node := p.term.(engine.Compound)
		if shapeOf(node).keys != nil {
			fields, ok := t.(term.Map)
			return ok && u.matchMap(p, fields, u.m.descend(depth))
		}
		switch whole := t.(type) {
		case term.List:
			if len(whole) == 0 || !isCons(node) || !u.match(p.arg(0), whole[0], u.m.descend(depth)) {
				return false
			}
			p, t = p.arg(1), whole[1:]
		case *term.Compound:
			if len(whole.Args) != node.Arity()-1 || !u.m.sameName(whole.Name, shapeOf(node).name) {
				return false
			}
			last := len(whole.Args) - 1
			for i, arg := range whole.Args[:last] {
				if !u.match(p.arg(i), arg, u.m.descend(depth)) {
					return false
				}
			}
			p, t = p.arg(last), whole.Args[last]
		default:
			return false
		}
	}
}

func (u *unifier) matchMap(p operand, fields term.Map, depth int) bool {
	keys := shapeOf(p.term.(engine.Compound)).keys
	if len(keys) != len(fields) && !p.open() {
		if !u.loose(p) {
			return false
		}
		u.env = u.m.doubt(u.env)
	}
	for i, key := range keys {
		value := u.m.get(fields, key)
		if value == nil || !u.match(p.arg(i), value, depth) {
			return false
		}
	}
	return true
}

func (u *unifier) bind(v engine.Variable, t engine.Term) bool {
	switch w := t.(type) {
	case engine.Variable:
		if v == w {
			return true
		}
		// The younger refers to the older, which keeps chains short.
		v, t = max(v, w), ref{variable: min(v, w)}
	case engine.Compound:
		if !u.linear && u.m.occurs(t, u.env, 0, isVariable(v)) {
			u.m.Stop(term.Text("cyclicTerm"))
		}
	}
	if u.m.explorer != nil && u.m.narrows(v, t, u.env) {
		u.env = u.m.doubt(u.env)
	}
	u.m.chargeEngine(0, 1)
	u.env, _ = u.env.Unify(v, t)
	return true
}

func isVariable(v engine.Variable) func(engine.Term) bool {
	return func(t engine.Term) bool {
		w, ok := t.(engine.Variable)
		return ok && w == v
	}
}

// occurs reports whether t, or a value in it that is not plain data, satisfies is.
func (m *Machine) occurs(t engine.Term, env *engine.Env, depth int, is func(engine.Term) bool) bool {
	for {
		m.spend(1)
		if t, _ = m.deref(t, env); is(t) {
			return true
		}
		node, ok := t.(engine.Compound)
		if !ok || node.Arity() == 1 {
			return false
		}
		last := node.Arity() - 1
		for i := 1; i < last; i++ {
			if m.occurs(node.Arg(i), env, m.descend(depth), is) {
				return true
			}
		}
		t = node.Arg(last)
	}
}

// A mark is a variable that is bound as the search passes some point. It is
// bound in just the environments that have not backtracked over that point.
type mark engine.Variable

var marked = &data{term: term.Null{}}

func newMark() mark { return mark(engine.NewVariable()) }

func (m *Machine) pass(k mark, env *engine.Env) *engine.Env {
	m.chargeEngine(0, 1)
	env, _ = env.Unify(engine.Variable(k), marked)
	return env
}

func (m *Machine) passed(k mark, env *engine.Env) bool {
	m.spend(lookupTicks)
	return env.Resolve(engine.Variable(k)) == engine.Term(marked)
}
