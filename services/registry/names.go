package registry

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/wire"
)

// The registry is a [query.Network].

// Nodes yields the nodes from a name on.
func (r *Registry) Nodes(from string) iter.Seq[*wire.NodeInfo] {
	return func(yield func(*wire.NodeInfo) bool) {
		r.nodes.Ascend(from, func(_ string, n *node) bool { return yield(&n.record.Info) })
	}
}

// Agents yields a node's agents from a name on.
func (r *Registry) Agents(node, from string) iter.Seq2[string, []wire.Behavior] {
	return func(yield func(string, []wire.Behavior) bool) {
		prefix := node + nodeEnd
		r.members.Ascend(prefix+from, func(key string, m member) bool {
			name, onNode := strings.CutPrefix(key, prefix)
			return onNode && yield(name, m.behaviors())
		})
	}
}

func (m member) behaviors() []wire.Behavior {
	if m.report == nil {
		return nil
	}
	return m.report.Behaviors
}

// NodesNear yields the nodes on both sides of a name.
func (r *Registry) NodesNear(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		around(&r.nodes, name)(func(key string, _ *node) bool { return yield(key) })
	}
}

// AgentsNear yields a node's agents on both sides of a name.
func (r *Registry) AgentsNear(node, name string) iter.Seq[string] {
	return r.membersNear(node, name, "")
}

// membersNear is AgentsNear within one law, unless that is empty.
func (r *Registry) membersNear(node, name, lawName string) iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := node + nodeEnd
		for key, m := range around(&r.members, prefix+name) {
			if other, onNode := strings.CutPrefix(key, prefix); onNode && (lawName == "" || m.law == lawName) && !yield(other) {
				return
			}
		}
	}
}

// relay passes an outcome on to its origin, with the nearest name if its
// address was unknown.
func (r *Registry) relay(outcome *wire.Outcome) error {
	if m := outcome.Bounced; m != nil && outcome.Receipt.Status == wire.Failed {
		if _, known := r.members.Get(memberKey(m.To)); !known {
			outcome.Receipt.Nearest = r.nearest(m.To, m.Law)
		}
	}
	outcome.Relayed = true
	r.tx.Post(r.controllerOf(outcome.Origin.Address), wire.KindOutcome, outcome)
	return nil
}

// nearest returns the address in a community that is most like an unknown one.
// It tries the names on the likeliest node, and then the same name on other nodes.
func (r *Registry) nearest(address, lawName string) string {
	name, node, _ := strings.Cut(address, "@")
	likeliest, _ := spelling.Nearest(node, r.NodesNear(node))
	if similar, ok := spelling.Nearest(name, r.membersNear(likeliest, name, lawName)); ok {
		return similar + "@" + likeliest
	}
	for other := range r.NodesNear(node) {
		if m, _ := r.members.Get(other + nodeEnd + name); m.law == lawName {
			return name + "@" + other
		}
	}
	return ""
}

// neighbours bounds the search for a near name, on each side of the unknown one.
const neighbours = 200

func around[V any](entries *btree.Map[string, V], pivot string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		wanted := true
		for _, walk := range []func(string, func(string, V) bool){entries.Ascend, entries.Descend} {
			left := neighbours
			walk(pivot, func(key string, value V) bool {
				left--
				wanted = wanted && yield(key, value)
				return wanted && left > 0
			})
		}
	}
}
