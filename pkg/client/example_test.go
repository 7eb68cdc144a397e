package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/comity/comity/internal/system"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

const budgetLaw = `law(budget).
initialCS([budget(100)]).
sent(_, {"amount": A}, _) :- number(A), A > 0, budget(B)@CS, A =< B, do(decr(budget, A)), do(forward).
sent(_, _, _) :- do(refuse(overBudget)).
arrived(_, _, _) :- do(deliver).
`

func Example() {
	ctx := context.Background()
	url, token, stop := startSystem(ctx) // `comity up` gives these
	defer stop()

	c, err := client.Connect(ctx, url, token)
	check(err)
	defer func() { check(c.Close()) }()
	_, err = c.PutLaw(ctx, client.LawSource{File: "budget.law", Text: []byte(budgetLaw)})
	check(err)
	buyer, err := c.Adopt(ctx, "buyer@shop", "budget")
	check(err)
	till, err := c.Adopt(ctx, "till@shop", "budget")
	check(err)

	for range 2 {
		receipt, err := buyer.Send(ctx, till.Address(), term.MustParse(`{"amount": 60}`))
		check(err)
		fmt.Printf("%s %q %q\n", receipt.Status, receipt.Reason, receipt.Rule)
	}

	actor, err := till.Attach(ctx)
	check(err)
	message, err := actor.Receive(ctx)
	check(err)
	fmt.Println(message.From, message.Text)
	check(message.Ack())

	// Output:
	// delivered "" ""
	// refused "overBudget" "budget.law:4"
	// buyer@shop {"amount":60}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func startSystem(ctx context.Context) (url, token string, stop func()) {
	data, err := os.MkdirTemp("", "comity-example-")
	check(err)
	running, err := system.Start(ctx, system.Config{Data: data, Listen: "127.0.0.1:0", Services: system.Services()})
	check(err)
	check(running.WaitReady(ctx))
	return running.URL(), running.OperatorToken(), func() {
		check(running.Close())
		check(os.RemoveAll(data))
	}
}
