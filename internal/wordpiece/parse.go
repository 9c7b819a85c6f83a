package wordpiece

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Limits on a tokenizer's files. The largest in common use, LaBSE's, has half a
// million pieces in 10 MB.
const (
	maxFileBytes  = 64 << 20
	maxID         = 1<<indexBits - 1
	maxPieceBytes = 1 << 10
	maxAdded      = 1 << 16
)

var byteOrderMark = []byte("\ufeff")

// Parse reads a tokenizer.json. It ignores the padding and truncation there.
func Parse(tokenizerJSON []byte) (*Tokenizer, error) {
	t, err := parse(tokenizerJSON)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return t, nil
}

func parse(data []byte) (*Tokenizer, error) {
	file, err := object(data)
	if err != nil {
		return nil, err
	}
	model, options := file["model"].Map(), file["normalizer"]
	kind := model["type"].Str
	switch { // Older files leave the type to be told from the fields.
	case kind != "":
	case model["merges"].Exists():
		kind = "BPE"
	case model["vocab"].IsArray():
		kind = "Unigram"
	case model["max_input_chars_per_word"].Exists():
		kind = "WordPiece"
	}
	if err := cmp.Or(
		expect("model", kind, "WordPiece"),
		expect("normalizer", options.Get("type").Str, "BertNormalizer"),
		expect("pre-tokenizer", file["pre_tokenizer"].Get("type").Str, "BertPreTokenizer"),
	); err != nil {
		return nil, err
	}
	t := &Tokenizer{
		normalizer: newNormalizer(options.Get("clean_text"), options.Get("handle_chinese_chars"), options.Get("strip_accents"), options.Get("lowercase")),
		pieces:     newTable(min(strings.Count(model["vocab"].Raw, ",")+1, maxID)),
		prefix:     model["continuing_subword_prefix"].Str,
		maxWord:    int(model["max_input_chars_per_word"].Int()),
	}
	if t.maxWord < 1 || len(t.prefix) > maxPieceBytes {
		return nil, errors.New("max_input_chars_per_word or continuing_subword_prefix is out of range")
	}
	model["vocab"].ForEach(func(piece, id gjson.Result) bool {
		err = t.addPiece(piece.Str, id.Raw)
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	if t.unk, err = t.idOf(model["unk_token"].Str); err != nil {
		return nil, err
	}
	if err := t.addTokens(file["added_tokens"]); err != nil {
		return nil, err
	}
	return t, t.readFrame(file["post_processor"])
}

// object returns the fields of a JSON object. Package gjson reads a vocabulary
// several times as fast as encoding/json, which here checks syntax and depth.
func object(data []byte) (map[string]gjson.Result, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxFileBytes>>20)
	}
	data = bytes.TrimPrefix(data, byteOrderMark)
	if file := gjson.ParseBytes(data); file.IsObject() && json.Valid(data) {
		return file.Map(), nil
	}
	return nil, errors.New("it is not a JSON object")
}

func expect(part, got, want string) error {
	if got != want {
		return fmt.Errorf("its %s is %.40q, and only BERT's %s is supported: choose a BERT-family model", part, cmp.Or(got, "none"), want)
	}
	return nil
}

// newNormalizer gives absent options the reference's defaults.
func newNormalizer(clean, padChinese, stripAccents, lowercase gjson.Result) normalizer {
	n := normalizer{clean: clean.Type != gjson.False, padChinese: padChinese.Type != gjson.False, lowercase: lowercase.Type != gjson.False}
	n.stripAccents = stripAccents.Bool() || stripAccents.Type == gjson.Null && n.lowercase
	return n
}

// admit checks a token and the digits of its id, and counts it in the size.
func (t *Tokenizer) admit(text, digits string) (int32, error) {
	id, err := strconv.Atoi(digits)
	if err != nil || id < 0 || id > maxID {
		return 0, fmt.Errorf("the id of %.40q is not a whole number from 0 to %d", text, maxID)
	}
	if len(text) > maxPieceBytes || !utf8.ValidString(text) {
		return 0, fmt.Errorf("token %d is not UTF-8 of at most %d bytes", id, maxPieceBytes)
	}
	t.size = max(t.size, id+1)
	return int32(id), nil
}

func (t *Tokenizer) addPiece(piece, digits string) error {
	id, err := t.admit(piece, digits)
	if err != nil {
		return err
	}
	if len(t.pieces.entries) == maxID {
		return fmt.Errorf("there are over %d pieces", maxID)
	}
	t.longest = max(t.longest, len(piece))
	t.pieces.set(piece, id)
	return nil
}

func (t *Tokenizer) idOf(piece string) (int32, error) {
	id, ok := t.pieces.get([]byte(piece))
	if !ok {
		return 0, fmt.Errorf("the vocabulary lacks the special token %.40q", piece)
	}
	return id, nil
}

// addTokens reads added tokens from a list, or from an object whose keys are
// their ids. Their lstrip and rstrip only swallow spaces, which have no ids.
func (t *Tokenizer) addTokens(tokens gjson.Result) (err error) {
	count := 0
	tokens.ForEach(func(key, token gjson.Result) bool {
		added := addedToken{text: token.Get("content").Str}
		if added.id, err = t.admit(added.text, cmp.Or(key.Str, token.Get("id").Raw)); err != nil {
			return false
		}
		if id, ok := t.pieces.get([]byte(added.text)); ok {
			added.id = id
		}
		switch count++; {
		case count > maxAdded:
			err = fmt.Errorf("there are over %d added tokens", maxAdded)
		case token.Get("single_word").Bool():
			err = fmt.Errorf("the added token %.40q sets single_word, which is not supported", added.text)
		case token.Get("normalized").Bool():
			t.normalized.add(addedToken{t.apply(added.text), added.id})
		default:
			t.raw.add(added)
		}
		return err == nil
	})
	return err
}

// readFrame finds the tokens that go before and after every text.
func (t *Tokenizer) readFrame(processor gjson.Result) error {
	var frame []gjson.Result
	switch processor.Get("type").Str {
	case "BertProcessing", "RobertaProcessing":
		frame = []gjson.Result{processor.Get("cls.1"), processor.Get("sep.1")}
	case "TemplateProcessing":
		if single := processor.Get("single").Array(); len(single) == 3 && single[1].Get("Sequence").Exists() {
			specials := processor.Get("special_tokens").Map()
			for _, end := range []gjson.Result{single[0], single[2]} {
				if ids := specials[end.Get("SpecialToken.id").Str].Get("ids").Array(); len(ids) == 1 {
					frame = append(frame, ids[0])
				}
			}
		}
	}
	if len(frame) != 2 {
		return errors.New("its post-processor does not put one token before a text and one after, as BERT's does")
	}
	var first, second error
	t.cls, first = t.admit("[CLS]", frame[0].Raw)
	t.sep, second = t.admit("[SEP]", frame[1].Raw)
	return cmp.Or(first, second)
}
