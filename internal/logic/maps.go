package logic

import (
	"slices"

	"github.com/comity/comity/pkg/term"
)

// mapBuiltins read and extend JSON objects.
func mapBuiltins() map[string]builtin {
	return map[string]builtin{
		"field": {
			modes: "?+-",
			each: func(m *Machine, a []term.Term) func() bool {
				if isSlot(a[1]) {
					m.raise(instantiationError)
				}
				return eachField(a[1], &a[0], &a[2])
			},
			test: func(m *Machine, a []term.Term) bool {
				a[2] = m.field(a[0], a[1])
				return a[2] != nil
			},
		},
		"put": function("+++-", func(m *Machine, a []term.Term) term.Term { return m.put(m.path(a[0]), a[1], a[2], 0) }),
	}
}

// eachField steps through a map's fields, or returns nil if the key is given.
func eachField(t term.Term, key, value *term.Term) func() bool {
	if !isSlot(*key) {
		return nil
	}
	fields, _ := t.(term.Map)
	return count(len(fields), func(i int) { *key, *value = term.Text(fields[i].Key), fields[i].Value })
}

// get returns nil for a missing key.
func (m *Machine) get(fields term.Map, key string) term.Term {
	m.spend(searchTicks(len(fields), key))
	value, _ := fields.Get(key)
	return value
}

func (m *Machine) path(t term.Term) term.List {
	if isA[term.List](t) {
		return m.list(t)
	}
	return term.List{t}
}

// field follows a key, or a list of keys and indexes. It returns nil if they
// lead nowhere.
func (m *Machine) field(path, t term.Term) term.Term {
	for _, part := range m.path(path) {
		switch part := part.(type) {
		case term.Text:
			fields, _ := t.(term.Map)
			t = m.get(fields, string(part))
		case term.Int:
			if list, _ := t.(term.List); !m.item(list, 0, part, &t) {
				return nil
			}
		default:
			m.wrongType("key", part)
		}
	}
	return t
}

// put makes the maps that are missing along the path.
func (m *Machine) put(path term.List, t, value term.Term, depth int) term.Term {
	if len(path) == 0 {
		return value
	}
	fields, ok := t.(term.Map)
	if !ok {
		m.wrongType("map", t)
	}
	key, ok := path[0].(term.Text)
	if !ok {
		m.wrongType("key", path[0])
	}
	m.spend(searchTicks(len(fields), string(key)))
	m.allocate((len(fields) + 1) * 2 * termBytes)
	out := append(make(term.Map, 0, len(fields)+1), fields...)
	i := slices.IndexFunc(out, func(f term.Field) bool { return f.Key == string(key) })
	if i < 0 {
		i, out = len(out), append(out, term.Field{Key: string(key), Value: term.Map{}})
	}
	out[i].Value = m.put(path[1:], out[i].Value, value, m.descend(depth))
	return out
}
