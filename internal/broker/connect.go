package broker

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// User is one of the services' own logins, each in an account of its own.
type User string

// The users.
const (
	// Inner reaches JetStream and other partitions.
	Inner User = "inner"
	// Edge talks with clients.
	Edge User = "edge"
	// Auth answers the broker's questions about who may connect.
	Auth User = "auth"
	// System drops the connections of a revoked token.
	System User = "system"
)

// Dialer connects services to a broker.
type Dialer struct {
	URL  string
	Keys Keys
	// Options are added to each connection's.
	Options []nats.Option
	Log     *slog.Logger
}

// Dialer returns a dialer that connects within this process.
func (b *Broker) Dialer(log *slog.Logger) Dialer {
	return Dialer{Keys: b.Keys, Options: []nats.Option{nats.InProcessServer(b)}, Log: log}
}

// InProcessConn connects to whichever server is running now.
func (b *Broker) InProcessConn() (net.Conn, error) { return b.server.Load().InProcessConn() }

// Connect returns a connection that reconnects for ever.
func (d Dialer) Connect(user User) (*nats.Conn, error) {
	conn, err := nats.Connect(d.URL, append([]nats.Option{
		nats.Name("comity " + string(user)),
		nats.UserInfo(string(user), d.Keys.ServicePassword),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(2 * time.Second),
		// A buffer would replay stale writes. Links repeat what matters.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			d.Log.Warn("a connection to the broker has a fault", "user", user, "error", err)
		}),
	}, d.Options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to the broker: %w", err)
	}
	return conn, nil
}
