package link

import (
	"context"
	"fmt"

	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// Envelope reads a collection's signed envelope, which is empty if there is no collection.
func (l *Link) Envelope(ctx context.Context, collection string) ([]byte, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.Envelope, &wire.EnvelopeRequest{Collection: collection})
	return res.GetEnvelope(), err
}

// Deliver puts a parcel in a collection's inbox.
func (l *Link) Deliver(ctx context.Context, collection string, parcel []byte) error {
	_, err := ask(ctx, l.callOnce, wire.StoreClient.Deliver, &wire.DeliverRequest{Collection: collection, Parcel: parcel})
	return err
}

// Waiting names the collections whose inbox has parcels.
func (l *Link) Waiting(ctx context.Context) ([]string, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.Waiting, &wire.ListRequest{})
	return checkedNames(res, err)
}

// Collect reads the parcels that follow the one with a name.
func (l *Link) Collect(ctx context.Context, collection, after string) ([]*wire.Parcel, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.Collect, &wire.CollectRequest{Collection: collection, After: after})
	if len(res.GetParcels()) > wire.MaxPageParcels {
		return nil, fmt.Errorf("%w: the store sent too many parcels at once", seal.ErrDamaged)
	}
	return res.GetParcels(), err
}

// Discard deletes parcels of one page.
func (l *Link) Discard(ctx context.Context, collection string, names []string) error {
	_, err := ask(ctx, l.call, wire.StoreClient.Discard, &wire.DiscardRequest{Collection: collection, Names: names})
	return err
}
