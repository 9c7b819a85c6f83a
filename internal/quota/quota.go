// Package quota keeps daily allowances in memory. Each starts full and refills
// evenly, so there is no midnight around which to spend two.
package quota

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Day is how long an empty quota takes to fill.
const Day = 24 * time.Hour

// A Ledger holds a quota for each key. The zero value is ready, and safe for concurrent use.
type Ledger struct {
	mu     sync.Mutex
	quotas map[string]Quota
}

// Of returns the quota under key, whose size the first call fixes. The hash of a
// token makes a good key, since a label can pass to another token.
func (l *Ledger) Of(key string, perDay int) Quota {
	l.mu.Lock()
	defer l.mu.Unlock()
	q, found := l.quotas[key]
	if !found {
		if l.quotas == nil {
			l.quotas = map[string]Quota{}
		}
		q = Quota{rate.NewLimiter(rate.Limit(float64(perDay)/Day.Seconds()), perDay)}
		l.quotas[key] = q
	}
	return q
}

// A Quota is one allowance. Its copies share it, and are safe for concurrent use.
type Quota struct{ bucket *rate.Limiter }

// PerDay is the quota's size.
func (q Quota) PerDay() int { return q.bucket.Burst() }

// Take takes all of n or nothing, and reports which.
func (q Quota) Take(n int) bool { return n >= 0 && q.bucket.AllowN(time.Now(), n) }

// Left is the most that Take would grant now.
func (q Quota) Left() int {
	if left := q.bucket.Tokens(); left < float64(q.PerDay()) {
		return max(int(left), 0)
	}
	return q.PerDay() // As a float, the largest int would not convert back.
}

// Until is how long it takes for n to be left, which must be from 1 to PerDay.
func (q Quota) Until(n int) time.Duration {
	return time.Duration(max(float64(n)-q.bucket.Tokens(), 0) / float64(q.PerDay()) * float64(Day))
}
