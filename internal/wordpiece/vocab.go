package wordpiece

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// bertClasses are the transformers library's names for this same tokenizer.
var bertClasses = []string{"", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "MobileBertTokenizer"}

// ParseVocab reads the vocab.txt and tokenizer_config.json of a model that has
// no tokenizer.json. An empty config means an uncased BERT.
func ParseVocab(vocab, config []byte) (*Tokenizer, error) {
	if len(config) == 0 {
		config = []byte("{}")
	}
	options, err := object(config)
	if name := options["tokenizer_class"].Str; !slices.Contains(bertClasses, strings.TrimSuffix(name, "Fast")) {
		err = expect("class", name, "BertTokenizer")
	}
	if err != nil {
		return nil, fmt.Errorf("tokenizer_config.json: %w", err)
	}
	t := &Tokenizer{
		normalizer: newNormalizer(gjson.Result{}, options["tokenize_chinese_chars"], options["strip_accents"], options["do_lower_case"]),
		prefix:     "##",
		maxWord:    100,
	}
	if err := t.readVocab(vocab, options); err != nil {
		return nil, fmt.Errorf("vocab.txt: %w", err)
	}
	if err := t.addTokens(options["added_tokens_decoder"]); err != nil {
		return nil, fmt.Errorf("tokenizer_config.json: %w", err)
	}
	return t, nil
}

func (t *Tokenizer) readVocab(vocab []byte, options map[string]gjson.Result) error {
	if len(vocab) > maxFileBytes {
		return fmt.Errorf("it is over the limit of %d MiB", maxFileBytes>>20)
	}
	t.pieces = newTable(min(bytes.Count(vocab, []byte("\n"))+1, maxID))
	for line := range strings.Lines(string(bytes.TrimPrefix(vocab, byteOrderMark))) {
		if err := t.addPiece(strings.TrimRightFunc(line, unicode.IsSpace), strconv.Itoa(t.size)); err != nil {
			return err
		}
	}
	for _, special := range []struct {
		name string
		id   *int32 // nil if the model can do without
	}{{"unk", &t.unk}, {"cls", &t.cls}, {"sep", &t.sep}, {"pad", nil}, {"mask", nil}} {
		option := options[special.name+"_token"]
		text := cmp.Or(option.Str, option.Get("content").Str, "["+strings.ToUpper(special.name)+"]")
		id, err := t.idOf(text)
		if err == nil {
			t.raw.add(addedToken{text, id})
		}
		if special.id != nil {
			if *special.id = id; err != nil {
				return err
			}
		}
	}
	return nil
}
