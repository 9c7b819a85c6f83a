package server

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics has no label that a client can choose, such as a collection's name.
type metrics struct {
	http.Handler
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
	running   prometheus.Gauge
}

func newMetrics(s *Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)

	count := func(name, help string, n *atomic.Uint64) {
		factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(n.Load()) })
	}
	count("sotto_scanned_bytes_total", "Bytes of index scanned.", &s.scanned)
	count("sotto_swept_objects_total", "Unreferenced objects deleted.", &s.sweeper.deleted)
	count("sotto_sweep_failures_total", "Sweeps that stopped at damage or a disk error.", &s.sweeper.failures)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "sotto_mapped_blocks", Help: "Index blocks kept mapped."},
		func() float64 { return float64(s.folder.Mapped()) })

	return &metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}),
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sotto_calls_total", Help: "Finished calls.",
		}, []string{"method", "code"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sotto_call_duration_seconds", Help: "Duration of calls, with their time in the queue.",
			Buckets: prometheus.ExponentialBuckets(100e-6, 4, 11),
		}, []string{"method"}),
		running: factory.NewGauge(prometheus.GaugeOpts{
			Name: "sotto_running_calls", Help: "Calls that have left the queue and not finished.",
		}),
	}
}

func (m *metrics) observe(method, code string, took time.Duration) {
	m.calls.WithLabelValues(method, code).Inc()
	m.durations.WithLabelValues(method).Observe(took.Seconds())
}
