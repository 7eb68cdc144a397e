package partition

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/comity/comity/pkg/wire"
)

// errFenced means that another owner has written to the journal.
var errFenced = errors.New("another owner has taken the partition")

// storeTimeout bounds each wait for the broker.
const storeTimeout = 30 * time.Second

const partitionsKey = "comity.partitions"

// journal is a partition's stream and its snapshots.
type journal struct {
	partitions int // the system's count
	subject    string
	commits    jetstream.JetStream
	stream     jetstream.Stream
	snapshots  jetstream.ObjectStore
	// snapshotStream is the stream behind snapshots.
	snapshotStream jetstream.Stream
}

// FixCount returns the system's count of controller partitions, which the
// registry's journal remembers. A new system gets wanted, or one if that is
// zero. An existing one refuses any other count than its own.
func FixCount(ctx context.Context, conns Conns, wanted int) (int, error) {
	j, err := openJournal(ctx, &Config{Place: wire.RegistryPlace, Partitions: wanted, Conns: conns})
	if err != nil {
		return 0, err
	}
	return j.partitions, nil
}

func openJournal(ctx context.Context, config *Config) (*journal, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	commits, err := jetstream.New(config.Conns.Inner)
	if err != nil {
		return nil, err
	}
	bulk, err := jetstream.New(config.Conns.Bulk)
	if err != nil {
		return nil, err
	}
	name, count := "comity-"+config.Place.String(), strconv.Itoa(max(config.Partitions, 1))
	j := &journal{subject: "comity.journal." + config.Place.String(), commits: commits}

	j.stream, err = bulk.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// Direct reads stay off: only the leader's view of the tail is safe.
		j.stream, err = bulk.CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Subjects: []string{j.subject}, Storage: jetstream.FileStorage,
			Metadata: map[string]string{partitionsKey: count},
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	j.partitions, err = strconv.Atoi(j.stream.CachedInfo().Config.Metadata[partitionsKey])
	if err != nil {
		return nil, fmt.Errorf("%w: the stream %s is not a journal", ErrIncompatible, name)
	}
	if config.Partitions != 0 && config.Partitions != j.partitions {
		return nil, fmt.Errorf("%w: it was made with --partitions %d, not %s, and the count cannot change",
			ErrIncompatible, j.partitions, count)
	}

	j.snapshots, err = bulk.ObjectStore(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		j.snapshots, err = bulk.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: name})
	}
	if err == nil {
		j.snapshotStream, err = bulk.Stream(ctx, "OBJ_"+name)
	}
	if err != nil {
		return nil, fmt.Errorf("open the snapshots: %w", err)
	}
	return j, nil
}

// append stores a commit right after sequence after, or fails. After a failure
// the outcome is unknown, so the owner must start again from the journal.
func (j *journal) append(ctx context.Context, after uint64, h header, commit []byte) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for part := range parts(h, commit) {
		_, err := j.commits.Publish(ctx, j.subject, part,
			jetstream.WithExpectLastSequence(after), jetstream.WithRetryAttempts(0))
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok &&
			refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
			return errFenced
		}
		if err != nil {
			return fmt.Errorf("store commit %d: %w", after+1, err)
		}
		after++
	}
	return nil
}

// claim commits a new epoch, which fences every earlier owner, and returns its
// header. Its sequence is the epoch.
func (j *journal) claim(ctx context.Context) (header, error) {
	var h header
	state, err := j.state(ctx)
	if err != nil {
		return h, err
	}
	if state.LastSeq > 0 {
		tail, err := j.stream.GetMsg(ctx, state.LastSeq)
		if err != nil {
			return h, fmt.Errorf("read the journal's tail: %w", err)
		}
		if h, err = parseHeader(tail.Data); err != nil {
			return h, err
		}
	}
	h.epoch = state.LastSeq + 1
	return h, j.append(ctx, state.LastSeq, h, make([]byte, headerSize))
}

func (j *journal) state(ctx context.Context) (jetstream.StreamState, error) {
	info, err := j.stream.Info(ctx)
	if err != nil {
		return jetstream.StreamState{}, fmt.Errorf("read the journal's state: %w", err)
	}
	return info.State, nil
}

// recovered is the state after some commit.
type recovered struct {
	snapshot []byte
	image    *image
	// growth is the cost of replaying the commits after the snapshot.
	growth int64
}

// replay reads the state after the commit that ends at sequence through.
func (j *journal) replay(ctx context.Context, from snapshotName, through uint64) (result recovered, err error) {
	if result.snapshot, err = j.readSnapshot(ctx, from); err != nil {
		return result, err
	}
	if result.image, err = newImage(result.snapshot); err != nil {
		return result, err
	}
	var commit []byte
	err = j.read(ctx, from.through+1, through, func(message []byte) error {
		h, err := parseHeader(message)
		if err != nil {
			return err
		}
		result.growth += replayCost(message)
		if h.first {
			// Whatever came before and had no last part was never committed.
			commit = message[headerSize:]
		} else {
			commit = append(commit, message[headerSize:]...)
		}
		if !h.last {
			return nil
		}
		return result.image.apply(commit)
	})
	return result, err
}

// replayCost weighs a commit by the time that it takes to read again, in bytes.
func replayCost(commit []byte) int64 { return int64(len(commit)) + 1024 }

// read visits the stream's messages from first to last, and fails on a gap.
func (j *journal) read(ctx context.Context, first, last uint64, visit func([]byte) error) error {
	consumer, err := j.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: first,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
		InactiveThreshold: storeTimeout,
	})
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	defer func() { _ = j.stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }()
	messages, err := consumer.Messages(jetstream.PullMaxBytes(2 * wire.MaxPayload))
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for seq := first; seq <= last; seq++ {
		message, err := messages.Next(jetstream.NextMaxWait(storeTimeout))
		if err != nil {
			return fmt.Errorf("read commit %d: %w", seq, err)
		}
		metadata, err := message.Metadata()
		if err != nil {
			return fmt.Errorf("read commit %d: %w", seq, err)
		}
		if metadata.Sequence.Stream != seq {
			return fmt.Errorf("%w: commit %d is missing", errCorrupt, seq)
		}
		if err := visit(message.Data()); err != nil {
			return fmt.Errorf("commit %d: %w", seq, err)
		}
	}
	return nil
}
