package cli

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/comity/comity/internal/lawtool"
	"github.com/comity/comity/pkg/law"
)

// scenarioResult is how one scenario ended.
type scenarioResult struct {
	lawtool.Result
	Passed bool `json:"passed"`
}

func (r scenarioResult) String() string { return escapeControls(r.Result.String()) }

func newLawTestCommand(a *app) *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use: "test [--law FILE] PATH...", Short: "Play scenarios against a law, with no server", Args: takes(1, math.MaxInt),
		Long: `Play each scenario in the given files, and in the .scenario files under the given
folders. The exit code is 0 if all pass. A PATH that ends in .law means --law.
A scenario file looks like this:

  law pingpong                % a stock law, or a file such as my.law
  agent alice, bob

  scenario a second ping is ignored
    alice sends ping(1) to bob
    bob gets ping(1) from alice
    alice sends ping(2) to bob => handled
    alice gets messageIgnored
    wait 10m
    alice state is [pingTo(#bob)]`,
		Example: "  comity law test budget.scenario\n  comity law test --law stricter.law scenarios/",
		RunE: func(cmd *cobra.Command, args []string) error {
			var sources, paths []string
			if cmd.Flags().Changed("law") {
				sources = append(sources, source)
			}
			for _, arg := range args {
				if strings.EqualFold(filepath.Ext(arg), ".law") {
					sources = append(sources, arg)
				} else {
					paths = append(paths, arg)
				}
			}
			switch {
			case len(paths) == 0:
				return usagef("give a scenario file or a folder as well as the law")
			case len(sources) > 1:
				return usagef("only one law can be tested at a time, but there are %s and %s", label(sources[0]), label(sources[1]))
			case len(sources) == 0:
				return a.testLaw(nil, paths)
			}
			main, err := lawtool.LoadLaw(sources[0])
			if err != nil {
				return err
			}
			return a.testLaw(main, paths)
		},
	}
	cmd.Flags().StringVar(&source, "law", "", "test the law in this `FILE`, or a stock law, in place of each file's first")
	return cmd
}

// testLaw goes on past a file that cannot be played, so that one run shows all that is wrong.
func (a *app) testLaw(main *law.Law, paths []string) error {
	var passed, failed, unplayed int
	for _, path := range paths {
		files, err := lawtool.Find(path)
		if err != nil {
			a.complain(err)
			unplayed++
		}
		for _, file := range files {
			results, err := lawtool.Test(file, main)
			if err != nil {
				a.complain(err)
				unplayed++
			}
			for _, r := range results {
				if r.Failure == nil {
					passed++
				} else {
					failed++
				}
				if err := a.print(scenarioResult{r, r.Failure == nil}); err != nil {
					return err
				}
			}
		}
	}
	if unplayed > 0 {
		a.note("%d passed, %d failed, %d of the files could not be played", passed, failed, unplayed)
	} else {
		a.note("%d passed, %d failed", passed, failed)
	}
	if failed+unplayed > 0 {
		return exitCode(exitError)
	}
	return nil
}
