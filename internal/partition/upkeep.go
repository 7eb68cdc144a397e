package partition

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// upkeepPeriod is how often the record is trimmed when nothing else asks.
	upkeepPeriod = time.Minute
	// snapshotAge makes a quiet partition take snapshots too, so that its
	// record can be trimmed by age.
	snapshotAge = 24 * time.Hour
)

// upkeep takes snapshots and trims the journal, beside the owner.
type upkeep struct {
	journal *journal
	epoch   uint64
	tuning  Tuning
	metrics *placeMetrics
	log     *slog.Logger
	wake    chan struct{}

	mu     sync.Mutex
	stored uint64       // the last sequence of the last whole commit
	growth int64        // the cost of replaying what newest does not cover
	named  snapshotName // the one in the last stored commit
	newest written      // to be named in the next commit
}

// latest returns the snapshot that the next commit is to name.
func (u *upkeep) latest() snapshotName {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.newest.name
}

// unnamed reports whether a snapshot waits for a commit to name it.
func (u *upkeep) unnamed() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.newest.name != u.named
}

// committed tells upkeep of a stored commit.
func (u *upkeep) committed(through uint64, cost int64, named snapshotName) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stored = through
	u.growth += cost
	if named != u.named || u.outgrown() {
		u.named = named
		select {
		case u.wake <- struct{}{}:
		default:
		}
	}
}

// outgrown keeps the cost of snapshots in proportion to the traffic.
func (u *upkeep) outgrown() bool {
	return u.growth >= max(u.tuning.SnapshotBytes, u.newest.size)
}

func (u *upkeep) run(ctx context.Context) {
	var cleaned snapshotName
	lastSnapshot := time.Now()
	for {
		u.mu.Lock()
		named, newest, growth := u.named, u.newest, u.growth
		next := snapshotName{epoch: u.epoch, through: u.stored}
		due := named == newest.name && (u.outgrown() || time.Since(lastSnapshot) > snapshotAge)
		u.mu.Unlock()

		var err error
		if named == newest.name && named != cleaned {
			if err = u.journal.dropSnapshots(ctx, newest); err == nil {
				cleaned = named
			}
		}
		if err == nil {
			err = u.journal.trim(ctx, named, u.tuning)
		}
		if err == nil && due && next.through > named.through {
			err = u.snapshot(ctx, named, next, growth)
			lastSnapshot = time.Now()
		}
		wake := u.wake
		if err != nil && ctx.Err() == nil {
			u.metrics.upkeepFailures.Inc()
			u.log.Error("cannot snapshot or trim the journal", "error", err)
			wake = nil // every commit would ask again
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(upkeepPeriod):
		}
	}
}

func (u *upkeep) snapshot(ctx context.Context, previous, next snapshotName, covered int64) error {
	snapshot, err := u.journal.writeSnapshot(ctx, previous, next)
	if err != nil {
		return err
	}
	u.metrics.snapshots.Inc()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.newest = snapshot
	u.growth -= covered
	return nil
}
