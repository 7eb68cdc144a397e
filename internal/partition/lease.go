package partition

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	leaseBucket = "comity-leases"
	leaseTerm   = 3 * time.Second
	leaseRenew  = leaseTerm / 4
)

var errLeaseHeld = errors.New("another owner holds the lease")

// lease says who should own a partition. It gives liveness only: safety rests
// on the journal's fence.
type lease struct {
	bucket   jetstream.KeyValue
	key      string
	revision uint64
}

func acquireLease(ctx context.Context, config *Config) (*lease, error) {
	js, err := jetstream.New(config.Conns.Inner)
	if err != nil {
		return nil, err
	}
	// In memory, so that a restarted system need not wait out its own leases.
	// The term is the bucket's, because an update drops a key's own.
	bucket, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
		Bucket: leaseBucket, TTL: leaseTerm, Storage: jetstream.MemoryStorage,
	})
	if err != nil {
		return nil, fmt.Errorf("open the leases: %w", err)
	}
	l := &lease{bucket: bucket, key: config.Place.String()}
	return l, l.take(ctx)
}

func (l *lease) take(ctx context.Context) error {
	revision, err := l.bucket.Create(ctx, l.key, nil)
	if errors.Is(err, jetstream.ErrKeyExists) {
		return errLeaseHeld
	}
	if err != nil {
		return fmt.Errorf("take the lease: %w", err)
	}
	l.revision = revision
	return nil
}

// hold renews the lease until ctx ends or it is lost, and then gives it up.
func (l *lease) hold(ctx context.Context) error {
	defer l.release()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(leaseRenew):
		}
		revision, err := l.bucket.Update(ctx, l.key, nil, l.revision)
		if err == nil {
			l.revision = revision
			continue
		}
		// It may have run out with nobody else wanting it.
		if err := l.take(ctx); err != nil {
			return fmt.Errorf("the lease is lost: %s", err.Error())
		}
	}
}

// release is a courtesy to the next owner: the lease runs out by itself.
func (l *lease) release() {
	ctx, cancel := context.WithTimeout(context.Background(), leaseRenew)
	defer cancel()
	_ = l.bucket.Delete(ctx, l.key, jetstream.LastRevision(l.revision))
}
