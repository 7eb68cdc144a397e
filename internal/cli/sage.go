package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

// termArgument is the place of the one argument that is not a name, in the
// queries that have one.
var termArgument = map[string]int{"search": 0, "offer": 0, "withdraw": 0, "addBehavior": 3}

func newSageCommand(a *app) *cobra.Command {
	var as string
	cmd := &cobra.Command{
		Use: "sage QUERY [NODE [AGENT [...]]]", Short: "Ask the registry about the network", Args: takes(1, math.MaxInt),
		Long: `Put a query to the registry, as the operator or, with --as, under an agent's law.

  getNodeNames, getNodes
  getAgentNames NODE, getNode NODE, getAgents NODE, getNodeStatus NODE
  getAgent NODE AGENT, getStatus NODE AGENT
  search PATTERN; with --as also offer SERVICE, withdraw PATTERN
  createAgent NODE AGENT [LAW], removeAgent NODE AGENT
  addBehavior NODE AGENT BEHAVIOR [OPTIONS]
  startBehavior, stopBehavior, removeBehavior NODE AGENT BEHAVIOR

PATTERN, SERVICE and OPTIONS are terms. The rest are names, and need no quotes.
Names are printed one a line, and objects as indented JSON.`,
		Example: `  comity sage getNodeNames
  comity sage getAgent Node1 Agent1 --json
  comity sage search 'translate(french, _)' --as alice`,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.readQuery(args[0], args[1:])
			if err != nil {
				return err
			}
			data, err := a.query(cmd.Context(), as, request)
			if stopped, ok := errors.AsType[*client.StoppedError](err); ok {
				return a.endWith(stopped.Receipt)
			} else if err != nil {
				return err
			}
			items := each(data, newDatum)
			if a.json {
				return a.print(sageResult{Message: args[0], Topic: client.Sage, Data: items})
			}
			return printAll(a, items)
		},
	}
	cmd.Flags().StringVar(&as, "as", "", "ask as the agent at `ADDR`, under its law")
	return cmd
}

func (a *app) readQuery(name string, args []string) (request term.Term, err error) {
	terms := make([]term.Term, len(args))
	for i, arg := range args {
		terms[i] = term.Text(arg)
		if place, ok := termArgument[name]; ok && place == i {
			if terms[i], err = a.readTerm(arg, false); err != nil {
				return nil, err
			}
		}
	}
	return term.New(name, terms...), nil
}

func (a *app) query(ctx context.Context, as string, request term.Term) (data term.List, err error) {
	if as != "" {
		err = a.oneShotAs(ctx, as, func(ctx context.Context, agent *client.Agent) (err error) {
			data, err = agent.Query(ctx, request)
			return err
		})
		return data, err
	}
	err = a.oneShot(ctx, func(ctx context.Context, c *client.Client) (err error) {
		data, err = c.Query(ctx, request)
		return err
	})
	if errors.Is(err, client.ErrForbidden) {
		err = fmt.Errorf("%w\nTo ask as an agent, add --as ADDR", err)
	}
	return data, err
}

// sageResult is an answer in the shape of a SAGE message.
type sageResult struct {
	Message string  `json:"m_message"`
	Topic   string  `json:"m_topic"`
	Data    []datum `json:"m_data"`
}

func (r sageResult) String() string { return r.Message }

// datum is one element of an answer, as a term that is plain JSON.
type datum struct{ plain term.Term }

func newDatum(t term.Term) datum { return datum{asPlainJSON(t)} }

func (d datum) MarshalJSON() ([]byte, error) {
	data, _ := term.JSON(d.plain)
	return data, nil
}

func (d datum) String() string {
	if name, ok := d.plain.(term.Text); ok {
		return escapeControls(string(name))
	}
	data, _ := term.JSON(d.plain)
	var indented bytes.Buffer
	_ = json.Indent(&indented, data, "", "  ") // it fails only for what is not JSON
	return escapeControls(indented.String())
}

// asPlainJSON replaces each part that JSON cannot hold by its written form.
func asPlainJSON(t term.Term) term.Term {
	switch t := t.(type) {
	case term.List:
		return term.List(each(t, asPlainJSON))
	case term.Map:
		return term.Map(each(t, func(f term.Field) term.Field { return term.Field{Key: f.Key, Value: asPlainJSON(f.Value)} }))
	}
	if term.IsJSON(t) {
		return t
	}
	return term.Text(t.String())
}
