package partition

import "container/heap"

// Deadline is something that comes due. A service keeps the time in one of its
// records, and schedules the deadline again when that is restored.
type Deadline interface {
	// Due is called once, never early, like a method of the [Service].
	Due()
	timer() *Timer
}

// Timer is embedded in a [Deadline].
type Timer struct {
	at    int64
	order uint64
	slot  int // one more than its place in the heap, or zero
}

func (t *Timer) timer() *Timer { return t }

// deadlines is a heap: earliest first, and equals in the order of scheduling.
type deadlines []scheduled

type scheduled struct {
	*Timer
	deadline Deadline
}

func (d deadlines) Len() int { return len(d) }

func (d deadlines) Less(i, j int) bool {
	return d[i].at < d[j].at || d[i].at == d[j].at && d[i].order < d[j].order
}

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].slot, d[j].slot = i+1, j+1
}

func (d *deadlines) Push(x any) {
	deadline := x.(Deadline)
	*d = append(*d, scheduled{deadline.timer(), deadline})
	deadline.timer().slot = len(*d)
}

func (d *deadlines) Pop() any {
	last := (*d)[len(*d)-1]
	(*d)[len(*d)-1] = scheduled{}
	*d = (*d)[:len(*d)-1]
	last.slot = 0
	return last.deadline
}

// Schedule sets or moves a deadline, to a time in Unix milliseconds.
func (tx *Tx) Schedule(deadline Deadline, at int64) {
	tx.Cancel(deadline)
	tx.scheduled++
	*deadline.timer() = Timer{at: at, order: tx.scheduled}
	heap.Push(&tx.deadlines, deadline)
}

// Soon schedules a deadline after those that are due already, unless it is
// scheduled. It is how long work is done in turns.
func (tx *Tx) Soon(deadline Deadline) {
	if deadline.timer().slot == 0 {
		tx.Schedule(deadline, tx.passed)
	}
}

// Cancel takes back a deadline, if it is scheduled.
func (tx *Tx) Cancel(deadline Deadline) {
	if slot := deadline.timer().slot; slot > 0 {
		heap.Remove(&tx.deadlines, slot-1)
	}
}

// nextDeadline returns the earliest deadline's time, or zero if there is none.
func (tx *Tx) nextDeadline() int64 {
	if len(tx.deadlines) == 0 {
		return 0
	}
	return tx.deadlines[0].at
}

func (tx *Tx) deadlineDue() bool {
	return len(tx.deadlines) > 0 && tx.deadlines[0].at <= tx.passed
}

func (tx *Tx) fireDeadline() {
	heap.Pop(&tx.deadlines).(Deadline).Due()
}
