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
	head    int // the entries before it are all holes, and their seqs are stale

	indexes []shapeIndex // only in the run of a family
}

func (r *run) len() int { return len(r.entries) - r.holes }

func (r *run) insert(e *Entry) {
	if n := len(r.seqs); n == len(r.entries) && (n == 0 || r.seqs[n-1] < e.Seq) {
		r.entries, r.seqs = append(r.entries, e), append(r.seqs, e.Seq)
		return
	}
	// A deletion that is undone usually finds its hole still there.
	i, hasHole := r.search(e.Seq)
	if r.head > 0 && e.Seq < r.seqs[r.head] {
		r.head--
		i, hasHole = r.head, true
	}
	if hasHole {
		r.entries[i], r.seqs[i], r.holes = e, e.Seq, r.holes-1
	} else {
		r.entries = append(r.entries, e)
	}
}

// search finds seq among the ordered entries.
func (r *run) search(seq uint64) (i int, found bool) {
	last := len(r.seqs) - 1
	if last < r.head || seq < r.seqs[r.head] || seq > r.seqs[last] {
		return 0, false
	}
	// Seqs are distinct integers, so the distance from either end's bounds the
	// place. With few gaps that leaves little to search.
	span := uint64(last - r.head)
	low := last - int(min(r.seqs[last]-seq, span))
	high := r.head + int(min(seq-r.seqs[r.head], span))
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
		for ; from >= r.head && r.seqs[from] > e.Seq; from, to = from-1, to-1 {
			r.entries[to], r.seqs[to] = r.entries[from], r.seqs[from]
		}
		r.entries[to], r.seqs[to] = e, e.Seq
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

// dense returns the entries in order. It moves only those before the last hole,
// which a caller that reads from the oldest has to pass anyway.
func (r *run) dense() []*Entry {
	r.order()
	end := r.head
	for unseen := r.holes - r.head; unseen > 0; end++ {
		if r.entries[end] == nil {
			unseen--
		}
	}
	for from, to := end-1, end-1; from >= r.head; from-- {
		if e := r.entries[from]; e != nil {
			r.entries[from], r.entries[to], r.seqs[to] = nil, e, r.seqs[from]
			to--
		}
	}
	r.head = r.holes
	return r.sparse()
}
