package logic

import (
	"math/bits"
	"slices"

	"github.com/comity/comity/pkg/term"
)

// listBuiltins take a few ticks for each element, where clauses would take
// several steps.
func listBuiltins() map[string]builtin {
	return map[string]builtin{
		"member @": {modes: "-+", general: "$member", each: func(_ *Machine, a []term.Term) func() bool {
			list, _ := a[1].(term.List)
			return count(len(list), func(i int) { a[0] = list[i] })
		}},
		"length": function("+-", func(m *Machine, a []term.Term) term.Term {
			if !isA[term.List](a[0]) {
				m.wrongType("list", a[0])
			}
			return term.Int(breadth(a[0]))
		}).orElse("$length"),
		"append": function("++-", func(m *Machine, a []term.Term) term.Term {
			front, ok := a[0].(term.List)
			if !ok {
				return nil
			}
			m.allocate(breadth(a[1]) * termBytes)
			return prepend(m.joined(front), a[1])
		}).orElse("$append"),
		"reverse": function("+-", func(m *Machine, a []term.Term) term.Term {
			list := m.joined(m.list(a[0]))
			slices.Reverse(list)
			return list
		}),
		"last": function("+-", func(m *Machine, a []term.Term) term.Term {
			if list := m.list(a[0]); len(list) > 0 {
				return list[len(list)-1]
			}
			return nil
		}),
		"nth0":    nth(0),
		"nth1":    nth(1),
		"numlist": function("++-", numlist),
		"flatten": function("+-", func(m *Machine, a []term.Term) term.Term {
			m.allocate(m.weigh(a[0]).Size * termBytes / 2)
			return flatten(nil, a[0])
		}),

		"sort":        function("+-", func(m *Machine, a []term.Term) term.Term { return m.sorted(a[0], 0, "@<") }),
		"msort":       function("+-", func(m *Machine, a []term.Term) term.Term { return m.sorted(a[0], 0, "@=<") }),
		"keysort":     function("+-", keysort),
		"list_to_set": function("+-", listToSet),

		"subtract":     filter(false).orElse("$subtract"),
		"intersection": filter(true).orElse("$intersection"),
		"$arguments":   function("++-", func(m *Machine, a []term.Term) term.Term { return m.column(a[1], m.integer(a[0])) }),

		"sum_list sumlist": fold("+", term.Int(0)),
		"max_list":         fold("max", nil),
		"min_list":         fold("min", nil),
	}
}

// longListBuiltins share their names with shorter forms.
func longListBuiltins() map[string]builtin {
	return map[string]builtin{
		"sort":               function("+++-", sortBy),
		"atomic_list_concat": {modes: "?+?", test: joinOrSplit},
	}
}

func nth(base int) builtin {
	return builtin{
		modes: "?+-",
		each:  func(m *Machine, a []term.Term) func() bool { return eachItem(m.list(a[1]), base, &a[0], &a[2]) },
		test:  func(m *Machine, a []term.Term) bool { return m.item(Parts(a[1]), base, a[0], &a[2]) },
	}
}

// eachItem steps through the items, or returns nil if the index is given.
func eachItem(items []term.Term, base int, index, item *term.Term) func() bool {
	if !isSlot(*index) {
		return nil
	}
	return count(len(items), func(i int) { *index, *item = term.Int(i+base), items[i] })
}

func (m *Machine) item(items []term.Term, base int, index term.Term, item *term.Term) bool {
	i := m.integer(index)
	if i < base || i-base >= len(items) {
		return false
	}
	*item = items[i-base]
	return true
}

func numlist(m *Machine, a []term.Term) term.Term {
	low, high := m.integer(a[0]), m.integer(a[1])
	if high < low {
		return nil
	}
	n := int(min(uint(high-low), MaxMemory)) + 1
	m.allocate(n * 2 * termBytes)
	list := make(term.List, n)
	for i := range list {
		list[i] = term.Int(low + i)
	}
	return list
}

