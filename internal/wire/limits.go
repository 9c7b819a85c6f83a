// Package wire is the protocol between a client and a store, with the limits
// that both sides keep.
package wire

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"
)

const (
	// Format is the version of everything that a store holds.
	Format = 1

	// NameBytes is the length of an object's name.
	NameBytes = sha256.Size
	// ChunkBytes is how much of an object travels in one message.
	ChunkBytes = 1 << 20
	// FrameBytes is how much of a session travels in one message. Several fit in an
	// HTTP/2 window, so that sending overlaps receiving.
	FrameBytes = 256 << 10
	// MaxObjectBytes is a little above the largest index block.
	MaxObjectBytes = 128 << 20
	// MaxHeadBytes leaves room for tens of thousands of segments.
	MaxHeadBytes = 8 << 20
	// MaxMessageBytes bounds any one message, in either direction.
	MaxMessageBytes = 40 << 20
	// MaxScanQueries bounds the queries of one scan.
	MaxScanQueries = 64
	// MaxScanQueryBytes bounds their total size.
	MaxScanQueryBytes = 32 << 20
	// MaxScanBlocks bounds the blocks of one scan, and so a collection to about a billion vectors.
	MaxScanBlocks = 1 << 19
	// MaxVerifyObjects bounds the objects of one Verify.
	MaxVerifyObjects = 256
	// MaxParcelBytes leaves room for one person's templates, wrapped to every recipient.
	MaxParcelBytes = 512 << 10
	// MaxInboxParcels may wait for one collection.
	MaxInboxParcels = 10_000
	// MaxPageParcels travel at once.
	MaxPageParcels = 1000

	// LeaseTerm is how long a lease lasts without a renewal.
	LeaseTerm = 2 * time.Minute
)

var collectionName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$`)

// CheckCollection reports why name cannot name a collection.
func CheckCollection(name string) error {
	if !collectionName.MatchString(name) {
		return fmt.Errorf("invalid collection name %.120q: use 1 to 100 letters, digits, dots, "+
			"hyphens and underscores, starting and ending with a letter or digit", name)
	}
	return nil
}
