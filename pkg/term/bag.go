package term

import "slices"

// An Entry is one term in a [Bag]. It must not change once inserted, and may be
// in several bags.
type Entry struct {
	Seq  uint64 // orders the bag, and is unique in it
	Size int    // the bytes that the caller charges for the term
	Term Term
}

// A Bag is a multiset of terms, ordered by [Entry.Seq] and indexed for matching.
// The zero value is an empty bag. Copy one with [Bag.Clone].
//
// A Bag is not safe for concurrent use, even by readers alone: a lookup may
// build an index. The slices that it returns are views, which the caller must
// not change, and which are valid until the next Insert or Delete.
type Bag struct {
	few  []*Entry  // the entries of a small bag, in order
	many *bagIndex // those of a large one, in place of few
	size int
}

const (
	// A bag is indexed above growAbove entries and until it is down to
	// shrinkAt. The gap keeps one that hovers from being rebuilt.
	growAbove = 12
	shrinkAt  = 4
	// keptRoom is the most entries that an emptied bag keeps room for.
	keptRoom = 8
)

// Len returns the number of entries.
func (b *Bag) Len() int {
	if b.many != nil {
		return b.many.all.len()
	}
	return len(b.few)
}

// Size returns the sum of the entries' sizes.
func (b *Bag) Size() int { return b.size }

// Entries returns a view of all the entries, oldest first.
func (b *Bag) Entries() []*Entry {
	if b.many != nil {
		return b.many.all.dense()
	}
	return slices.Clip(b.few)
}

// Insert adds e, whose Seq no entry of the bag may have. It is cheapest when
// that Seq is the highest.
func (b *Bag) Insert(e *Entry) {
	b.size += e.Size
	if b.many == nil && len(b.few) == growAbove {
		b.few, b.many = nil, newBagIndex(b.few)
	}
	if b.many != nil {
		b.many.insert(e)
		return
	}
	i := len(b.few)
	b.few = append(b.few, e)
	for ; i > 0 && b.few[i-1].Seq > e.Seq; i-- {
		b.few[i-1], b.few[i] = e, b.few[i-1]
	}
}

// Delete removes the entry that has e's Seq, if there is one.
func (b *Bag) Delete(e *Entry) {
	if b.many != nil {
		if held := b.many.delete(e.Seq); held != nil {
			b.size -= held.Size
		}
		if b.Len() <= shrinkAt {
			b.few, b.many = slices.Clone(b.Entries()), nil
		}
		return
	}
	for i, held := range b.few {
		if held.Seq == e.Seq {
			b.size -= held.Size
			if b.few = slices.Delete(b.few, i, i+1); len(b.few) == 0 && cap(b.few) > keptRoom {
				b.few = nil
			}
			return
		}
	}
}

// Candidates returns a view, oldest first, of the entries that match pattern
// and perhaps of others. A slot that is bound in binds narrows the search as
// its binding would. It allocates only to build an index on first use.
func (b *Bag) Candidates(pattern Term, binds []Term) []*Entry {
	if b.many == nil {
		return slices.Clip(b.few)
	}
	few, many := b.many.find(pattern, binds)
	if many != nil {
		return many.dense()
	}
	return few
}

// First returns the oldest entry that matches pattern, and leaves the bindings
// of that [Match] in binds. If there is none it returns nil, with binds unchanged.
func (b *Bag) First(pattern Term, binds []Term) *Entry {
	entries := b.few
	if b.many != nil {
		var many *run
		if entries, many = b.many.find(pattern, binds); many != nil {
			entries = many.sparse()
		}
	}
	if len(entries) == 0 {
		return nil
	}
	var room [32]int32
	unbound := room[:0]
	for i, bound := range binds {
		if bound == nil {
			unbound = append(unbound, int32(i))
		}
	}
	for _, e := range entries {
		if e == nil {
			continue
		}
		if Match(pattern, e.Term, binds) {
			return e
		}
		for _, i := range unbound {
			binds[i] = nil
		}
	}
	return nil
}

// Clone returns a bag with the same entries, which changes independently of b.
func (b *Bag) Clone() Bag {
	switch entries := b.Entries(); {
	case len(entries) == 0:
		return Bag{}
	case len(entries) <= growAbove:
		return Bag{few: slices.Clone(entries), size: b.size}
	default:
		return Bag{many: newBagIndex(entries), size: b.size}
	}
}
