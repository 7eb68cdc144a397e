package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

func newAgentCommand(a *app) *cobra.Command {
	return group("agent", "Create, inspect and remove agents", "  comity agent create alice --law pingpong\n  comity agent state alice",
		newAgentCreateCommand(a), newAgentListCommand(a),
		a.agentCommand("remove", "Delete an agent, with its state, obligations and mail", removeAgent),
		a.agentCommand("retry", "Make an agent's parked obligations due again", retryAgent),
		a.agentCommand("show", "Print an agent's law, presence, mail count and obligations", a.showAgent),
		a.agentCommand("state", "Print an agent's control state, a term a line", a.printTerms((*client.Agent).State)),
		a.agentCommand("repertoire", "Print what an agent may send now, a term a line", a.printTerms((*client.Agent).Repertoire)),
	)
}

type agentAction = func(context.Context, *client.Agent) error

// agentCommand returns a command whose one argument is an agent.
func (a *app) agentCommand(name, short string, do agentAction) *cobra.Command {
	return &cobra.Command{
		Use: name + " ADDR", Short: short, Example: "  comity agent " + name + " alice", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.oneShotAs(cmd.Context(), args[0], do) },
	}
}

func removeAgent(ctx context.Context, agent *client.Agent) error { return agent.Remove(ctx) }

func retryAgent(ctx context.Context, agent *client.Agent) error { return agent.Retry(ctx) }

func (a *app) printTerms(read func(*client.Agent, context.Context) ([]term.Term, error)) agentAction {
	return func(ctx context.Context, agent *client.Agent) error {
		terms, err := read(agent, ctx)
		if err != nil {
			return err
		}
		return printAll(a, each(terms, newTermResult))
	}
}

// createdAgent is the address that a new agent got.
type createdAgent struct {
	Address string `json:"address"`
}

func (r createdAgent) String() string { return r.Address }

func newAgentCreateCommand(a *app) *cobra.Command {
	var lawName string
	var written []string
	cmd := &cobra.Command{
		Use: "create ADDR", Short: "Make an agent under a law", Args: takes(1, 1),
		Long: `Make an agent under a law, and print its address. ADDR is name@node, and a bare
name means name@local. If the law will not have the agent, the exit code is 3.`,
		Example: "  comity agent create alice\n  comity agent create bob@lab --law budget --arg 'role(buyer)'",
		RunE: func(cmd *cobra.Command, args []string) error {
			address, err := agentAddress(args[0])
			if err != nil {
				return err
			}
			terms := make([]term.Term, len(written))
			for i, text := range written {
				if terms[i], err = a.readTerm(text, false); err != nil {
					return fmt.Errorf("--arg %.60q: %w", text, err)
				}
			}
			return a.oneShot(cmd.Context(), func(ctx context.Context, c *client.Client) error {
				if _, err := c.Adopt(ctx, address, lawName, terms...); err != nil {
					return offerStock(err, lawName)
				}
				return a.print(createdAgent{address})
			})
		},
	}
	cmd.Flags().StringVar(&lawName, "law", "", "the `NAME` of the law to adopt (default: the token's only one, else open)")
	cmd.Flags().StringArrayVar(&written, "arg", nil, "a `TERM` for the law's adopted event; may be repeated")
	return cmd
}

// memberRow is an agent in a list.
type memberRow struct {
	Address string `json:"address"`
	Law     string `json:"law"`
}

func (r memberRow) String() string { return r.Address + "\t" + label(r.Law) }

func newAgentListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the agents that the token covers, with their laws", Example: "  comity agent list --json", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.oneShot(cmd.Context(), func(ctx context.Context, c *client.Client) error {
				members, err := c.Agents(ctx)
				if err != nil {
					return err
				}
				return printTable(a, "ADDRESS\tLAW", each(members, func(m client.Member) memberRow { return memberRow{m.Address, m.Law} }))
			})
		},
	}
}

// agentResult sums up an agent.
type agentResult struct {
	Address     string              `json:"address"`
	Law         string              `json:"law"`
	Version     string              `json:"version"`
	Presence    string              `json:"presence"`
	Terms       int                 `json:"terms"`
	Mail        int                 `json:"mail"`
	Obligations []pendingObligation `json:"obligations"`
	Parked      []parkedObligation  `json:"parked"`
}

type pendingObligation struct {
	Text string    `json:"text"`
	Due  time.Time `json:"due,omitzero"`
}

type parkedObligation struct {
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

func (r agentResult) String() string {
	var lines []string
	add := func(name, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("%-12s", name)+fmt.Sprintf(format, args...))
	}
	add("address", "%s", r.Address)
	add("law", "%s", label(r.Law))
	add("version", "%s", r.Version)
	add("presence", "%s", r.Presence)
	add("terms", "%d", r.Terms)
	add("mail", "%d", r.Mail)
	for _, pending := range r.Obligations {
		add("obligation", "%s, due %s", pending.Text, dueIn(pending.Due))
	}
	for _, parked := range r.Parked {
		add("parked", "%s, because of %s", parked.Text, parked.Reason)
	}
	return strings.Join(lines, "\n")
}

func dueIn(due time.Time) string {
	left := time.Until(due)
	if left < 0 {
		return due.Format(time.RFC3339) + " (overdue)"
	}
	return fmt.Sprintf("%s (in %s)", due.Format(time.RFC3339), left.Round(time.Second))
}

func (a *app) showAgent(ctx context.Context, agent *client.Agent) error {
	info, err := agent.Info(ctx)
	if err != nil {
		return err
	}
	pending, err := agent.Obligations(ctx)
	if err != nil {
		return err
	}
	parked, err := agent.Parked(ctx)
	if err != nil {
		return err
	}
	shown := agentResult{
		Address: info.Address, Law: info.Law, Version: info.LawHash, Presence: info.Presence.String(), Terms: info.Terms, Mail: info.Mail,
		Obligations: each(pending, readPending), Parked: each(parked, readParked),
	}
	slices.SortStableFunc(shown.Obligations, func(a, b pendingObligation) int { return a.Due.Compare(b.Due) })
	return a.print(shown)
}

// readPending reads obligation(T,SinceMs,DelayMs).
func readPending(t term.Term) pendingObligation {
	entry, ok := t.(*term.Compound)
	if !ok || len(entry.Args) != 3 {
		return pendingObligation{Text: t.String()}
	}
	since, _ := entry.Args[1].(term.Int)
	delay, _ := entry.Args[2].(term.Int)
	return pendingObligation{Text: entry.Args[0].String(), Due: moment(int64(since + delay))}
}

// readParked reads parked(T,Reason).
func readParked(t term.Term) parkedObligation {
	entry, ok := t.(*term.Compound)
	if !ok || len(entry.Args) != 2 {
		return parkedObligation{Text: t.String()}
	}
	return parkedObligation{Text: entry.Args[0].String(), Reason: entry.Args[1].String()}
}
