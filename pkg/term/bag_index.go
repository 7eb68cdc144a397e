package term

import "slices"

// A bagIndex holds the entries of a large bag at three levels: all of them, each
// family of one name and arity, and within a family those that agree on the
// parts that some pattern fixed. The last two are built when first needed.
// Hashes stand in for keys, since a collision only adds candidates.
type bagIndex struct {
	all      run
	families table // has no buckets before the first lookup
}

// A shapeIndex groups a family's entries by their parts at some paths. It
// leaves out those that lack one.
type shapeIndex struct {
	shape shape
	table table
}

const (
	// fewCandidates are cheaper to try than to narrow down further.
	fewCandidates = 4
	// maxIndexes bounds the memory and the upkeep of one family.
	maxIndexes = 8
)

func newBagIndex(ordered []*Entry) *bagIndex {
	room := len(ordered) + len(ordered)/4
	x := &bagIndex{all: run{entries: make([]*Entry, 0, room), seqs: make([]uint64, 0, room)}}
	for _, e := range ordered {
		x.all.insert(e)
	}
	return x
}

func (x *bagIndex) insert(e *Entry) {
	x.all.insert(e)
	if x.families.buckets == nil {
		return
	}
	if family := x.families.insert(familyHash(e.Term), e); family != nil {
		for i := range family.indexes {
			family.indexes[i].insert(e)
		}
	}
}

func (x *shapeIndex) insert(e *Entry) {
	if hash, ok := x.shape.hash(e.Term, nil); ok {
		x.table.insert(hash, e)
	}
}

func (x *bagIndex) delete(seq uint64) *Entry {
	e := x.all.delete(seq)
	if e == nil || x.families.buckets == nil {
		return e
	}
	if family := x.families.delete(familyHash(e.Term), e); family != nil {
		for i := range family.indexes {
			index := &family.indexes[i]
			if hash, ok := index.shape.hash(e.Term, nil); ok {
				index.table.delete(hash, e)
			}
		}
	}
	return e
}

// find returns the candidates for pattern, as a slice or else as a run.
func (x *bagIndex) find(pattern Term, binds []Term) ([]*Entry, *run) {
	if pattern, binds = resolve(pattern, binds); pattern == nil {
		return nil, &x.all
	}
	if x.families.buckets == nil {
		x.families = newTable()
		for _, e := range x.all.dense() {
			x.families.insert(familyHash(e.Term), e)
		}
	}
	few, family := x.families.find(familyHash(pattern))
	if family == nil || family.len() <= fewCandidates {
		return few, family
	}
	best := family
	for i := 0; i < len(family.indexes) || family.addIndex(pattern, binds); i++ {
		index := &family.indexes[i]
		hash, ok := index.shape.hash(pattern, binds)
		if !ok {
			continue
		}
		few, many := index.table.find(hash)
		if many == nil || many.len() <= fewCandidates {
			return few, many
		}
		if many.len() < best.len() {
			best = many
		}
	}
	return nil, best
}

// addIndex indexes a family by all that pattern fixes. It reports false if that
// is nothing, if there is such an index already, or if there is no room.
func (r *run) addIndex(pattern Term, binds []Term) bool {
	if len(r.indexes) == maxIndexes {
		return false
	}
	var fixed shapeFinder
	fixed.visit(pattern, binds, path{})
	wanted := shape(fixed.paths[:fixed.count])
	if len(wanted) == 0 {
		return false
	}
	for i := range r.indexes {
		if slices.Equal(r.indexes[i].shape, wanted) {
			return false
		}
	}
	index := shapeIndex{shape: make(shape, len(wanted)), table: newTable()}
	copy(index.shape, wanted)
	for _, e := range r.dense() {
		index.insert(e)
	}
	r.indexes = append(r.indexes, index)
	return true
}

// A shape is the places where a pattern is fixed.
type shape []path

// A path leads from the top of a term to one part of it.
type path struct {
	steps    [4]step
	length   int
	nameOnly bool // the part is a compound, and only its name and arity are fixed
}

// A step goes to an argument or an element by position, or to a value by key.
type step struct {
	position int // byKey for a map
	key      string
}

const byKey = -1

func (p path) then(s step) path {
	p.steps[p.length] = s
	p.length++
	return p
}

// follow returns the part of t that s leads to, or nil.
func (s *step) follow(t Term) Term {
	if s.position == byKey {
		value, _ := fieldsOf(t).Get(s.key)
		return value
	}
	if parts := positionalParts(t); s.position < len(parts) {
		return parts[s.position]
	}
	return nil
}

// positionalParts returns a compound's arguments or a list's elements. A cell
// has none, as its positions are not those of the lists that it matches.
func positionalParts(t Term) []Term {
	if c, ok := t.(*Compound); ok && !c.isCons() {
		return c.Args
	}
	list, _ := t.(List)
	return list
}

// resolve replaces a slot by its binding, or by nil if it has none. It also
// returns the bindings that hold inside the result.
func resolve(t Term, binds []Term) (Term, []Term) {
	if slot, ok := t.(Slot); ok {
		return slot.binding(binds), nil
	}
	return t, binds
}

// hash combines the parts of t at each path. It reports false unless all of
// them exist and are fixed.
func (s shape) hash(t Term, binds []Term) (sum uint64, ok bool) {
	for i := range s {
		part, inner := t, binds
		for j := range s[i].length {
			part, inner = resolve(s[i].steps[j].follow(part), inner)
		}
		var hash uint64
		if !s[i].nameOnly {
			hash, ok = hashTerm(part, inner)
		} else if _, ok = part.(*Compound); ok {
			ok = positionalParts(part) != nil
			hash = familyHash(part)
		}
		if !ok {
			return 0, false
		}
		sum = mix(sum, hash)
	}
	return sum, true
}

// A shapeFinder collects the first few fixed parts of a pattern.
type shapeFinder struct {
	paths [6]path
	count int
}

func (f *shapeFinder) visit(t Term, binds []Term, at path) {
	if f.count == len(f.paths) {
		return
	}
	if _, fixed := hashTerm(t, binds); fixed {
		f.paths[f.count] = at
		f.count++
		return
	}
	parts := positionalParts(t)
	if at.length < len(at.steps) {
		for i, part := range parts {
			f.visit(part, binds, at.then(step{position: i}))
		}
		for _, field := range fieldsOf(t) {
			f.visit(field.Value, binds, at.then(step{position: byKey, key: field.Key}))
		}
	}
	if _, ok := t.(*Compound); ok && parts != nil && at.length > 0 && f.count < len(f.paths) {
		at.nameOnly = true
		f.paths[f.count] = at
		f.count++
	}
}
