package document

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxPassageBytes = 8 << 10

// A piece is a word, or part of a word that is too long.
type piece struct {
	start, end int // in the sheet's text
	size       int
	gap        gap // before it
	heading    int // how many headings start at or before it
	inHeading  bool
}

// A cutter gathers pieces until they overfill a passage, and then cuts at the best gap.
type cutter struct {
	size     func(string) int
	limit    int
	passages []Passage

	sheet
	counted int // the offset at which sheet.line holds
	queue   []piece
	queued  int // the queue's size
}

func (c *cutter) cut(ctx context.Context, s sheet) error {
	c.sheet, c.counted = s, 0
	var last piece
	for start, end := range words(s.text) {
		p := piece{start: start, end: end, heading: last.heading}
		for p.heading < len(s.headings) && s.headings[p.heading].start <= start {
			p.heading++
		}
		p.inHeading = p.heading > 0 && start < s.headings[p.heading-1].end
		switch {
		case last.inHeading:
			p.gap = afterHeading
		case p.heading != last.heading:
			c.flush()
		default:
			p.gap = gapBetween(s.text[last.start:last.end], s.text[last.end:start], s.text[start:end])
		}
		if err := c.add(ctx, p, c.limit); err != nil {
			return err
		}
		last = p
	}
	c.flush()
	return nil
}

// add queues a piece. One over the limit is halved until its parts are small enough to
// fill passages well.
func (c *cutter) add(ctx context.Context, p piece, limit int) error {
	text := c.text[p.start:p.end]
	tooLong := len(text) > maxPassageBytes
	if !tooLong {
		p.size = c.size(text)
	}
	if _, first := utf8.DecodeRuneInString(text); tooLong || p.size > limit && first < len(text) {
		left, right := p, p
		left.end = p.start + middle(text)
		right.start, right.gap = left.end, inWord
		if err := c.add(ctx, left, c.small()); err != nil {
			return err
		}
		return c.add(ctx, right, c.small())
	}
	c.queue, c.queued = append(c.queue, p), c.queued+p.size
	// Looking a little past the limit shows whether a cut would leave a scrap.
	for len(c.queue) > 1 && (c.queued > c.limit+c.small() || p.end-c.queue[0].start > maxPassageBytes*5/4) {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.emit()
	}
	return nil
}

// small is the size under which a passage is better joined to its neighbour.
func (c *cutter) small() int { return max(1, c.limit/4) }

func (c *cutter) flush() {
	for len(c.queue) > 0 {
		c.emit()
	}
}

// emit makes a passage of the first pieces in the queue.
func (c *cutter) emit() {
	n := c.bestCut(len(c.queue))
	// Sizes need not add up where no space parts two pieces.
	for n > 1 && c.hasJoint(n) && c.size(c.span(n)) > c.limit {
		n = c.bestCut(n * 3 / 4)
	}
	taken := c.queue[:n]
	if c.line > 0 {
		c.line += strings.Count(c.text[c.counted:taken[0].start], "\n")
		c.counted = taken[0].start
	}
	passage := Passage{Text: c.span(n), Line: c.line, Page: c.page}
	body := max(0, slices.IndexFunc(taken, func(p piece) bool { return !p.inHeading }))
	if h := taken[body].heading; h > 0 {
		passage.Heading = c.headings[h-1].title
	}
	c.passages = append(c.passages, passage)
	for _, p := range taken {
		c.queued -= p.size
	}
	c.queue = slices.Delete(c.queue, 0, n)
}

func (c *cutter) span(n int) string { return c.text[c.queue[0].start:c.queue[n-1].end] }

func (c *cutter) hasJoint(n int) bool {
	for i := 1; i < n; i++ {
		if c.queue[i].start == c.queue[i-1].end {
			return true
		}
	}
	return false
}

// bestCut returns how many pieces to take, from 1 to most: all, if they fit, or else
// those before the last of the widest gaps that leave neither side small.
func (c *cutter) bestCut(most int) int {
	best, bestRank, size := 1, 0, 0
	start, end := c.queue[0].start, c.queue[len(c.queue)-1].end
	for i, p := range c.queue[:most] {
		if size += p.size; size > c.limit || p.end-start > maxPassageBytes {
			break
		}
		if i+1 == len(c.queue) {
			return i + 1
		}
		next := c.queue[i+1]
		rank := int(next.gap)
		if next.gap != afterHeading && c.ample(size, p.end-start) && c.ample(c.queued-size, end-next.start) {
			rank += int(afterParagraph)
		}
		if rank >= bestRank {
			best, bestRank = i+1, rank
		}
	}
	return best
}

func (c *cutter) ample(size, bytes int) bool { return size >= c.small() || bytes >= maxPassageBytes/4 }
