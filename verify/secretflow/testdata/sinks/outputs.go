package sinks // want package:"graphs"

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
)

var (
	key  []byte //secretflow:secret
	pin  int    //secretflow:secret
	word string //secretflow:secret
)

func network(conn net.Conn, w io.Writer, response http.ResponseWriter, request *http.Request) {
	conn.Write(key)                                   // want `secret reaches a writer, by net.Conn.Write: it comes from variable key \(sinks/outputs.go:17\)`
	w.Write(key)                                      // want `a writer`
	response.Write(key)                               // want `a writer`
	fmt.Fprint(w, pin)                                // want `a writer, by fmt.Fprint`
	io.Copy(w, bytes.NewReader(key))                  // want `a writer, by io.Copy`
	json.NewEncoder(w).Encode(key)                    // want `the outside`
	http.Post("", "text/plain", bytes.NewBuffer(key)) // want `the outside, by http.Post`
	request.Header.Set("Key", word)                   // want `the outside`
	response.Header()["Key"] = []string{word}         // want `the outside, by http.ResponseWriter.Header`
	(&net.Buffers{key}).WriteTo(conn)                 // want `a writer`
	println((&http.Cookie{Value: word}).String())     // want `a log`
	os.WriteFile("key", key, 0o600)                   // want `the outside, by os.WriteFile`
}

func logs(logger *slog.Logger) {
	log.Printf("%x", key)         // want `a log, by log.Printf`
	logger.Info("in", "pin", pin) // want `a log, by slog.Logger.Info`
	fmt.Println(word)             // want `a log`
	fmt.Fprintln(os.Stderr, word) // want `a log`
	os.Stdout.Write(key)          // want `a log`
	println(pin)                  // want `a log`
	show := logger.Info
	show(word) // want `a log`
}

type wrongPIN struct{ pin int }

func (wrongPIN) Error() string { return "wrong" }

func failures() []error {
	defer panic(pin) // want `a panic`
	return []error{
		errors.New(word),          // want `an error, by errors.New`
		fmt.Errorf("bad %x", key), // want `an error, by fmt.Errorf`
		wrongPIN{pin},             // want `an error`
	}
}

func panics() { panic(word) } // want `a panic`
