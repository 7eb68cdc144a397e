package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/comity/comity/pkg/wire"
)

// Metrics are shared by a process's controllers.
type Metrics struct {
	rulings                                 *prometheus.CounterVec
	lateness                                prometheus.Histogram
	agents, obligations, parked, mail, size *prometheus.GaugeVec
}

// NewMetrics registers the controllers' metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"partition"})
	}
	return &Metrics{
		rulings: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "comity_rulings_total", Help: "Events, by law and by how the ruling ended.",
		}, []string{"law", "verdict"}),
		lateness: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "comity_obligation_lateness_seconds", Help: "How long after its deadline an obligation was ruled on.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}),
		agents:      gauge("comity_agents", "Agents."),
		obligations: gauge("comity_obligations", "Pending obligations."),
		parked:      gauge("comity_obligations_parked", "Obligations whose ruling was void."),
		mail:        gauge("comity_mail", "Unacknowledged messages in mailboxes."),
		size:        gauge("comity_state_bytes", "The size that counts against the limit on a controller's state."),
	}
}

func (m *Metrics) rulingsFor(lawName string) (counters [wire.Unruled + 1]prometheus.Counter) {
	for verdict := wire.Ruled; verdict <= wire.Unruled; verdict++ {
		counters[verdict] = m.rulings.WithLabelValues(lawName, verdict.String())
	}
	return counters
}

// gauges are one partition's, in the order of set's values.
type gauges [5]prometheus.Gauge

func (m *Metrics) gaugesFor(place wire.Place) (g gauges) {
	for i, vector := range []*prometheus.GaugeVec{m.agents, m.obligations, m.parked, m.mail, m.size} {
		g[i] = vector.WithLabelValues(place.String())
	}
	return g
}

func (g *gauges) set(agents, obligations int, u usage) {
	for i, value := range [...]int64{int64(agents), int64(obligations), int64(u.parked), int64(u.mail), u.size} {
		g[i].Set(float64(value))
	}
}
