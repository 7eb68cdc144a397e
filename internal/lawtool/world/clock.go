package world

import (
	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/term"
)

// deadline is a pending obligation. Equal times go in the order of imposing.
type deadline struct {
	at    int64
	order uint64
	seat  *Seat
	entry *term.Entry
}

func (d deadline) before(other deadline) bool {
	return d.at < other.at || d.at == other.at && d.order < other.order
}

// reschedule drops one obligation's deadline and sets another's. Either may be nil.
func (w *World) reschedule(s *Seat, dropped, added *term.Entry) {
	if dropped != nil {
		w.deadlines.Delete(w.scheduled[dropped])
		delete(w.scheduled, dropped)
	}
	if added != nil {
		w.scheduled[added] = deadline{agent.DueAt(added), w.next(), s, added}
		w.deadlines.Set(w.scheduled[added])
	}
}

// Settle runs until nothing is in flight or due. No time passes.
func (w *World) Settle() error { return w.Advance(0) }

// Advance lets some milliseconds pass. Each obligation comes due at its own
// time, and what it forwards lands before the next one does.
func (w *World) Advance(ms int64) error {
	end := w.now + ms
	for w.work = 0; w.work <= MaxWork; {
		if w.step() {
			continue
		}
		next, ok := w.deadlines.Min()
		if !ok || next.at > end {
			w.now = end
			return nil
		}
		w.now = max(w.now, next.at)
		w.ruler.Due(next.seat, next.entry)
	}
	return ErrTooMuchWork
}
