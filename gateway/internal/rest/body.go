package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"
)

// Limits of a request's body.
const (
	MaxBodyBytes = 512 << 20
	MaxNesting   = 32
	// MaxItems bounds the members of one list or object.
	MaxItems = 1 << 20
)

// Decode reads a request's JSON into a value. Numbers of no set type become [json.Number].
func Decode(r *http.Request, value any) error {
	tooLarge := TooLarge.Errorf("the request is larger than %d MiB: send it in smaller batches", MaxBodyBytes>>20)
	if r.ContentLength > MaxBodyBytes {
		return tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxBodyBytes+1))
	switch {
	case err != nil:
		return Invalid.Errorf("the request was cut short: %v", err)
	case len(body) > MaxBodyBytes:
		return tooLarge
	case !utf8.Valid(body):
		return Malformed.Errorf("the request is not valid UTF-8")
	}
	if err := checkShape(body); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	err = decoder.Decode(value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Malformed.Errorf("the request's field %.100q cannot be a JSON %.40s", wrong.Field, wrong.Value)
	} else if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	} else if err != nil {
		return Invalid.Errorf("the request is not JSON: %v", err)
	} else if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return Invalid.Errorf("the request has text after its JSON")
	}
	return nil
}

// checkShape applies the limits before decoding spends memory. It leaves the grammar to that.
func checkShape(text []byte) error {
	var commas [MaxNesting + 1]int
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			if depth++; depth > MaxNesting {
				return Invalid.Errorf("the request is nested more than %d deep", MaxNesting)
			}
			commas[depth] = 0
		case ']', '}':
			depth = max(depth-1, 0)
		case ',':
			if commas[depth]++; commas[depth] >= MaxItems {
				return TooLarge.Errorf("the request has a list of more than %d items", MaxItems)
			}
		}
	}
	return nil
}
