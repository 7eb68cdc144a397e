package partition

import "container/heap"

// Deadline is something that comes due. A service keeps the time in one of its
// records, and schedules the deadline again when that is restored.
type Deadline interface {
	// Due is called once, never early, like a method of the [Service].
	Due()
	// Owner names whose deadline it is. Owners take turns when several have
	// deadlines due, and each one's come in order.
	Owner() uint64
	timer() *Timer
}

// Timer is embedded in a [Deadline].
type Timer struct {
	at    int64
	order uint64
	slot  int // one more than its place in the heap; or queued; or zero
}

// queued is the slot of a timer that is due, and waits for its owner's turn.
const queued = -1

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
	deadline.timer().slot = 0
}

// nextDeadline returns the earliest deadline's time, or zero if there is none.
func (tx *Tx) nextDeadline() int64 {
	if len(tx.deadlines) == 0 {
		return 0
	}
	return tx.deadlines[0].at
}

func (tx *Tx) deadlineDue() bool { return len(tx.due.rota) > 0 || tx.heapDue() }

func (tx *Tx) heapDue() bool { return len(tx.deadlines) > 0 && tx.deadlines[0].at <= tx.passed }

// dueQueues are the deadlines that are due, by owner.
type dueQueues struct {
	byOwner map[uint64][]dueEntry
	rota    []uint64
}

// dueEntry is stale once its deadline is cancelled or moved.
type dueEntry struct {
	deadline Deadline
	order    uint64
}

func (tx *Tx) queueDue() {
	due := &tx.due
	if due.byOwner == nil {
		due.byOwner = map[uint64][]dueEntry{}
	}
	for tx.heapDue() {
		deadline := heap.Pop(&tx.deadlines).(Deadline)
		deadline.timer().slot = queued
		owner := deadline.Owner()
		if len(due.byOwner[owner]) == 0 {
			due.rota = append(due.rota, owner)
		}
		due.byOwner[owner] = append(due.byOwner[owner], dueEntry{deadline, deadline.timer().order})
	}
}

// fireDeadlines calls those that are due, until none is or the turn is over.
// The owner that it ends on goes last.
func (tx *Tx) fireDeadlines(turnOver func() bool) {
	due := &tx.due
	for tx.queueDue(); len(due.rota) > 0; tx.queueDue() {
		owner := due.rota[0]
		entries := due.byOwner[owner]
		next := entries[0]
		entries[0] = dueEntry{}
		if due.byOwner[owner] = entries[1:]; len(entries) == 1 {
			delete(due.byOwner, owner)
			due.rota = due.rota[1:]
		}
		if timer := next.deadline.timer(); timer.slot == queued && timer.order == next.order {
			timer.slot = 0
			next.deadline.Due()
		}
		if turnOver() {
			if len(entries) > 1 {
				due.rota = append(due.rota[1:], owner)
			}
			return
		}
	}
}
