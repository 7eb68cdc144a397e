package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a summary, and an example of itself", cmd.CommandPath())
		}
		for _, member := range cmd.Commands() {
			visit(member)
		}
	}
	visit(newRootCommand(&app{}))
}
