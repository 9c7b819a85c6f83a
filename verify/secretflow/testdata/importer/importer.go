package importer // want package:"graphs"

import (
	"example.com/cases/relay"
	"example.com/cases/vault"
)

func leaks() {
	k := relay.Open()
	println(k.Name, relay.Same(1))
	println(k.Bytes[0])              // want `it comes from field Bytes \(vault/vault.go:6\)`
	println(relay.Same(k.First()))   // want `a log`
	println(k.Map(relay.Same[byte])) // want `a log`
	println(vault.Last)              // want `a log`
	println(vault.Double(k.First())) // want `a log`
	relay.Lookup(k.First())          // want `an index at vault/vault.go:25`
}

type auditor struct{}

func (auditor) Audit(b []byte) { println(b[0]) } // want `a log.* field Bytes`

type discreet struct{ key *vault.Key }

func (discreet) Answer([]byte) int { return 0 }

func knownOnlyHere(question []byte) {
	println(vault.Ask(discreet{relay.Open()}, question), question[0])
}
