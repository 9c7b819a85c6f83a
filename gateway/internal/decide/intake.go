package decide

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sottodb/sotto"
)

const (
	intakeInterval = time.Second
	// An inbox that failed, or holds only what this key cannot open, rests for this long.
	intakeRest = 10 * time.Second
)

// TakeIn empties the store's inboxes as they fill, until ctx ends.
func TakeIn(ctx context.Context, db *sotto.DB, logger *slog.Logger) {
	resting := map[string]time.Time{}
	ticks := time.NewTicker(intakeInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		// A store that is away shows in the calls that need it.
		names, _ := db.Waiting(ctx)
		for _, name := range names {
			if until, rests := resting[name]; rests && (until.IsZero() || time.Now().Before(until)) {
				continue
			}
			done, err := db.Collection(name).TakeIn(ctx)
			for _, in := range done {
				// Labels are personal, and stay out of logs.
				if in.Refusal != nil {
					logger.Warn("enrolment refused", "gallery", name, "device", in.Device, "reason", in.Refusal)
				}
				if in.BeforeRekey {
					logger.Warn("enrolment encrypted to the recipients from before a rekey", "gallery", name, "device", in.Device)
				}
			}
			if err != nil && ctx.Err() == nil && !errors.Is(err, sotto.ErrWrongKey) {
				logger.Error("enrolments not taken in", "gallery", name, "error", err)
			}
			if errors.Is(err, sotto.ErrIntegrity) {
				resting[name] = time.Time{} // for good: each try is another guess for a cheating store
			} else if err != nil || len(done) == 0 {
				resting[name] = time.Now().Add(intakeRest)
			}
		}
	}
}
