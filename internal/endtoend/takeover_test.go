//go:build unix

package endtoend

import (
	"fmt"
	"maps"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/comity/comity/internal/broker"
)

const takeoverPartitions = 2

// rival is one of two controller processes that compete for the same partitions.
type rival struct {
	*process
	http monitor
}

func (s *site) startService(name string) rival {
	s.t.Helper()
	http := freeAddress(s.t)
	return rival{s.serve("serve", name, "--http", http, "--partitions", strconv.Itoa(takeoverPartitions)), monitor(http)}
}

func (r rival) signal(signal syscall.Signal) {
	r.t.Helper()
	check(r.t, r.cmd.Process.Signal(signal))
}

// owns reports whether the process is ready, and owns that many partitions.
func (r rival) owns(count float64) func() bool {
	return func() bool {
		r.mustBeRunning()
		return r.http.ready() && r.http.metric(r.t, "comity_partition_owned") == count
	}
}

func TestPausedOwnerThatWakesChangesNothing(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	s := newSite(t)
	s.server = s.serve("broker", "--listen", s.listen, "--http", string(s.http))
	s.awaitReady()
	registry, owner := s.startService("registry"), s.startService("controller")
	waitFor(t, "the first controller", owner.owns(takeoverPartitions))
	waitFor(t, "the registry", registry.owns(1))
	standby := s.startService("controller")
	waitFor(t, "the standby", standby.owns(0))
	s.putTrafficLaws()
	inner := s.connectAsService(broker.Inner)

	for round := range 4 {
		tr := startTraffic(s, fmt.Sprint("round", round), random)
		tr.awaitProgress()
		tr.await("pending obligations", func() bool { return owner.http.metric(t, "comity_obligations") > 20 })
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)

		// The lease is longer than any obligation, so all of those fall due in its sleep.
		owner.signal(syscall.SIGSTOP)
		tr.await("the standby to take over", standby.owns(takeoverPartitions))
		tr.awaitProgress()
		wake := func() {
			owner.signal(syscall.SIGCONT)
			tr.await("the old owner to stand by", owner.owns(0))
		}
		if round%2 == 0 {
			// In the thick of the traffic, the audit is what would show any harm.
			wake()
			tr.awaitProgress()
			tr.settle()
		} else {
			// In the quiet, any write at all would show.
			tr.settle()
			before := s.journalEnds(inner)
			wake()
			if after := s.journalEnds(inner); !maps.Equal(before, after) {
				t.Errorf("round %d: the journals went from %v to %v", round, before, after)
			}
		}
		tr.verify()
		tr.await("the new owner to keep its partitions", standby.owns(takeoverPartitions))
		owner, standby = standby, owner
	}
}