func flatten(out term.List, t term.Term) term.List {
	list, ok := t.(term.List)
	if !ok {
		return append(out, t)
	}
	for _, item := range list {
		out = flatten(out, item)
	}
	return out
}

// filter keeps the items of one list that are in another, or those that are not.
func filter(in bool) builtin {
	return function("++-", func(m *Machine, a []term.Term) term.Term {
		others := m.list(a[1])
		return slices.DeleteFunc(m.joined(m.list(a[0])), func(item term.Term) bool {
			return in != slices.ContainsFunc(others, func(other term.Term) bool {
				m.spend(1)
				return m.equal(item, other)
			})
		})
	})
}

func keysort(m *Machine, a []term.Term) term.Term {
	for _, item := range m.list(a[0]) {
		if id, _ := indicatorOf(item); id != (indicator{"-", 2}) {
			m.wrongType("pair", item)
		}
	}
	return m.sorted(a[0], 1, "@=<")
}

func sortBy(m *Machine, a []term.Term) term.Term {
	order, _ := a[1].(term.Text)
	if !slices.Contains([]term.Text{"@<", "@=<", "@>", "@>="}, order) {
		m.outOfDomain("order", a[1])
	}
	return m.sorted(a[2], m.integer(a[0]), order)
}

// sorted orders a list by the given argument of its items, or by all of each if
// that is zero. The strict orders drop duplicates.
func (m *Machine) sorted(t term.Term, key int, order term.Text) term.List {
	items := m.list(t)
	keys := items
	if key != 0 {
		keys = m.column(items, key)
	}
	ranks := m.rank(keys, order[1] == '>', len(order) == 2)
	return pick(items, ranks)
}

// column returns the nth argument of each item of a list.
func (m *Machine) column(t term.Term, n int) term.List {
	column := m.joined(m.list(t))
	for i, item := range column {
		if !m.item(m.arguments(item), 1, term.Int(n), &column[i]) {
			m.outOfDomain("argument_number", term.Int(n))
		}
	}
	return column
}

// rank returns the indexes of keys in their stable order.
func (m *Machine) rank(keys term.List, descending, distinct bool) []int {
	before := m.fuel
	m.spend(m.weigh(keys).sorting)
	m.spend((before - m.fuel) * 2 * bits.Len(uint(len(keys))))
	m.allocate(len(keys) * 2 * termBytes)

	ranks := make([]int, len(keys))
	for i := range ranks {
		ranks[i] = i
	}
	slices.SortFunc(ranks, func(i, j int) int {
		order := m.order(keys[i], keys[j])
		if descending {
			order = -order
		}
		if order == 0 {
			return i - j
		}
		return order
	})
	if distinct {
		ranks = slices.CompactFunc(ranks, func(i, j int) bool { return term.Equal(keys[i], keys[j]) })
	}
	return ranks
}

// order is [term.Compare] for keys that rank has paid for. That covers plain
// keys only, since a map is taken apart in full at every comparison.
func (m *Machine) order(a, b term.Term) int {
	if isA[term.Int](a) && isA[term.Int](b) || isA[term.Text](a) && isA[term.Text](b) {
		return term.Compare(a, b)
	}
	return m.compare(a, b)
}

func pick(items term.List, indexes []int) term.List {
	out := make(term.List, len(indexes))
	for i, index := range indexes {
		out[i] = items[index]
	}
	return out
}

func listToSet(m *Machine, a []term.Term) term.Term {
	items := m.list(a[0])
	firsts := m.rank(items, false, true)
	slices.Sort(firsts)
	return pick(items, firsts)
}

// fold applies an arithmetic function along a list. With no start it fails on [].
func fold(name string, start term.Term) builtin {
	return function("+-", func(m *Machine, a []term.Term) term.Term {
		result := start
		for _, item := range m.list(a[0]) {
			if n := m.eval(item, 0); result == nil {
				result = n
			} else {
				result = m.binary(name, result, n)
			}
		}
		return result
	})
}
