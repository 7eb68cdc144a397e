package controller

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// Limits on a state space.
const (
	maxSpaceNames = 10_000
	maxSpaceSize  = 1 << 20
)

// space is what an agent's behaviours share. It is the actor's own, and no law sees it.
type space struct {
	values map[string]string // written
	size   int
}

func (s *seat) spaceKey(name string) []byte { return append(s.partKey(spacePart), name...) }

// setValue sets a name, or removes it if the value is empty, which no written one is.
func (s *seat) setValue(name, value string) {
	if s.space == nil {
		s.space = &space{values: map[string]string{}}
	}
	sp := s.space
	s.grow(-agent.Footprint(len(sp.values), sp.size))
	sp.size += entrySize(name, value) - entrySize(name, sp.values[name])
	if sp.values[name] = value; value == "" {
		delete(sp.values, name)
	}
	s.grow(agent.Footprint(len(sp.values), sp.size))
}

func entrySize(name, value string) int {
	if value == "" {
		return 0
	}
	return len(name) + len(value)
}

func (s *seat) storeValue(name, value string) {
	s.setValue(name, value)
	if tx := s.controller.tx; value == "" {
		tx.Delete(s.spaceKey(name))
	} else {
		tx.PutBytes(s.spaceKey(name), []byte(value))
	}
}

func (s *seat) values() map[string]string {
	if s.space == nil {
		return nil
	}
	return s.space.values
}

func (c *Controller) getSpace(r request) error {
	s, err := c.named(r)
	if err != nil {
		return err
	}
	name, node, _ := strings.Cut(s.agent.Address(), "@")
	all := term.Map{{Key: wire.SpaceNode, Value: term.Text(node)}, {Key: wire.SpaceAgent, Value: term.Text(name)}}
	for _, key := range slices.Sorted(maps.Keys(s.values())) {
		value, err := term.ParseBuilt(s.space.values[key])
		if err != nil {
			return err
		}
		all = append(all, term.Field{Key: key, Value: value})
	}
	c.tx.Send(r.link, wire.KindAnswer, r.Number, &wire.Space{Set: all.String()})
	return nil
}

func (c *Controller) changeSpace(r request) error {
	var change wire.Space
	if err := r.Decode(&change); err != nil {
		return err
	}
	s, err := c.find(r, change.Agent)
	if err != nil {
		return err
	}
	if s.actor != nil && s.actor.link != r.link {
		return wire.ErrDisplaced.Withf("another actor is attached to %s, and only it may change the state space", change.Agent.Address)
	}
	values, err := changedValues(&change)
	if err != nil {
		return err
	}
	names, growth := 0, 0
	for name, value := range values {
		old := s.values()[name]
		names += min(len(value), 1) - min(len(old), 1)
		growth += entrySize(name, value) - entrySize(name, old)
	}
	if now := cmp.Or(s.space, &space{}); len(now.values)+names > maxSpaceNames || now.size+growth > maxSpaceSize {
		return wire.ErrLimit.Withf("a state space is limited to %d names and 1 MiB", maxSpaceNames)
	}
	// It may go beyond all that mail can fill, for an actor needs it to work its mail off.
	headroom := 3 * (min(s.grant.Quota.Bytes, c.config.MaxState) / 4)
	if err := c.mustHaveRoomBeyond(s.grant, agent.Footprint(names, growth), headroom); err != nil {
		return err
	}
	for name, value := range values {
		s.storeValue(name, value)
	}
	c.tx.Send(r.link, wire.KindAnswer, r.Number, &wire.None{})
	return nil
}

// changedValues returns each name's new written value, which is empty for a removal.
func changedValues(change *wire.Space) (map[string]string, error) {
	parsed, err := parseTerm(change.Set)
	set, isMap := parsed.(term.Map)
	if err != nil || !isMap {
		return nil, cmp.Or[error](err, wire.ErrBadRequest.Withf("the names to set must be a map"))
	}
	values := map[string]string{}
	for _, name := range change.Remove {
		values[name] = ""
	}
	for _, field := range set {
		switch field.Value.(type) {
		case term.Int, term.Float, term.Text:
			values[strings.Clone(field.Key)] = strings.Clone(field.Value.String())
		default:
			return nil, wire.ErrBadRequest.Withf("%.130q must be a float, a 64-bit integer or a string", field.Key)
		}
	}
	for name := range values {
		if name == wire.SpaceNode || name == wire.SpaceAgent {
			return nil, wire.ErrBadRequest.Withf("%q is read-only", name)
		}
		if name == "" || len(name) > wire.MaxKeySize {
			return nil, wire.ErrLimit.Withf("a name in a state space has from 1 to %d bytes", wire.MaxKeySize)
		}
	}
	return values, nil
}
