// Package broker runs the embedded NATS server, and holds all that Comity knows
// of its accounts and authentication. It may import pkg/wire.
package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/comity/comity/pkg/wire"
)

// Config describes a broker.
type Config struct {
	// Data is the folder for the streams and the keys.
	Data string
	// Listen is HOST:PORT. Port 0 picks a free one.
	Listen string
	// TLS, if it is not nil, is required of every connection.
	TLS *tls.Config
	Log *slog.Logger
}

// Broker is a running NATS server.
type Broker struct {
	// Keys are the secrets in its data folder.
	Keys Keys

	server *server.Server
	lock   *flock.Flock
}

// configuration keeps clients in an account with no JetStream and none of the
// services' subjects, so that no permission or reply subject can reach a journal.
const configuration = `
max_payload: %[1]d
jetstream { sync_interval: always }
accounts {
	SERVICES { jetstream: enabled, users: [{user: inner, password: %[2]q}] }
	CLIENTS {
		users: [{user: edge, password: %[2]q, permissions: {publish: "comity.out.>", subscribe: "comity.in.>"}}]
	}
	AUTH { users: [{user: auth, password: %[2]q}] }
	SYS {}
}
system_account: SYS
authorization {
	timeout: %[4]f
	auth_callout { issuer: %[3]q, account: AUTH, auth_users: [inner, edge, auth] }
}
`

// Start locks the data folder and runs a broker on it.
func Start(config Config) (_ *Broker, err error) {
	if err := os.MkdirAll(config.Data, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	b := &Broker{lock: flock.New(filepath.Join(config.Data, "lock"))}
	switch locked, err := b.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("the data folder %s is in use by another comity", config.Data)
	}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if b.Keys, err = readOrMakeKeys(config.Data); err != nil {
		return nil, err
	}
	options, err := serverOptions(config, b.Keys)
	if err != nil {
		return nil, err
	}
	if b.server, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("configure the broker: %w", err)
	}
	log := &serverLog{log: config.Log.With("part", "broker")}
	b.server.SetLogger(log, false, false)
	b.server.Start()
	for !b.server.ReadyForConnections(time.Millisecond) || !b.server.JetStreamEnabled() {
		if fatal := log.fatal.Load(); fatal != nil {
			return nil, fmt.Errorf("start the broker: %s", *fatal)
		}
		if !b.server.Running() {
			return nil, errors.New("the broker stopped as it started")
		}
	}
	return b, nil
}

func serverOptions(config Config, keys Keys) (*server.Options, error) {
	issuer, err := keys.issuer()
	if err != nil {
		return nil, err
	}
	issuerKey, err := issuer.PublicKey()
	if err != nil {
		return nil, err
	}
	options := &server.Options{}
	text := fmt.Sprintf(configuration, wire.MaxPayload, keys.ServicePassword, issuerKey, authTimeout.Seconds())
	if err := options.ProcessConfigString(text); err != nil {
		return nil, fmt.Errorf("configure the broker: %w", err)
	}
	host, port, err := net.SplitHostPort(config.Listen)
	if err == nil {
		options.Port, err = strconv.Atoi(port)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: write HOST:PORT", config.Listen)
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	options.Host, options.StoreDir, options.TLSConfig = host, config.Data, config.TLS
	options.ServerName, options.NoSigs = "comity", true
	return options, nil
}

// URL returns where clients connect.
func (b *Broker) URL() string { return b.server.ClientURL() }

// Close stops the broker and unlocks its folder.
func (b *Broker) Close() {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	_ = b.lock.Unlock()
}

// serverLog passes on the broker's warnings and errors, as values, because they
// can quote what a client sent.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	// The passwords are random, and are never in a configuration file.
	if !strings.HasPrefix(format, "Plaintext passwords") {
		l.log.Warn("the broker warns", "text", fmt.Sprintf(format, args...))
	}
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.log.Error("the broker reports an error", "text", fmt.Sprintf(format, args...))
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
	l.Errorf(format, args...)
}
