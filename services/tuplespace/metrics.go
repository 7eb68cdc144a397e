package tuplespace

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/comity/comity/pkg/wire"
)

// Metrics are shared by a process's tuple spaces.
type Metrics struct{ held *prometheus.GaugeVec }

// NewMetrics registers the tuple spaces' metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	return &Metrics{promauto.With(registerer).NewGaugeVec(prometheus.GaugeOpts{
		Name: "comity_space_holds", Help: "What the tuple spaces hold: tuples, waiters (with watches) and leases.",
	}, []string{"partition", "kind"})}
}

type gauges struct{ tuples, waiters, leases prometheus.Gauge }

func (m *Metrics) gaugesFor(place wire.Place) gauges {
	of := func(kind string) prometheus.Gauge { return m.held.WithLabelValues(place.String(), kind) }
	return gauges{of("tuples"), of("waiters"), of("leases")}
}

func (g gauges) set(tuples, waiters, leases int) {
	g.tuples.Set(float64(tuples))
	g.waiters.Set(float64(waiters))
	g.leases.Set(float64(leases))
}
