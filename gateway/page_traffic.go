package gateway

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/sottodb/sotto/internal/link"
)

// A callView is a [link.Call], with times in milliseconds from the first call's start.
type callView struct {
	Method  string   `json:"method"`
	Start   float64  `json:"start"`
	Took    float64  `json:"took"`
	Up      flowView `json:"up"`
	Down    flowView `json:"down"`
	Queries int      `json:"queries,omitempty"`
	Ranged  bool     `json:"ranged,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
}

type flowView struct {
	Bytes int `json:"bytes"`
	// Glimpse is in hexadecimal.
	Glimpse string `json:"glimpse,omitempty"`
}

func viewCalls(ctx context.Context, watch *link.Watch) []callView {
	// A store that is slow to end a lease does not hold the answer back for long.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	flow := func(f link.Flow) flowView { return flowView{f.Bytes, hex.EncodeToString(f.Glimpse)} }
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	calls := watch.Calls(ctx)
	views := make([]callView, len(calls))
	for i, c := range calls {
		views[i] = callView{
			Method: c.Method, Start: milliseconds(c.Start.Sub(calls[0].Start)), Took: milliseconds(c.Took),
			Up: flow(c.Up), Down: flow(c.Down), Queries: c.Queries, Ranged: c.Ranged, Failed: c.Failed,
		}
	}
	return views
}
