package sinks

import (
	"bytes"
	"container/list"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math/big"
	"math/bits"
	"slices"
	"time"
)

func work() {}

func branches(flag bool) bool {
	if pin > 0 { // want `a branch`
		work()
	}
	for i := 0; i < pin; i++ { // want `a branch`
		work()
	}
	for range pin { // want `a branch`
		work()
	}
	switch key[0] {
	case 1: // want `a branch`
		work()
	}
	_ = min(pin, 3)         // want `min, which may branch`
	return pin == 1 && flag // want `a branch`
}

func addresses(table []int, array [256]int, text string) {
	_ = table[pin]        // want `an index`
	_ = array[key[0]]     // want `an index`
	_ = text[pin]         // want `an index`
	table[pin] = 0        // want `an index`
	_ = table[:pin]       // want `a slice bound`
	_ = make([]byte, pin) // want `an allocation's size`
}

func inverseVarTime(x int) int { return x }

func operations(guess string, n int, seen map[string]bool, block [4]byte) {
	_ = pin / n                                        // want `a division`
	_ = 100 % pin                                      // want `a division`
	_, _ = bits.Div64(0, uint64(pin), 7)               // want `variable-time bits.Div64`
	_ = word == guess                                  // want `a comparison that stops`
	_ = [4]byte(key) == block                          // want `a comparison that stops`
	_ = bytes.Equal(key, block[:])                     // want `variable-time bytes.Equal`
	_ = slices.Equal(key, block[:])                    // want `variable-time slices.Equal`
	_ = new(big.Int).SetBytes(key)                     // want `variable-time big.Int.SetBytes`
	_ = hex.EncodeToString(key)                        // want `variable-time hex.EncodeToString`
	_ = []rune(word)                                   // want `a conversion of UTF-8`
	_ = seen[word]                                     // want `a map's key`
	delete(seen, word)                                 // want `a map's key`
	_ = maps.Equal(map[int]int{0: pin}, map[int]int{}) // want `variable-time maps.Equal`
	_ = inverseVarTime(pin)                            // want `variable-time inverseVarTime`
	time.Sleep(time.Duration(pin))                     // want `variable-time time.Sleep`
	list.New().PushBack(pin)                           // want `list.List.PushBack, whose code is not read`
}

func comparedMAC(tag []byte) bool {
	mac := hmac.New(sha256.New, key)
	return bytes.Equal(mac.Sum(nil), tag) // want `variable-time bytes.Equal`
}
