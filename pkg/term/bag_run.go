package term

import (
	"cmp"
	"slices"
)

// A run is a sequence of entries in order of Seq. It puts off moving entries
// until it must: a deletion leaves a hole, and an entry that comes out of order
// waits at the end.
type run struct {
	entries []*Entry // nil is a hole; those past len(seqs) are waiting
	seqs    []uint64 // of the ordered entries, holes included
	holes   int
	head    int // the entries before it are all holes

	indexes []shapeIndex // only in the run of a family
}

func (r *run) len() int { return len(r.entries) - r.holes }

func (r *run) insert(e *Entry) {
	n := len(r.seqs)
	if n == len(r.entries) && (n == 0 || r.seqs[n-1] < e.Seq) {
		r.entries, r.seqs = append(r.entries, e), append(r.seqs, e.Seq)
	} else if i, found := r.search(e.Seq); found && r.entries[i] == nil {
		r.entries[i], r.holes, r.head = e, r.holes-1, min(r.head, i) // a deletion undone
	} else {
		r.entries = append(r.entries, e)
	}
}

// search finds seq among the ordered entries.
func (r *run) search(seq uint64) (i int, found bool) {
	last := len(r.seqs) - 1
	if last < r.head || seq < r.seqs[0] || seq > r.seqs[last] {
		return 0, false
	}
	if r.seqs[r.head] == seq {
		return r.head, true
	}
	// Seqs are distinct integers, so the distance from either end's bounds the
	// place. With few gaps that leaves little to search.
	low := last - int(min(r.seqs[last]-seq, uint64(last)))
	high := int(min(seq-r.seqs[0], uint64(last)))
	i, found = slices.BinarySearch(r.seqs[low:high+1], seq)
	return low + i, found
}

// delete removes and returns the entry that has seq, if there is one.
func (r *run) delete(seq uint64) *Entry {
	r.order()
	i, found := r.search(seq)
	if !found || r.entries[i] == nil {
		return nil
	}
	e := r.entries[i]
	r.entries[i] = nil
	r.holes++
	n := len(r.entries)
	for ; n > 0 && r.entries[n-1] == nil; n-- {
		r.holes--
	}
	r.entries, r.seqs, r.head = r.entries[:n], r.seqs[:n], min(r.head, n)
	for r.head < n && r.entries[r.head] == nil {
		r.head++
	}
	if r.holes > r.len() || r.isOversized() {
		r.compact()
	}
	return e
}

func (r *run) isOversized() bool { return cap(r.entries) > 6*r.len()+16 }

// order merges in the entries that are waiting.
func (r *run) order() {
	if len(r.seqs) < len(r.entries) {
		r.merge()
	}
}

func (r *run) merge() {
	from := len(r.seqs) - 1
	waiting := slices.Clone(r.entries[from+1:])
	slices.SortFunc(waiting, func(a, b *Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	r.seqs = append(r.seqs, make([]uint64, len(waiting))...)
	to := len(r.entries) - 1
	for _, e := range slices.Backward(waiting) {
		for ; from >= 0 && r.seqs[from] > e.Seq; from, to = from-1, to-1 {
			r.entries[to], r.seqs[to] = r.entries[from], r.seqs[from]
		}
		r.entries[to], r.seqs[to], r.head = e, e.Seq, min(r.head, to)
		to--
	}
}

// compact closes the holes of an ordered run, and gives back spare memory.
func (r *run) compact() {
	n := 0
	for i, e := range r.entries {
		if e != nil {
			r.entries[n], r.seqs[n] = e, r.seqs[i]
			n++
		}
	}
	clear(r.entries[n:])
	r.entries, r.seqs, r.holes, r.head = r.entries[:n], r.seqs[:n], 0, 0
	if r.isOversized() {
		r.entries, r.seqs = slices.Clone(r.entries), slices.Clone(r.seqs)
	}
}

// sparse returns the entries in order, with nil for each hole among them.
func (r *run) sparse() []*Entry {
	r.order()
	return slices.Clip(r.entries[r.head:])
}

// dense returns the entries in order.
func (r *run) dense() []*Entry {
	if r.order(); r.holes > r.head {
		r.compact()
	}
	return r.sparse()
}
