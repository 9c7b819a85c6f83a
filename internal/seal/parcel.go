package seal

import (
	"crypto/ed25519"
	"errors"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
)

const (
	enrolmentPrefix = "sotto v1 enrolment\n"
	// MaxLabelBytes is the room that every parcel has for a label.
	MaxLabelBytes = 256
	// parcelRoom holds all of a parcel's plaintext but its values.
	parcelRoom = 2 * MaxLabelBytes
)

// ErrBadParcel reports one that is not an enrolment signed by the key that it names.
var ErrBadParcel = errors.New("the parcel is damaged or forged")

// NewParcel signs an enrolment, and encrypts it to recipients. Its size shows the
// number of values to a power of two, and nothing of the label or the device.
func NewParcel(e *format.Enrolment, device *identity.Identity, recipients []string) ([]byte, error) {
	encoded, err := proto.Marshal(e)
	if err != nil {
		return nil, err
	}
	signer, key := device.Signer(), Random(keyBytes) //secretflow:secret key
	signature := ed25519.Sign(signer, slices.Concat([]byte(enrolmentPrefix), encoded))
	signed := withLength(slices.Concat(signer.Public().(ed25519.PublicKey), signature, encoded))
	padded := make([]byte, max(len(signed), parcelRoom+4<<bits.Len(uint(max(len(e.Values), 1)-1))))
	copy(padded, signed)
	wrapped, err := identity.Wrap(key, recipients)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&format.Parcel{Wrapped: wrapped, Sealed: newAEAD(key).Seal(nil, nonce(0), padded, nil)})
}

// OpenParcel returns an enrolment, and the fingerprint of whoever signed it. Anyone
// can make a parcel. The error is [identity.ErrNotRecipient] or ErrBadParcel.
func OpenParcel(data []byte, user *identity.Identity) (_ *format.Enrolment, device string, _ error) {
	parcel, e := new(format.Parcel), new(format.Enrolment)
	if proto.Unmarshal(data, parcel) != nil {
		return nil, "", ErrBadParcel
	}
	key, err := user.Unwrap(parcel.Wrapped)
	if errors.Is(err, identity.ErrNotRecipient) {
		return nil, "", identity.ErrNotRecipient
	} else if err != nil || len(key) != keyBytes {
		return nil, "", ErrBadParcel
	}
	signed, err := newAEAD(key).Open(nil, nonce(0), parcel.Sealed, nil)
	if err == nil {
		signed, err = withoutPadding(signed)
	}
	const header = ed25519.PublicKeySize + ed25519.SignatureSize
	if err != nil || len(signed) < header {
		return nil, "", ErrBadParcel
	}
	signer, signature, encoded := signed[:ed25519.PublicKeySize], signed[ed25519.PublicKeySize:header], signed[header:]
	if !ed25519.Verify(signer, slices.Concat([]byte(enrolmentPrefix), encoded), signature) || proto.Unmarshal(encoded, e) != nil {
		return nil, "", ErrBadParcel
	}
	return e, identity.Fingerprint(signer), nil
}
