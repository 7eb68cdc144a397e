package network

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/sage"
	"github.com/comity/comity/pkg/wire"
)

const (
	// poll is how often a node that is not there yet is asked after.
	poll = 50 * time.Millisecond
	// slowNode is how long a node may take before the log says whom it waits for.
	slowNode = 5 * time.Second
	// agentsAtOnce is how many agents of a node are prepared at a time, so that they share commits.
	agentsAtOnce = 64
)

// Config says where a network is brought up.
type Config struct {
	// Operator is connected with the operator's token.
	Operator *client.Client
	// URL and CA are how the nodes connect.
	URL, CA string
	// Tokens is the folder that remembers the token made for each node.
	Tokens string
	Log    *slog.Logger
	// Output is given each line that a node's program prints, from several goroutines.
	Output func(node, line string)
}

// launch is one run of a network.
type launch struct {
	Config
	file     *File
	registry sage.Registry
	tokens   map[string]string // by node
	programs []*program
	exits    chan *program
}

// Up puts the file's laws, starts its nodes, and gives them their agents and
// behaviours; what is there already stays. It then runs until ctx ends, or until
// every program that it started has exited. Before it returns, it stops those
// programs and revokes its tokens. The agents remain.
func Up(ctx context.Context, file *File, config Config) (err error) {
	l := &launch{
		Config: config, file: file, registry: sage.Registry{Querier: config.Operator},
		tokens: map[string]string{}, exits: make(chan *program, len(file.Nodes)),
	}
	defer func() { err = errors.Join(err, l.down(context.WithoutCancel(ctx))) }()
	if err = l.start(ctx); err == nil {
		err = l.populate(ctx)
	}
	if err == nil {
		l.Log.Info("the network is up", "file", file.Path, "nodes", len(file.Nodes))
		err = l.watch(ctx)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return err
}

func (l *launch) start(ctx context.Context) error {
	for _, source := range l.file.Laws {
		if _, err := l.Operator.PutLaw(ctx, source); err != nil {
			return fmt.Errorf("put the law %s: %w", source.Name, err)
		}
	}
	for _, node := range l.file.Nodes {
		if err := l.issueToken(ctx, node); err != nil {
			return fmt.Errorf("make a token for the node %s: %w", node.Name, err)
		}
		if err := l.storeStates(ctx, node); err != nil {
			return err
		}
	}
	for _, node := range l.file.Nodes {
		if len(node.Command) == 0 {
			l.Log.Info("a node runs elsewhere", "node", node.Name, "url", l.URL, "tokenFile", l.tokenFile(node.Name))
			continue
		}
		p, err := startProgram(node, filepath.Dir(l.file.Path), l.environment(node.Name), l.Output, l.exits)
		if err != nil {
			return fmt.Errorf("start the node %s: %w", node.Name, err)
		}
		l.programs = append(l.programs, p)
	}
	return nil
}

// environment has none of this process's Comity settings, which may be the operator's.
func (l *launch) environment(node string) (env []string) {
	for _, setting := range os.Environ() {
		if !strings.HasPrefix(strings.ToUpper(setting), "COMITY_") {
			env = append(env, setting)
		}
	}
	env = append(env, "COMITY_NODE="+node, "COMITY_URL="+l.URL, "COMITY_TOKEN="+l.tokens[node])
	if ca, err := filepath.Abs(l.CA); l.CA != "" && err == nil {
		env = append(env, "COMITY_CA="+ca)
	}
	return env
}

// storeStates adopts the new agents that begin with a state, and stores it, which
// only the node could do once it is their actor. It uses the node's token, so
// that the law sees the node's attributes.
func (l *launch) storeStates(ctx context.Context, node Node) error {
	var options []client.Option
	if l.CA != "" {
		options = append(options, client.WithCA(l.CA))
	}
	c, err := client.Connect(ctx, l.URL, l.tokens[node.Name], options...)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return l.eachAgent(ctx, node, func(ctx context.Context, agent Agent) error {
		if len(agent.State) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		address := agent.Name + "@" + node.Name
		// Left without its state, the agent would pass for an old one the next time.
		finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		adopted, err := c.Adopt(finishing, address, agent.Law)
		if errors.Is(err, client.ErrExists) {
			return nil
		}
		if err == nil {
			if err = adopted.ChangeSpace(finishing, agent.State, nil); err != nil {
				err = errors.Join(err, l.Operator.Agent(address).Remove(finishing))
			}
		}
		return l.at(agent.Line, err)
	})
}

func (l *launch) eachAgent(ctx context.Context, node Node, do func(context.Context, Agent) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(agentsAtOnce)
	for _, agent := range node.Agents {
		group.Go(func() error { return do(ctx, agent) })
	}
	return group.Wait()
}

// at ties an error, which may be nil, to the line that led to it.
func (l *launch) at(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", l.file.Path, line, err)
}

// populate gives up if a program exits before the network is whole.
func (l *launch) populate(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcome := make(chan error, 1)
	go func() { outcome <- l.order(ctx) }()
	select {
	case err := <-outcome:
		return err
	case p := <-l.exits:
		cancel()
		if err := <-outcome; err == nil {
			l.exits <- p // the network is whole after all, and this is for watch to report
			return nil
		}
		return fmt.Errorf("the node %s exited before the network was up: %s", p.node, p.outcome)
	}
}

// order makes every agent before it adds any behaviour, so that a first action
// finds whom it sends to.
func (l *launch) order(ctx context.Context) error {
	for _, node := range l.file.Nodes {
		if err := l.awaitNode(ctx, node.Name); err != nil {
			return err
		}
		if err := l.eachAgent(ctx, node, func(ctx context.Context, agent Agent) error {
			return l.at(agent.Line, l.create(ctx, node.Name, agent))
		}); err != nil {
			return err
		}
	}
	for _, node := range l.file.Nodes {
		for _, agent := range node.Agents {
			for _, b := range agent.Behaviors {
				if err := l.whenThere(ctx, node.Name, func() error {
					return l.registry.AddBehavior(ctx, node.Name, agent.Name, b.Name, b.Options)
				}); err != nil {
					return l.at(b.Line, err)
				}
			}
		}
	}
	return nil
}

func (l *launch) create(ctx context.Context, node string, agent Agent) error {
	err := l.whenThere(ctx, node, func() error { return l.registry.CreateAgentUnder(ctx, node, agent.Name, agent.Law) })
	if err == nil {
		return nil
	}
	info, missing := l.Operator.Agent(agent.Name + "@" + node).Info(ctx)
	if missing != nil {
		return err
	}
	if info.Law != agent.Law {
		return fmt.Errorf("%[1]s@%[2]s is under the law %[3]s, and not %[4]s; to change that, remove the agent", agent.Name, node, info.Law, agent.Law)
	}
	if info.Presence != wire.Attached {
		return err // it is there, but the node could not take it
	}
	return nil
}

// whenThere repeats an order whose node went away, as one does when a newer program displaces it.
func (l *launch) whenThere(ctx context.Context, node string, order func() error) error {
	for {
		err := order()
		if why := reason(err); why != "nodeDown" && why != "nodeLost" {
			return err
		}
		if err := l.awaitNode(ctx, node); err != nil {
			return err
		}
	}
}

// reason returns the name of the registry's reason for an error, if it gave one.
func reason(err error) string {
	if refusal, ok := errors.AsType[*client.QueryError](err); ok {
		return refusal.Code()
	}
	return ""
}

func (l *launch) awaitNode(ctx context.Context, node string) error {
	slow := time.After(slowNode)
	for {
		status, err := l.registry.NodeStatus(ctx, node)
		if status.Connected || err != nil && reason(err) != "unknownNode" {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-slow:
			l.Log.Info("waiting for a node to connect", "node", node)
		case <-time.After(poll):
		}
	}
}

func (l *launch) watch(ctx context.Context) error {
	for running := len(l.programs); ; {
		select {
		case <-ctx.Done():
			return nil
		case p := <-l.exits:
			l.Log.Error("a node has exited", "node", p.node, "outcome", p.outcome)
			if running--; running == 0 {
				return errors.New("every node that was started has exited")
			}
		}
	}
}

// down stops the programs first, because their tear-downs need their tokens.
func (l *launch) down(ctx context.Context) error {
	var stopping sync.WaitGroup
	for _, p := range l.programs {
		stopping.Go(func() {
			if !p.stop() {
				l.Log.Warn("a node did not stop in time, and was killed", "node", p.node)
			}
		})
	}
	stopping.Wait()
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	var failures []error
	for node := range l.tokens {
		failures = append(failures, l.revokeToken(ctx, node))
	}
	return errors.Join(failures...)
}
