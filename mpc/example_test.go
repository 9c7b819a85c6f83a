package mpc_test

import (
	"fmt"
	"io"
	"log"
	"net"

	"github.com/sottodb/sotto/mpc"
)

// Two parties find who has more, and only the client is told.
func Example() {
	poorer := func(side mpc.Side, channel io.ReadWriter, wealth int64) bool {
		p, err := mpc.Connect(side, channel)
		if err != nil {
			log.Fatal(err)
		}
		mine := mpc.Of(64, wealth)
		less := p.Reveal(mpc.Client, p.Less(p.Input(mpc.Client, mine), p.Input(mpc.Owner, mine)))
		if p.Err() != nil {
			log.Fatal(p.Err())
		}
		return less.Uint64(0) == 1
	}
	client, owner := net.Pipe()
	go poorer(mpc.Owner, owner, 2_000_000)
	fmt.Println(poorer(mpc.Client, client, 1_500_000))
	// Output: true
}
