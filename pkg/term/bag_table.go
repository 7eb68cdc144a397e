package term

// A table groups entries by a hash. It is not a Go map because a lone entry
// must be viewable as a slice without allocating, and because maps never shrink.
// It probes linearly, and is at most half full.
type table struct {
	buckets []bucket // a power of two of them
	used    int
}

const minBuckets = 8

// A bucket holds the entries of one hash: one, or a run once there are more.
type bucket struct {
	hash uint64
	one  [1]*Entry
	many *run
}

func (b *bucket) isEmpty() bool { return b.one[0] == nil && b.many == nil }

func newTable() table { return table{buckets: make([]bucket, minBuckets)} }

// place returns the index of the bucket for hash, or of the empty one where it
// would go.
func (t *table) place(hash uint64) uint64 {
	mask := uint64(len(t.buckets)) - 1
	i := hash & mask
	for t.buckets[i].hash != hash && !t.buckets[i].isEmpty() {
		i = (i + 1) & mask
	}
	return i
}

// find returns the entries that have hash, as a slice or else as a run.
func (t *table) find(hash uint64) ([]*Entry, *run) {
	b := &t.buckets[t.place(hash)]
	if b.one[0] != nil {
		return b.one[:], nil
	}
	return nil, b.many
}

// insert adds e, and returns the run that it joined unless it is alone.
func (t *table) insert(hash uint64, e *Entry) *run {
	b := &t.buckets[t.place(hash)]
	if b.isEmpty() {
		b.hash, b.one[0] = hash, e
		if t.used++; 2*t.used > len(t.buckets) {
			t.resize(2 * len(t.buckets))
		}
		return nil
	}
	if b.many == nil {
		b.many = &run{entries: make([]*Entry, 0, 2), seqs: make([]uint64, 0, 2)}
		b.many.insert(b.one[0])
		b.one[0] = nil
	}
	b.many.insert(e)
	return b.many
}

// delete removes e, which is under hash, and returns the run that is left, if any.
func (t *table) delete(hash uint64, e *Entry) *run {
	gap := t.place(hash)
	if many := t.buckets[gap].many; many != nil {
		if many.delete(e.Seq); many.len() > 0 {
			return many
		}
	}
	// Move back each later bucket that the gap would cut off from its home.
	mask := uint64(len(t.buckets)) - 1
	for i := (gap + 1) & mask; !t.buckets[i].isEmpty(); i = (i + 1) & mask {
		if (i-t.buckets[i].hash)&mask >= (i-gap)&mask {
			t.buckets[gap], gap = t.buckets[i], i
		}
	}
	t.buckets[gap] = bucket{}
	if t.used--; 8*t.used < len(t.buckets) && len(t.buckets) > minBuckets {
		t.resize(len(t.buckets) / 2)
	}
	return nil
}

func (t *table) resize(n int) {
	old := t.buckets
	t.buckets = make([]bucket, n)
	for _, b := range old {
		if !b.isEmpty() {
			t.buckets[t.place(b.hash)] = b
		}
	}
}
