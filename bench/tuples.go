package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"
)

// tupleSettings size the tuples job.
type tupleSettings struct {
	sample                  time.Duration
	callers, among, waiters int
	rindaCallers, sizes     counts
}

func (t *tupleSettings) addFlags() {
	t.rindaCallers, t.sizes = counts{1, 2, 4, 16, 64}, counts{1000, 1_000_000}
	flag.DurationVar(&t.sample, "sample", time.Second, "for tuples: the length of one run")
	flag.IntVar(&t.callers, "callers", 1024, "for tuples: how many call Comity at once")
	flag.Var(&t.rindaCallers, "rinda-callers", "for tuples: counts of Rinda's callers, with commas")
	flag.IntVar(&t.among, "among", 100_000, "for tuples: how many a lone caller searches")
	flag.Var(&t.sizes, "sizes", "for tuples: how many each position is matched among, with commas")
	flag.IntVar(&t.waiters, "waiters", 10_000, "for tuples: how many unrelated takes wait")
}

// rates are the operations a second of several runs, least first.
type rates []float64

func (r rates) median() float64 { return r[len(r)/2] }

func (s *settings) repeat(run func() (float64, error)) (rates, error) {
	all := make(rates, s.runs)
	for i := range all {
		var err error
		if all[i], err = run(); err != nil {
			return nil, err
		}
	}
	slices.Sort(all)
	return all, nil
}

// tupleRow is a line of the table.
type tupleRow struct {
	job, system     string
	tuples, callers int
	rates           rates
	note            string
}

func (r tupleRow) print() {
	fmt.Printf("| %s | %s | %d | %d | %.0f | %.0f to %.0f | %.1f | %s |\n", r.job, r.system, r.tuples, r.callers,
		r.rates.median(), r.rates[0], r.rates[len(r.rates)-1], 1e6/r.rates.median(), r.note)
}

func ratio(r, base rates, what string) string {
	return fmt.Sprintf("%.2f times %s", r.median()/base.median(), what)
}

// tuples measures the tuple space. A take and its writing back are two operations.
func (s *settings) tuples(ctx context.Context) error {
	if min(s.tuple.callers, s.tuple.among, s.tuple.waiters) < 1 {
		return errors.New("-callers, -among and -waiters are at least 1")
	}
	fmt.Println("| Job | System | Tuples | Callers | Operations/s | Least to most | µs/operation | Comparison |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, part := range []func(context.Context) error{s.manyCallers, s.manyTuples, s.positions, s.unrelatedWaiters} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

// manyCallers gives each caller one tuple, laid out so that Rinda's index finds it.
func (s *settings) manyCallers(ctx context.Context) error {
	const job = "take and write back, key first"
	best := rates{0}
	for _, callers := range s.tuple.rindaCallers {
		rinda, err := s.rindaByKey(ctx, keyFirst, callers, callers)
		if err != nil {
			return err
		}
		tupleRow{job, "Rinda", callers, callers, rinda, ""}.print()
		if rinda.median() > best.median() {
			best = rinda
		}
	}
	callers := s.tuple.callers
	ours, err := s.comityByKey(ctx, keyFirst, callers, callers)
	if err == nil {
		tupleRow{job, "Comity", callers, callers, ours, ratio(ours, best, "Rinda's best")}.print()
	}
	return err
}

// manyTuples tries both layouts, for Rinda scans in one and not in the other.
func (s *settings) manyTuples(ctx context.Context) error {
	for _, keyAt := range []layout{keySecond, keyFirst} {
		job := "take and write back, key " + string(keyAt)
		rinda, err := s.rindaByKey(ctx, keyAt, s.tuple.among, 1)
		if err != nil {
			return err
		}
		tupleRow{job, "Rinda", s.tuple.among, 1, rinda, ""}.print()
		ours, err := s.comityByKey(ctx, keyAt, s.tuple.among, 1)
		if err != nil {
			return err
		}
		tupleRow{job, "Comity", s.tuple.among, 1, ours, ratio(ours, rinda, "Rinda")}.print()
	}
	return nil
}

// positions uses many callers, for a lone one would measure only the disk's sync.
func (s *settings) positions(ctx context.Context) error {
	var base [positionCount]rates
	for i, size := range s.tuple.sizes {
		err := s.withSpace(ctx, s.tuple.callers, func(space *sharedSpace) error {
			if err := space.fill(ctx, size, spreadTuple); err != nil {
				return err
			}
			for position, name := range [positionCount]string{"first", "middle", "last"} {
				// Timed apart, so that the cost of any index made on demand shows.
				began := time.Now()
				if err := readAt(ctx, space.callers[0], position, size); err != nil {
					return err
				}
				note := fmt.Sprintf("the first read took %.1f ms", time.Since(began).Seconds()*1000)
				ours, err := s.drive(ctx, space.readers(position, size))
				if err != nil {
					return err
				}
				if i == 0 {
					base[position] = ours
				} else {
					note = ratio(ours, base[position], fmt.Sprintf("the rate among %d; %s", s.tuple.sizes[0], note))
				}
				tupleRow{"read by the " + name + " position", "Comity", size, s.tuple.callers, ours, note}.print()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) unrelatedWaiters(ctx context.Context) error {
	var base rates
	for _, waiters := range []int{0, s.tuple.waiters} {
		// Each run has a new server, for the writes fill its space.
		ours, err := s.repeat(func() (rate float64, err error) {
			err = s.withSpace(ctx, s.tuple.callers, func(space *sharedSpace) (err error) {
				rate, err = space.writeBesideWaiters(ctx, waiters, s.tuple.sample)
				return err
			})
			return rate, err
		})
		if err != nil {
			return err
		}
		row := tupleRow{fmt.Sprintf("write, with %d unrelated waiters", waiters), "Comity", 0, s.tuple.callers, ours, ""}
		if waiters == 0 {
			base = ours
		} else {
			row.note = ratio(ours, base, "the rate with none")
		}
		row.print()
	}
	return nil
}
