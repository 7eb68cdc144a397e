package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/comity/comity/internal/broker"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// sageTimeout bounds the work on one request to the subject sage.
const sageTimeout = 30 * time.Second

// sageWorkers keeps an order that waits for its node from holding up other requests.
const sageWorkers = 16

// sageSubject serves the operator's JSON requests on the literal subject sage.
// It is an ordinary client of the registry, so its answers are as fresh as any.
type sageSubject struct {
	system *System
	dialer broker.Dialer
	edge   *nats.Conn

	mu     sync.Mutex
	client *client.Client // connected at the first request
}

type sageRequest struct {
	Message string          `json:"m_message"`
	Data    json.RawMessage `json:"m_data"`
	Page    string          `json:"m_page"`
}

type sageReply struct {
	Message string          `json:"m_message"`
	Topic   string          `json:"m_topic"`
	Data    json.RawMessage `json:"m_data"`
	Next    string          `json:"m_next,omitempty"`
	Error   *sageError      `json:"m_error,omitempty"`
}

type sageError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Nearest string `json:"nearest,omitempty"`
}

func (s *System) serveSage(dialer broker.Dialer, edge *nats.Conn) error {
	requests := make(chan *nats.Msg, 1024)
	if _, err := edge.ChanQueueSubscribe(wire.Sage, wire.Registry, requests); err != nil {
		return fmt.Errorf("subscribe to %s: %w", wire.Sage, err)
	}
	subject := &sageSubject{system: s, dialer: dialer, edge: edge}
	var workers sync.WaitGroup
	for range sageWorkers {
		workers.Go(func() {
			for {
				select {
				case <-s.running.Done():
					return
				case request := <-requests:
					subject.serve(request)
				}
			}
		})
	}
	s.group.Go(func() error {
		if workers.Wait(); subject.client != nil {
			subject.client.Abort()
		}
		return nil
	})
	return nil
}

func (j *sageSubject) serve(message *nats.Msg) {
	// The broker does not check a reply subject, and only the operator has an inbox.
	if !strings.HasPrefix(message.Reply, nats.InboxPrefix) {
		return
	}
	reply := sageReply{Topic: wire.Sage, Data: json.RawMessage("[]")}
	if err := j.ask(message.Data, &reply); err != nil {
		reply.Error = &sageError{Code: wire.AsError(err).Code, Message: err.Error()}
		if refusal, ok := errors.AsType[*client.QueryError](err); ok {
			reply.Error.Code, reply.Error.Nearest = refusal.Code(), refusal.Nearest()
		}
	}
	if body, err := json.Marshal(reply); err == nil {
		_ = j.edge.Publish(message.Reply, body)
	}
}

func (j *sageSubject) ask(body []byte, reply *sageReply) error {
	var request sageRequest
	if err := json.Unmarshal(body, &request); err != nil || len(body) > term.MaxSize {
		return errors.New(`write a request of at most 1 MiB as {"m_message":"getNode","m_data":["Node1"]}`)
	}
	reply.Message = request.Message
	var args term.List
	if len(request.Data) > 0 && string(request.Data) != "null" {
		data, err := term.ParseJSON(request.Data)
		var isList bool
		if args, isList = data.(term.List); !isList {
			return errors.Join(errors.New("m_data must be a list"), err)
		}
	}

	ctx, cancel := context.WithTimeout(j.system.running, sageTimeout)
	defer cancel()
	var data term.List
	err := j.connect(ctx)
	if err == nil {
		data, reply.Next, err = j.client.QueryPage(ctx, term.New(request.Message, args...), request.Page)
	}
	if errors.Is(err, client.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) {
		return &wire.Error{Code: "unavailable", Message: "no answer came in time; an order may still be carried out"}
	}
	if err == nil {
		reply.Data = term.LooseJSON(data)
	}
	return err
}

func (j *sageSubject) connect(ctx context.Context) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.client == nil {
		j.client, err = client.Connect(ctx, j.dialer.URL, j.system.keys.OperatorToken, client.WithNATS(j.dialer.Options...))
	}
	return err
}
