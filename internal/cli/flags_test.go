package cli

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]size{
		"1": 1, "4096B": 4096, "64k": 64 << 10, "512MiB": 512 << 20, "1.5 GiB": 3 << 29, "2GB": 2e9,
		// Zero stands for a refusal.
		"": 0, "0": 0, "-1": 0, "MiB": 0, "5 parsecs": 0, "NaN": 0, "1e30": 0,
	} {
		var got size
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d and the error %v, want %d", text, got, err, want)
		}
	}
}
