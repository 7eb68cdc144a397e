package cli

import (
	"github.com/spf13/cobra"

	"github.com/comity/comity/pkg/client"
)

func newWaitCommand(a *app) *cobra.Command {
	flags := recvFlags{wait: forever, limit: 1}
	cmd := &cobra.Command{
		Use: "wait ADDR", Short: "Block until an agent has mail", Args: takes(1, 1),
		Long: `Return as soon as an agent's mailbox is not empty. Nothing is printed or consumed,
and the agent's actor is not displaced. If --wait runs out the exit code is 6.`,
		Example: "  comity wait bob && comity recv bob\n  comity wait bob --wait 10m",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withAgent(cmd.Context(), args[0], func(agent *client.Agent) error {
				_, err := a.fetch(cmd.Context(), agent, flags)
				return err
			})
		},
	}
	cmd.Flags().Var(&flags.wait, "wait", "how long to wait for mail, or forever")
	return cmd
}
