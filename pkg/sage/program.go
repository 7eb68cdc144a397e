package sage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/comity/comity/pkg/client"
)

// Connect connects to the system that COMITY_URL names, with COMITY_TOKEN and,
// if it is set, the certificates in the file COMITY_CA.
func Connect(ctx context.Context) (*client.Client, error) {
	url, token := os.Getenv("COMITY_URL"), os.Getenv("COMITY_TOKEN")
	if url == "" || token == "" {
		return nil, errors.New("set COMITY_URL and COMITY_TOKEN, or start this program with 'comity network up'")
	}
	var options []client.Option
	if ca := os.Getenv("COMITY_CA"); ca != "" {
		options = append(options, client.WithCA(ca))
	}
	return client.Connect(ctx, url, token, options...)
}

// Main is a whole node program. It connects as [Connect] does, and runs the node
// that COMITY_NODE names until SIGINT or SIGTERM. If that fails, it prints why
// and exits with status 1.
func Main(behaviors ...Behavior) {
	if err := runProgram(behaviors); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runProgram(behaviors []Behavior) error {
	node := &Node{Name: os.Getenv("COMITY_NODE")}
	if node.Name == "" {
		return errors.New("set COMITY_NODE to the node's name, or start this program with 'comity network up'")
	}
	if err := node.Register(behaviors...); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	c, err := Connect(ctx)
	if err != nil {
		return unlessEnded(ctx, err)
	}
	return errors.Join(node.Run(ctx, c), c.Close())
}
