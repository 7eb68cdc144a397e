package term

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"unsafe"
)

func pingTo(i int) Term { return New("pingTo", Text(fmt.Sprintf("agent%d@local", i))) }

func bagOf(n int, term func(i int) Term) *Bag {
	b := new(Bag)
	for i := range n {
		b.Insert(&Entry{Seq: uint64(i), Size: 1, Term: term(i)})
	}
	return b
}

// A bagModel holds the same entries in a Bag and in a sorted slice.
type bagModel struct {
	generator
	bag     Bag
	entries []*Entry
	outside []*Entry // deleted, or made and held back
	nextSeq uint64
}

func (m *bagModel) newEntry() *Entry {
	m.nextSeq += 1 + m.Uint64N(3)
	term := m.term(2)
	if m.IntN(4) > 0 {
		term = New(pick(m.generator, "p", "q"), New(pick(m.generator, "t", "u"), m.number(), m.term(0)), m.term(1))
	}
	return &Entry{Seq: m.nextSeq, Size: m.IntN(100), Term: term}
}

func (m *bagModel) insert() {
	e := m.newEntry()
	if m.IntN(3) == 0 {
		m.outside = append(m.outside, e)
		i := pick(m.generator, m.IntN(len(m.outside)), max(len(m.outside)-2, 0))
		e = m.outside[i]
		m.outside = slices.Delete(m.outside, i, i+1)
	}
	m.bag.Insert(e)
	m.entries = append(m.entries, e)
	slices.SortFunc(m.entries, func(a, b *Entry) int { return cmp.Compare(a.Seq, b.Seq) })
}

func (m *bagModel) delete() {
	i := pick(m.generator, 0, len(m.entries)-1, m.IntN(len(m.entries)))
	m.bag.Delete(m.entries[i])
	m.outside = append(m.outside, m.entries[i])
	m.entries = slices.Delete(m.entries, i, i+1)
	m.bag.Delete(pick(m.generator, m.outside...))
}

func (m *bagModel) checkLookup(t *testing.T) {
	t.Helper()
	var binds []Term
	pattern := m.pattern(pick(m.generator, append(slices.Clip(m.entries), m.newEntry())...).Term, &binds)
	for i := range binds {
		binds[i] = pick(m.generator, binds[i], nil)
	}
	matching := func(entries []*Entry) []*Entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return !Match(pattern, e.Term, slices.Clone(binds)) })
	}
	want := matching(m.entries)
	if m.IntN(4) == 0 {
		if got := matching(m.bag.Candidates(pattern, binds)); !slices.Equal(got, want) {
			t.Fatalf("%v with %v: %d candidates match; want %d", pattern, binds, len(got), len(want))
		}
	}
	var oldest *Entry
	wantBinds := slices.Clone(binds)
	if len(want) > 0 {
		oldest = want[0]
		Match(pattern, oldest.Term, wantBinds)
	}
	if got := m.bag.First(pattern, binds); got != oldest || !slices.EqualFunc(binds, wantBinds, Equal) {
		t.Fatalf("First(%v) = %v with %v; want %v with %v", pattern, got, binds, oldest, wantBinds)
	}
}

func TestBagAgreesWithSlice(t *testing.T) {
	for seed := range uint64(40) {
		m := bagModel{generator: newGenerator(seed)}
		target := 0
		for range 2_000 {
			if len(m.entries) == target {
				target = pick(m.generator, 0, 10, 30, 200)
			}
			if growing := len(m.entries) < target; len(m.entries) == 0 || growing == (m.IntN(4) > 0) {
				m.insert()
			} else {
				m.delete()
			}
			if m.IntN(3) == 0 {
				m.checkLookup(t)
			}
			size := 0
			for _, e := range m.entries {
				size += e.Size
			}
			if m.bag.Len() != len(m.entries) || m.bag.Size() != size || m.IntN(50) == 0 && !slices.Equal(m.bag.Entries(), m.entries) {
				t.Fatalf("seed %d: the bag has %d entries of size %d; want %d of %d, in order", seed, m.bag.Len(), m.bag.Size(), len(m.entries), size)
			}
		}
	}
}

func TestBagLookupIsSelective(t *testing.T) {
	tests := []struct{ entry, pattern string }{
		{"seen(N)", "seen(N)"},
		{"edge(hub,N,1)", "edge(hub,N,_)"},
		{"obligation(timeout(N),0,5)", "obligation(timeout(N),_,_)"},
		{"obligation(retry(a,N),0,5)", "obligation(retry(_,N),_,_)"},
		{"job({kind:a,id:N})", "job({id:N,kind:_})"},
		{"[tag,N,x]", "[tag,N,_]"},
		{"N", "N"},
	}
	for _, test := range tests {
		template, _ := Pattern(MustParse(test.entry))
		pattern, _ := Pattern(MustParse(test.pattern))
		bag := bagOf(500, func(i int) Term { return Fill(template, []Term{Int(i)}) })
		binds := []Term{Int(77)}
		bag.Candidates(pattern, nil)
		if got := bag.Candidates(pattern, binds); len(got) != 1 || got[0].Seq != 77 {
			t.Errorf("%s has %d candidates; want 1", test.pattern, len(got))
		}
		if n := testing.AllocsPerRun(5, func() { bag.Candidates(pattern, binds); bag.Candidates(pattern, nil) }); n > 0 {
			t.Errorf("looking up %s allocates", test.pattern)
		}
	}
	bag := bagOf(500, func(i int) Term { return New("due", New("retry", Int(i))) })
	if got := bag.Candidates(New("due", New("timeout", Any)), nil); len(got) != 0 {
		t.Errorf("an inner name leaves %d candidates; want none", len(got))
	}
}

func TestBagMemory(t *testing.T) {
	if size := unsafe.Sizeof(Bag{}); size > 48 {
		t.Errorf("an empty bag takes %d bytes", size)
	}
	bag := bagOf(10_000, pingTo)
	bag.First(pingTo(1), nil)
	entries := slices.Clone(bag.Entries())
	for _, e := range entries[20:] {
		bag.Delete(e)
	}
	_, family := bag.many.families.find(familyHash(pingTo(1)))
	if room := max(cap(bag.many.all.entries), cap(family.seqs), len(family.indexes[0].table.buckets)); room > 200 {
		t.Errorf("20 entries keep room for %d", room)
	}
	for _, e := range entries[:20] {
		bag.Delete(e)
	}
	if bag.many != nil || cap(bag.few) > keptRoom {
		t.Error("an emptied bag keeps its memory")
	}
	if n := testing.AllocsPerRun(10, func() { bag.Insert(entries[0]); bag.Delete(entries[0]) }); n > 0 {
		t.Error("cycling one entry allocates")
	}
}

func TestBagCloneIsIndependent(t *testing.T) {
	for _, n := range []int{3, 100} {
		bag := bagOf(n, pingTo)
		clone := bag.Clone()
		bag.Delete(bag.First(pingTo(0), nil))
		clone.Delete(clone.First(pingTo(1), nil))
		if bag.First(pingTo(1), nil) == nil || clone.First(pingTo(0), nil) == nil || clone.Size() != n-1 {
			t.Errorf("%d entries: a bag and its clone affect each other", n)
		}
	}
}
