package logic

import (
	"github.com/comity/comity/pkg/term"
)

// termBuiltins test, compare and take apart terms of any kind.
func termBuiltins() map[string]builtin {
	return map[string]builtin{
		"true otherwise": {test: func(*Machine, []term.Term) bool { return true }},
		"fail false":     {test: func(*Machine, []term.Term) bool { return false }},
		"throw":          {modes: "*", test: throwBall},

		"var":      typeTest(isSlot),
		"nonvar":   typeTest(func(t term.Term) bool { return !isSlot(t) }),
		"atom":     typeTest(isAtom),
		"string":   typeTest(isA[term.Text]),
		"number":   typeTest(isNumber),
		"integer":  typeTest(isInteger),
		"float":    typeTest(func(t term.Term) bool { return isNumber(t) && !isInteger(t) }),
		"atomic":   typeTest(isAtomic),
		"compound": typeTest(isCompound),
		"callable": typeTest(func(t term.Term) bool { return isAtom(t) || isCompound(t) }),
		"is_list":  typeTest(isA[term.List]),
		"is_map":   typeTest(isA[term.Map]),
		"ground":   {modes: "+", test: func(m *Machine, a []term.Term) bool { return !m.weigh(a[0]).Unbound }},

		"==":  {modes: "++", test: func(m *Machine, a []term.Term) bool { return m.equal(a[0], a[1]) }},
		`\==`: {modes: "++", test: func(m *Machine, a []term.Term) bool { return !m.equal(a[0], a[1]) }},
		"@<":  orderTest(func(order int) bool { return order < 0 }),
		"@>":  orderTest(func(order int) bool { return order > 0 }),
		"@=<": orderTest(func(order int) bool { return order <= 0 }),
		"@>=": orderTest(func(order int) bool { return order >= 0 }),
		"compare": {modes: "-++", test: func(m *Machine, a []term.Term) bool {
			a[0] = [...]term.Term{term.Text("<"), term.Text("="), term.Text(">")}[m.compare(a[1], a[2])+1]
			return true
		}},

		"functor": {modes: "+--", general: "$functor", test: func(_ *Machine, a []term.Term) bool {
			name, args := decompose(a[0])
			a[1], a[2] = name, term.Int(len(args))
			return true
		}},
		"=..": {modes: "??", test: univ},
		"arg": {
			modes: "?+-",
			each:  func(m *Machine, a []term.Term) func() bool { return eachItem(m.arguments(a[1]), 1, &a[0], &a[2]) },
			test:  func(m *Machine, a []term.Term) bool { return m.item(m.arguments(a[1]), 1, a[0], &a[2]) },
		},
	}
}

func throwBall(m *Machine, a []term.Term) bool {
	if isSlot(a[0]) {
		m.raise(instantiationError)
	}
	panic(thrown{a[0]})
}

func typeTest(holds func(term.Term) bool) builtin {
	return builtin{modes: "+", test: func(m *Machine, a []term.Term) bool {
		m.chargeAtom(a[0])
		return holds(a[0])
	}}
}

func orderTest(holds func(order int) bool) builtin {
	return builtin{modes: "++", test: func(m *Machine, a []term.Term) bool { return holds(m.compare(a[0], a[1])) }}
}

func isA[T term.Term](t term.Term) bool {
	_, ok := t.(T)
	return ok
}

func isAtom(t term.Term) bool {
	switch t := t.(type) {
	case term.Text, term.Bool, term.Null:
		return true
	case term.List:
		return len(t) == 0
	}
	return false
}

// isAtomic counts the inert variable of a message, which has no parts.
func isAtomic(t term.Term) bool { return isAtom(t) || isNumber(t) || isA[term.Var](t) }

func isCompound(t term.Term) bool { return isA[*term.Compound](t) || isA[term.List](t) && !isAtom(t) }

// decompose treats a map like an atomic term.
func decompose(t term.Term) (name term.Term, args []term.Term) {
	switch whole := t.(type) {
	case *term.Compound:
		return term.Text(whole.Name), whole.Args
	case term.List:
		if len(whole) > 0 {
			return term.Text(term.ConsName), []term.Term{whole[0], whole[1:]}
		}
	}
	return t, nil
}

func (m *Machine) arguments(t term.Term) []term.Term {
	if !isCompound(t) {
		m.wrongType("compound", t)
	}
	_, args := decompose(t)
	return args
}

func univ(m *Machine, a []term.Term) bool {
	if !isSlot(a[0]) {
		name, args := decompose(a[0])
		a[1] = m.joined(term.List{name}, args)
		return true
	}
	list := m.list(a[1])
	switch {
	case len(list) == 0:
		m.outOfDomain("non_empty_list", list)
	case len(list) == 1 && !isSlot(list[0]) && !isCompound(list[0]):
		a[0] = list[0]
		return true
	case !isA[term.Text](list[0]):
		m.wrongType("atom", list[0])
	}
	// A cell with a list for its tail is a copy of that list.
	m.allocate((len(list) + breadth(list[len(list)-1])) * termBytes)
	a[0] = term.New(string(list[0].(term.Text)), list[1:]...)
	return true
}
