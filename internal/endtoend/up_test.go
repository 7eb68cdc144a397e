package endtoend

import (
	"net/http"
	"strings"
	"testing"
)

func TestSecondUpOnTheSameDataIsRefused(t *testing.T) {
	t.Parallel()
	s := startPingPong(t)
	s.send("alice", "bob", "ping(before)", "delivered")
	before := s.connection()
	for _, command := range []string{"up", "broker"} {
		s.serve(command, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0").exits(exitError).complains(s.data, "in use")
	}
	if s.connection() != before {
		t.Error("the refused process rewrote the connection file")
	}
	s.send("bob", "alice", "pong(after)", "delivered")

	// The lock dies with its holder.
	s.server.kill()
	s.startUp()
	s.awaitReady()
	s.mustReceive("bob", "ping(before)")
	s.mustReceive("alice", "pong(after)")
}

func TestCountOfPartitionsCannotChange(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--partitions", "3")
	s.createAgents("open", "alice@east", "bob@west")
	s.send("alice@east", "bob@west", "kept", "delivered")
	s.server.kill()
	for _, count := range []string{"1", "4"} {
		s.startUp("--partitions", count)
		s.server.exits(exitError).complains("--partitions 3")
	}

	s.startUp()
	s.awaitReady()
	if owned := s.http.metric(t, "comity_partition_owned", "controller"); owned != 3 {
		t.Errorf("with no flag, up runs %v partitions", owned)
	}
	s.mustReceive("bob@west", "kept")
}

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.server = s.serve("up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	s.server.awaitOutput("comity is ready")
	s.http = monitor(strings.TrimPrefix(s.connection().HTTP, "http://"))
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusOK, "/missing": http.StatusNotFound} {
		if status, body := s.http.get(path); status != want {
			t.Errorf("%s: got %d %s, want %d", path, status, body, want)
		}
	}

	s.putLaw(pingPongLaw, pingPongFile())
	s.createAgents(pingPongLaw, "alice", "bob")
	mustCount := func(want float64, name string, labels ...string) {
		t.Helper()
		if got := s.http.metric(t, name, labels...); got != want {
			t.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
	}
	s.send("alice", "bob", "ping(x)", "delivered")
	mustCount(2, "comity_agents")
	mustCount(1, "comity_mail")
	mustCount(2, "comity_rulings_total", `law="pingpong"`, `verdict="ruled"`)
	s.recv("bob")
	mustCount(0, "comity_mail")
	for _, name := range []string{"comity_commit_seconds_count", "comity_commit_items_sum", "comity_frames_total", "comity_journal_bytes_total"} {
		if s.http.metric(t, name) == 0 {
			t.Errorf("%s is missing or zero", name)
		}
	}
}
