package server

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sottodb/sotto/internal/peers"
)

// metrics has no label that a client can choose, such as a collection's name.
type metrics struct {
	http.Handler
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
	running   prometheus.Gauge
}

func newMetrics(s *Store, node *peers.Node) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)

	count := func(name, help string, n *atomic.Uint64) {
		factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(n.Load()) })
	}
	count("sotto_scanned_bytes_total", "Bytes of index scanned.", &s.scanned)
	count("sotto_swept_objects_total", "Unreferenced objects deleted.", &s.sweeper.deleted)
	count("sotto_sweep_failures_total", "Sweeps that stopped at damage or a disk error.", &s.sweeper.failures)
	gauge := func(name, help string, read func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	if s.viewer != nil {
		gauge("sotto_mapped_blocks", "Index blocks kept mapped.", func() float64 { return float64(s.viewer.Mapped()) })
	}
	if s.cache != nil {
		gauge("sotto_cached_bytes", "Bytes of index and shelves in the cache.", func() float64 { return float64(s.cache.Bytes()) })
	}
	if node != nil {
		count("sotto_takeovers_total", "Shares of a scan that a node failed, and others did.", &node.Takeovers)
		gauge("sotto_nodes", "Nodes that this one shares scans with, itself included.", func() float64 { return float64(node.Answering()) })
	}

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
