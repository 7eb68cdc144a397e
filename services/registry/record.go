package registry

import "github.com/comity/comity/pkg/wire"

//go:generate msgp -io=false -tests=false -unexported

// nodeRecord is a node that a program hosts, or once did.
type nodeRecord struct {
	Info wire.NodeInfo `msg:"info"`
	// Host is the request that hosts it, and is zero while no program does.
	Host wire.Caller `msg:"host,omitzero"`
	// Turn names the latest hosting.
	Turn uint64 `msg:"turn"`
}

// orderRecord is an order that a node's host has yet to finish.
type orderRecord struct {
	Asker  wire.Asker    `msg:"asker"`
	Action string        `msg:"action"`
	Agent  wire.AgentRef `msg:"agent"`
}
