package cli

import (
	"testing"

	"github.com/comity/comity/pkg/client"
)

// A script would have to fill a mailbox to make one copy fail.
func TestOneFailedCopyDecidesABroadcast(t *testing.T) {
	if got := worstOutcome(client.Tally{Delivered: 5, Refused: 3, Handled: 2, Failed: 1}); got != client.Failed {
		t.Errorf("the worst outcome is %s", got)
	}
}
