package agent

import "github.com/comity/comity/pkg/wire"

// MaxChainSteps is the budget that all the events of a chain share. A forwarded
// message costs forwardCost, and one more for each bytesPerStep.
const MaxChainSteps = 1_000_000

const (
	forwardCost  = 100
	bytesPerStep = 64
)

const (
	// sharedFrom is the cost from which a chain's branches share one account.
	// Below it each has its own copy, so that plain messages need no entry.
	sharedFrom = 1_000
	// chainsRemembered bounds each generation of accounts.
	chainsRemembered = 1 << 14
)

// chains holds the accounts of long chains. Losing one is safe: each message
// carries what its own ancestors spent, so every branch still ends.
type chains struct {
	recent, older map[wire.ID]int
}

func (c *chains) spent(chain wire.Chain) int {
	if chain.Spent < sharedFrom {
		return chain.Spent
	}
	return max(chain.Spent, c.recent[chain.Root], c.older[chain.Root])
}

// charge stores the new total of a chain that arrived as before.
func (c *chains) charge(before wire.Chain, total int) {
	if before.Spent < sharedFrom {
		return
	}
	if c.recent == nil || len(c.recent) >= chainsRemembered {
		c.older, c.recent = c.recent, map[wire.ID]int{}
	}
	c.recent[before.Root] = total
}
