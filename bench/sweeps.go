package main

import (
	"fmt"
	"strings"
	"time"
)

// A problem is the size of a classification.
type problem struct{ rows, features, k int }

// A sweep varies one part of a problem.
type sweep struct {
	varied, fixed string
	values        []int
	at            func(value int) problem
	// times has, for each value, each classifier's time.
	times [][]time.Duration
}

// sweeps times a prediction as the rows, the features and the neighbours grow.
func (c *classifiers) sweeps() []*sweep {
	const features, k = 64, 5
	rows := max(2000/c.shrink, 200)
	all := []*sweep{{
		varied: "rows", values: []int{rows / 4, rows, rows * 4, rows * 16, rows * 64},
		fixed: fmt.Sprintf("%d features, k = %d", features, k), at: func(n int) problem { return problem{n, features, k} },
	}, {
		varied: "features", values: []int{16, 32, 64, 128, 256},
		fixed: fmt.Sprintf("%d rows, k = %d", rows, k), at: func(n int) problem { return problem{rows, n, k} },
	}, {
		varied: "neighbours", values: []int{1, 3, 10, 30, 100},
		fixed: fmt.Sprintf("%d rows, %d features", rows, features), at: func(n int) problem { return problem{rows, features, n} },
	}}
	for _, s := range all {
		c.heading("One prediction by the number of %s, with %s", s.varied, s.fixed)
		for _, value := range s.values {
			times := c.solve(s.at(value))
			s.times = append(s.times, times)
			var figures []string
			for i, name := range classifierNames {
				figures = append(figures, fmt.Sprintf("%s %6.2f ms", name, ms(times[i])))
			}
			c.figure(fmt.Sprint(value), "%s", strings.Join(figures, "   "))
		}
	}
	return all
}

func (c *classifiers) solve(p problem) []time.Duration {
	defer c.fit(clusters(shape{p.rows, p.features}, 10), p.k)()
	c.predictions()
	return c.times(3)
}
