package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

const (
	floodSenders = 512
	floodRounds  = 10
)

// memory prints what idle agents cost, and how memory moves under distinct messages.
func (s *settings) memory(ctx context.Context) error {
	for _, measure := range []func(context.Context, *comity) error{s.idleAgents, s.distinctMessages} {
		c, err := s.startComity(ctx, s.partitions[0])
		if err != nil {
			return err
		}
		err = measure(ctx, c)
		c.stop()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) idleAgents(ctx context.Context, c *comity) error {
	before, err := c.footprint(ctx)
	if err != nil {
		return err
	}
	err = load.Each(ctx, s.agents, func(ctx context.Context, i int) error {
		_, err := c.client.Adopt(ctx, fmt.Sprintf("agent%d@node%d", i, i%100), c.law)
		return err
	})
	if err != nil {
		return err
	}
	after, err := c.footprint(ctx)
	each := float64(s.agents)
	fmt.Printf("%d idle agents: %.0f bytes of heap and %.0f resident bytes each; %.0f goroutines before, %.0f after\n\n",
		s.agents, (after.heap-before.heap)/each, (after.resident-before.resident)/each, before.goroutines, after.goroutines)
	return err
}

// distinctMessages has each agent ping and pong itself, with a name and a text
// that no other message has.
func (s *settings) distinctMessages(ctx context.Context, c *comity) error {
	actors := make([]*client.Attachment, floodSenders)
	err := load.Each(ctx, floodSenders, func(ctx context.Context, i int) error {
		a, err := c.client.Adopt(ctx, fmt.Sprintf("agent%d@node%d", i, i%64), c.law)
		if err == nil {
			actors[i], err = a.Attach(ctx)
		}
		return err
	})
	fmt.Println("| Messages | Heap MiB | Resident MiB |\n| --- | --- | --- |")
	each := (s.messages/floodRounds/floodSenders/2 + 1) * 2
	for round := 0; round < floodRounds && err == nil; round++ {
		err = load.Each(ctx, floodSenders, func(ctx context.Context, i int) error {
			for n := range each {
				word := fmt.Sprintf("m%d_%d_%d", round, i, n)
				message := term.New([...]string{"ping", "pong"}[n%2], term.New(word, term.Text(word)))
				if err := load.Pass(ctx, actors[i], actors[i], message); err != nil {
					return err
				}
			}
			return nil
		})
		var now footprint
		if err == nil {
			now, err = c.footprint(ctx)
			fmt.Printf("| %d | %.0f | %.0f |\n", (round+1)*each*floodSenders, now.heap/(1<<20), now.resident/(1<<20))
		}
	}
	return err
}

// footprint is the whole server's, with the broker's caches. Its heap is what a
// collection leaves.
type footprint struct{ heap, resident, goroutines float64 }

func (c *comity) get(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.connection.HTTP+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return io.ReadAll(response.Body)
}

func (c *comity) footprint(ctx context.Context) (footprint, error) {
	if _, err := c.get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
		return footprint{}, err
	}
	page, err := c.get(ctx, "/metrics")
	if err != nil {
		return footprint{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(page))
	var values [3]float64
	for i, name := range []string{"go_memstats_heap_alloc_bytes", "process_resident_memory_bytes", "go_goroutines"} {
		metrics := families[name].GetMetric()
		if err != nil || len(metrics) == 0 {
			return footprint{}, fmt.Errorf("read the metric %s: %w", name, err)
		}
		values[i] = metrics[0].GetGauge().GetValue()
	}
	return footprint{values[0], values[1], values[2]}, nil
}
