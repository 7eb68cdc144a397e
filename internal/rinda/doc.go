// Package rinda compares the tuple space with Ruby's Rinda on random histories.
// It holds only tests. They need ruby, and so are behind a build tag:
//
//	go test -tags rinda ./internal/rinda
//
// COMITY_TEST_SEED repeats the random choices of the run that logged it.
package rinda
