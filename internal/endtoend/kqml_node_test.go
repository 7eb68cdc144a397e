package endtoend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/kqml"
	"github.com/comity/comity/pkg/term"
)

// The settings that make the test binary a node of talking agents.
const (
	talkersSetting      = "COMITY_TEST_TALKERS"
	talkersURLSetting   = "COMITY_TEST_TALKERS_URL"
	talkersTokenSetting = "COMITY_TEST_TALKERS_TOKEN"
	// talkersHangSetting makes the node's agents start on a job and never finish.
	talkersHangSetting = "COMITY_TEST_TALKERS_HANG"
)

// A node runs before TestMain, which would build the binary again.
func init() {
	if os.Getenv(talkersSetting) == "" {
		return
	}
	if err := runTalkers(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// runTalkers runs agents until its input ends, and prints what their plans see.
func runTalkers(ctx context.Context, addresses []string) error {
	c, err := client.Connect(ctx, os.Getenv(talkersURLSetting), os.Getenv(talkersTokenSetting))
	if err != nil {
		return err
	}
	for _, address := range addresses {
		if _, err := c.Adopt(ctx, address, "open"); err != nil && !errors.Is(err, client.ErrExists) {
			return err
		}
		attachment, err := c.Agent(address).Attach(ctx)
		if err != nil {
			return err
		}
		agent, err := kqml.New(attachment.Agent, kqml.Config{Handler: interpretTalk, Plans: talkersPlans()})
		if err != nil {
			return err
		}
		go func() { log.Fatal(agent.Run(ctx, attachment)) }()
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type chore struct{ Room string }

// interpretTalk takes text as news and a chore as a request. Other payloads
// mean nothing, unless they are KQML.
func interpretTalk(a *kqml.Agent, m client.Message) (kqml.Update, error) {
	if text, ok := m.Term.(term.Text); ok {
		return kqml.Update{Believe: []term.Term{term.New("told", text)}}, nil
	}
	if asked, err := client.Decode[chore](m.Term); err == nil && asked.Room != "" {
		return kqml.Update{Achieve: []term.Term{term.New("clean", term.Text(asked.Room))}}, nil
	}
	return kqml.KQML(a, m)
}

func talkersPlans() []kqml.Plan {
	say := func(i *kqml.Intention, what string) {
		fmt.Println(i.Agent.Seat().Address(), what, kqml.Belief{Term: i.Event, Source: i.Source})
	}
	return []kqml.Plan{
		{Trigger: "goal(sendPing(To))", Body: func(ctx context.Context, i *kqml.Intention) error {
			return i.Agent.Send(ctx, string(i.Vars["To"].(term.Text)), term.Text("Ping!"))
		}},
		{Trigger: "goal(announce(News))", Body: func(ctx context.Context, i *kqml.Intention) error {
			tally, err := i.Agent.Seat().Broadcast(ctx, i.Vars["News"])
			fmt.Println("announced", i.Vars["News"], "to", tally.Delivered)
			return err
		}},
		{Trigger: "goal(clean(_))", Body: func(ctx context.Context, i *kqml.Intention) error {
			if say(i, "begins"); os.Getenv(talkersHangSetting) != "" {
				<-ctx.Done()
			}
			return i.Agent.Send(ctx, i.Source, term.Text("clean"))
		}},
		{Trigger: "added(told('Ping!'))", Body: func(ctx context.Context, i *kqml.Intention) error {
			say(i, "believes")
			return i.Agent.Send(ctx, i.Source, term.Text("Pong!"))
		}},
		{Trigger: "added(_)", Body: func(_ context.Context, i *kqml.Intention) error {
			say(i, "believes")
			return nil
		}},
	}
}
