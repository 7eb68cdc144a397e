package endtoend

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
)

// ledger is what the two ends saw of one numbered flow of messages. It knows
// nothing of how they were sent.
type ledger struct {
	// sends is by number, from zero.
	sends     []send
	items     []handover
	reminders []handover
}

type send struct {
	// id is the receipt's, and zero for a message that got none, and so may or
	// may not have been stored.
	id client.ID
	// began is before the first try. A delay asks for one reminder.
	began time.Time
	delay time.Duration
}

// handover is one message as its receiver got it.
type handover struct {
	number int
	id     client.ID
	at     time.Time
	// waited is a reminder's own account of its delay.
	waited time.Duration
	// unsettled says that its acknowledgement may not have been stored, so it
	// may rightly come again, under the same id.
	unsettled bool
}

type faultKind string

const (
	lost      faultKind = "lost"
	doubled   faultKind = "doubled"
	reordered faultKind = "reordered"
	invented  faultKind = "invented"
	early     faultKind = "early"
)

type fault struct {
	kind   faultKind
	what   string
	number int
}

func (f fault) String() string { return fmt.Sprintf("%s %d: %s", f.what, f.number, f.kind) }

// audit returns every broken promise in a flow that has run to its end.
func (l *ledger) audit() []fault {
	items, faults := firstHandovers("item", l.items)
	reminders, more := firstHandovers("reminder", l.reminders)
	faults = append(faults, more...)
	arrived, reminded := map[int]bool{}, map[int]bool{}

	for i, h := range items {
		arrived[h.number] = true
		if h.number >= len(l.sends) || !l.sends[h.number].id.IsZero() && l.sends[h.number].id != h.id {
			faults = append(faults, fault{invented, "item", h.number})
		}
		if i > 0 && h.number < items[i-1].number {
			faults = append(faults, fault{reordered, "item", h.number})
		}
	}
	for _, h := range reminders {
		reminded[h.number] = true
		if h.number >= len(l.sends) || l.sends[h.number].delay == 0 {
			faults = append(faults, fault{invented, "reminder", h.number})
		} else if s := l.sends[h.number]; h.waited < s.delay || h.at.Sub(s.began) < s.delay {
			faults = append(faults, fault{early, "reminder", h.number})
		}
	}
	for number, s := range l.sends {
		if !s.id.IsZero() && !arrived[number] {
			faults = append(faults, fault{lost, "item", number})
		}
		if s.delay > 0 && arrived[number] && !reminded[number] {
			faults = append(faults, fault{lost, "reminder", number})
		}
	}
	return faults
}

// firstHandovers drops repeats, and reports those that a mailbox may not make.
func firstHandovers(what string, all []handover) (first []handover, faults []fault) {
	latest := map[int]handover{}
	for _, h := range all {
		if before, seen := latest[h.number]; !seen {
			first = append(first, h)
		} else if !before.unsettled || before.id != h.id {
			faults = append(faults, fault{doubled, what, h.number})
		}
		latest[h.number] = h
	}
	return first, faults
}

func (l *ledger) mustBalance(t *testing.T, name string) {
	t.Helper()
	if len(l.sends) == 0 {
		t.Errorf("%s sent nothing", name)
	}
	if faults := l.audit(); len(faults) > 0 {
		t.Errorf("%s: %d faults in %d messages, starting with %v", name, len(faults), len(l.sends), faults[:min(len(faults), 10)])
	}
}

func TestAuditFindsEachFault(t *testing.T) {
	start, id := time.Now(), func(n uint64) client.ID { return client.ID{Commit: n} }
	again := func(list *[]handover, i int) *handover {
		*list = append(*list, (*list)[i])
		return &(*list)[len(*list)-1]
	}
	for _, c := range []struct {
		name  string
		spoil func(*ledger)
		want  []fault
	}{
		{"sound", func(*ledger) {}, nil},
		{"a gap", func(l *ledger) { l.items = slices.Delete(l.items, 1, 2) }, []fault{{lost, "item", 1}}},
		{"a lost tail", func(l *ledger) { l.items = l.items[:2] }, []fault{{lost, "item", 2}}},
		{"a tail with no receipt", func(l *ledger) { l.items, l.sends[2].id = l.items[:2], client.ID{} }, nil},
		{"a repeat", func(l *ledger) { again(&l.items, 1) }, []fault{{doubled, "item", 1}}},
		{"a repeat before the acknowledgement", func(l *ledger) { l.items[1].unsettled = true; again(&l.items, 1) }, nil},
		{"a second message", func(l *ledger) { l.items[1].unsettled = true; again(&l.items, 1).id = id(9) }, []fault{{doubled, "item", 1}}},
		{"a swap", func(l *ledger) { slices.Reverse(l.items[1:]) }, []fault{{reordered, "item", 1}}},
		{"another id", func(l *ledger) { l.items[2].id = id(9) }, []fault{{invented, "item", 2}}},
		{"an unsent item", func(l *ledger) { again(&l.items, 2).number = 3 }, []fault{{invented, "item", 3}}},
		{"no reminder", func(l *ledger) { l.reminders = nil }, []fault{{lost, "reminder", 0}}},
		{"two reminders", func(l *ledger) { again(&l.reminders, 0).id = id(9) }, []fault{{doubled, "reminder", 0}}},
		{"an unasked reminder", func(l *ledger) { again(&l.reminders, 0).number = 1 }, []fault{{invented, "reminder", 1}}},
		{"early by the law's clock", func(l *ledger) { l.reminders[0].waited-- }, []fault{{early, "reminder", 0}}},
		{"early by ours", func(l *ledger) { l.reminders[0].at = start }, []fault{{early, "reminder", 0}}},
	} {
		l := ledger{
			sends:     []send{{id: id(1), began: start, delay: time.Second}, {id: id(2)}, {id: id(3)}},
			items:     []handover{{number: 0, id: id(1)}, {number: 1, id: id(2)}, {number: 2, id: id(3)}},
			reminders: []handover{{number: 0, id: id(4), at: start.Add(time.Second), waited: time.Second}},
		}
		c.spoil(&l)
		if got := l.audit(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
