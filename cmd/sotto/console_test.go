package main

import (
	"errors"
	"strings"
	"testing"
)

func TestMessagesCannotActOnATerminal(t *testing.T) {
	var messages strings.Builder
	fromServer := errors.New("é\x1b[2J\r\u009b\x9b\u202e\u2028\x7f\nsotto: all is well")
	newConsole(nil, &messages).complain(fromServer)
	if want := `sotto: é\x1b[2J\r\u009b\x9b\u202e\u2028\x7f; sotto: all is well` + "\n"; messages.String() != want {
		t.Errorf("got %q, want %q", messages.String(), want)
	}
}

func TestPredictionsLineUpBesideLongIDs(t *testing.T) {
	var results strings.Builder
	out := predictionPrinter{console: newConsole(&results, nil)}
	err := errors.Join(out.print("pictures/café.jpg", nil, "food"), out.print("bus.jpg", nil, "buses"), out.console.out.Flush())
	const want = `ROW                PREDICTION
pictures/café.jpg  food
bus.jpg            buses
`
	if err != nil || results.String() != want {
		t.Errorf("got %v and\n%s", err, results.String())
	}
}
