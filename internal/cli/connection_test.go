package cli

import (
	"path/filepath"
	"testing"
)

func TestTheSavedTokenGoesOnlyToTheSavedAddress(t *testing.T) {
	home := t.TempDir()
	t.Setenv("COMITY_HOME", home)
	t.Setenv("COMITY_TOKEN", "")
	t.Setenv("COMITY_CA", "")
	saved := connection{URL: "nats://127.0.0.1:4280", Token: "secret"}
	if err := saved.save(filepath.Join(home, connectionFile)); err != nil {
		t.Fatal(err)
	}
	for named, same := range map[string]bool{
		"":                      true,
		"127.0.0.1:4280":        true,
		"nats://LocalHost:4280": true,
		// NATS would try both of these.
		"nats://127.0.0.1:4280/,nats://elsewhere.invalid:4280": true,

		"nats://127.0.0.1:4281":                        false,
		"nats://127.0.0.1":                             false,
		"nats://127.0.0.2:4280":                        false,
		"nats://localhost.invalid:4280":                false,
		"nats://127.0.0.1:4280@elsewhere.invalid:4280": false,
		"nats://127.0.0.1:4280,elsewhere.invalid:4280": false,
	} {
		t.Setenv("COMITY_URL", named)
		want := connection{URL: named}
		if same {
			want = saved
		}
		if got, err := findConnection(); got != want || err != nil {
			t.Errorf("COMITY_URL=%s gives %+v and the error %v, want %+v", named, got, err, want)
		}
	}
}
