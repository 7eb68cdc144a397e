// This node program has two behaviours: sensors that take readings, and a
// recorder that sums them up. network.yaml runs it as two nodes:
//
//	go run ./cmd/comity network up examples/network/network.yaml
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/sage"
	"github.com/comity/comity/pkg/term"
)

func main() {
	sage.Main(
		sage.Behavior{Name: "Sense", Module: "weather", New: newSense, Schedule: sage.Schedule{Mode: sage.Periodic, Period: time.Second}},
		sage.Behavior{Name: "Record", Module: "weather", New: newRecord, Schedule: sage.Schedule{Topics: []string{"readings"}}},
	)
}

type reading struct {
	Celsius int64 `json:"celsius"`
}

// newSense sends a reading near the agent's usual one to the address in the option "to".
func newSense() sage.Hooks {
	var to term.Text
	return sage.Hooks{
		SetUp: func(_ context.Context, self *sage.Instance) error {
			option, _ := self.Options().Get("to")
			if to, _ = option.(term.Text); to == "" {
				return fmt.Errorf("%s needs the option to", self.Name())
			}
			return nil
		},
		Action: func(ctx context.Context, self *sage.Instance) error {
			usual, _ := self.Space().Int("usual")
			receipt, err := client.SendValue(ctx, self.Agent(), string(to), reading{usual + rand.Int64N(7) - 3}, client.WithTopic("readings"))
			if err == nil && receipt.Status != client.Delivered {
				fmt.Printf("%s: %s: %s\n", self.Address(), receipt.Status, receipt.Reason)
			}
			return err
		},
	}
}

// newRecord keeps its sums in the state space, so they outlive the node.
func newRecord() sage.Hooks {
	return sage.Hooks{Message: func(_ context.Context, self *sage.Instance, message client.Message) error {
		got, err := client.Decode[reading](message.Term)
		if err != nil {
			return err
		}
		var count, sum int64
		if err := self.Space().Update(func(d *sage.Draft) error {
			count, _ = d.Int("count")
			sum, _ = d.Int("sum")
			count, sum = count+1, sum+got.Celsius
			d.Set("count", term.Int(count))
			d.Set("sum", term.Int(sum))
			return nil
		}); err != nil {
			return err
		}
		fmt.Printf("reading %d: %d from %s\n", count, got.Celsius, message.From)
		return self.SetResult(fmt.Sprintf("mean %.1f", float64(sum)/float64(count)))
	}}
}
