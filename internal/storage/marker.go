package storage

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sottodb/sotto/internal/wire"
)

// MarkerName is the file or object that makes a place a store.
const MarkerName = "format"

const markerPrefix = "sotto store "

// Marker returns the first line of a new store's marker.
func Marker() string { return fmt.Sprintf("%s%d\n", markerPrefix, wire.Format) }

// CheckMarker reports why this build cannot open the store with that first line.
func CheckMarker(location, line string) error {
	digits, marked := strings.CutPrefix(strings.TrimSuffix(line, "\n"), markerPrefix)
	switch version, err := strconv.Atoi(digits); {
	case !marked || err != nil || version < 1:
		return fmt.Errorf("%s/%s %w, or that is not a Sotto store", location, MarkerName, ErrDamaged)
	case version > wire.Format:
		return fmt.Errorf("%s has format %d and this build reads up to format %d: upgrade Sotto", location, version, wire.Format)
	}
	return nil
}
