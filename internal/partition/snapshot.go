package partition

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const snapshotChunkSize = 1 << 20

// snapshotName names an immutable snapshot. The zero name is the empty state.
type snapshotName struct {
	epoch   uint64 // of the owner that wrote it, so that two never collide
	through uint64 // the last sequence that it covers
}

func (n snapshotName) String() string { return fmt.Sprintf("%d-%d", n.through, n.epoch) }

// readSnapshot returns a snapshot's entries. The object store checks their digest.
func (j *journal) readSnapshot(ctx context.Context, name snapshotName) ([]byte, error) {
	if name.through == 0 {
		return nil, nil
	}
	// A read of the object store notices its deadline, but not a cancel. So it
	// is left behind, or a stop or a takeover would wait minutes for it.
	var entries bytes.Buffer
	ended := make(chan error, 1)
	go func() { ended <- j.copySnapshot(ctx, name, &entries) }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-ended:
		if err != nil {
			return nil, fmt.Errorf("read snapshot %s: %w", name, err)
		}
		return entries.Bytes(), nil
	}
}

func (j *journal) copySnapshot(ctx context.Context, name snapshotName, to *bytes.Buffer) error {
	// Without a deadline of ours the object store applies a short one.
	ctx, cancel := context.WithTimeout(ctx, 10*storeTimeout)
	defer cancel()
	object, err := j.snapshots.Get(ctx, name.String())
	if err != nil {
		return err
	}
	if info, err := object.Info(); err == nil {
		to.Grow(int(info.Size) + bytes.MinRead) // growing by steps would leave as much again in garbage
	}
	_, err = to.ReadFrom(object)
	return errors.Join(err, object.Close())
}

// written describes a snapshot that is stored and verified.
type written struct {
	name snapshotName
	size int64
	// floor is where it starts in the object store's stream, or zero if unknown.
	floor uint64
}

// writeSnapshot stores a snapshot, and reads it back.
func (j *journal) writeSnapshot(ctx context.Context, next snapshotName, entries []byte) (written, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*storeTimeout)
	defer cancel()
	before, err := j.snapshotStream.Info(ctx)
	if err == nil {
		meta := jetstream.ObjectMeta{Name: next.String(), Opts: &jetstream.ObjectMetaOptions{ChunkSize: snapshotChunkSize}}
		_, err = j.snapshots.Put(ctx, meta, bytes.NewReader(entries))
	}
	if err != nil {
		return written{}, fmt.Errorf("write snapshot %s: %w", next, err)
	}
	stored := written{next, int64(len(entries)), before.State.LastSeq + 1}
	_, err = j.readSnapshot(ctx, next)
	return stored, err
}

// dropSnapshots deletes all that was stored before a snapshot that the journal
// names. Unlike deleting by name, that also takes what a crash left half written.
func (j *journal) dropSnapshots(ctx context.Context, named written) error {
	if named.floor <= 1 {
		return nil // to JetStream, a purge below sequence 0 is a purge of everything
	}
	if err := j.snapshotStream.Purge(ctx, jetstream.WithPurgeSequence(named.floor)); err != nil {
		return fmt.Errorf("delete old snapshots: %w", err)
	}
	return nil
}

// trim shortens the record to its retention. A purge has no fence, so it never
// passes a snapshot that the journal names.
func (j *journal) trim(ctx context.Context, named snapshotName, tuning Tuning) error {
	for {
		state, err := j.state(ctx)
		if err != nil {
			return err
		}
		keep := state.FirstSeq
		if excess := int64(state.Bytes) - tuning.RetainBytes; excess > 0 {
			// Commits vary in size, so take part of the estimate and look again.
			keep += uint64(float64(state.Msgs)*float64(excess)/float64(state.Bytes))/2 + 1
		}
		if oldest := time.Now().Add(-tuning.RetainFor); state.FirstTime.Before(oldest) {
			keep = max(keep, j.firstSince(ctx, state, oldest))
		}
		if keep = min(keep, named.through+1); keep <= state.FirstSeq {
			return nil
		}
		if err := j.stream.Purge(ctx, jetstream.WithPurgeSequence(keep)); err != nil {
			return fmt.Errorf("trim the journal: %w", err)
		}
	}
}

// firstSince returns the first sequence that was stored at or after a time. A
// commit that cannot be read counts as recent, and so is kept.
func (j *journal) firstSince(ctx context.Context, state jetstream.StreamState, since time.Time) uint64 {
	return state.FirstSeq + uint64(sort.Search(int(state.Msgs), func(i int) bool {
		message, err := j.stream.GetMsg(ctx, state.FirstSeq+uint64(i))
		return err != nil || !message.Time.Before(since)
	}))
}
