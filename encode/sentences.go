package encode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/transformer"
	"github.com/sottodb/sotto/internal/wordpiece"
)

// A sentenceModel runs a BERT as the sentence-transformers library would.
type sentenceModel struct {
	bert                   *transformer.BERT
	tokenizer              *wordpiece.Tokenizer
	maxTokens              int
	lowerCase, mean, scale bool
}

func (e *Encoder) readBERT(ctx context.Context, files *modelFiles, config transformer.Config) error {
	m := new(sentenceModel)
	if err := m.readTokenizer(ctx, files, config); err != nil {
		return err
	}
	if err := m.readPooling(ctx, files); err != nil {
		return err
	}
	if !files.sealed && e.QueryPrefix+e.DocumentPrefix == "" {
		if err := e.findPrefixes(ctx, files); err != nil {
			return err
		}
	}
	weights, err := files.read(ctx, weightsFile)
	if err != nil {
		return err
	}
	if m.bert, err = transformer.LoadBERT(config, weights, e.INT8); err != nil {
		return err
	}
	if e.texts = m; e.MaxLength() < 1 {
		return fmt.Errorf("the model takes %d tokens, which leaves none for the text", m.maxTokens)
	}
	return nil
}

func (m *sentenceModel) readTokenizer(ctx context.Context, files *modelFiles, config transformer.Config) error {
	var general struct {
		MaxTokens float64 `json:"model_max_length"`
	}
	var sentence struct {
		MaxTokens float64 `json:"max_seq_length"`
		LowerCase bool    `json:"do_lower_case"`
	}
	if err := errors.Join(files.decode(ctx, "tokenizer_config.json", &general), files.decode(ctx, "sentence_bert_config.json", &sentence)); err != nil {
		return err
	}
	positions := float64(config.Positions)
	m.maxTokens, m.lowerCase = int(min(cmp.Or(sentence.MaxTokens, general.MaxTokens, positions), positions)), sentence.LowerCase

	file, err := files.optional(ctx, "tokenizer.json")
	if file != nil {
		m.tokenizer, err = wordpiece.Parse(file)
	} else if err == nil {
		vocabulary, vocabularyErr := files.read(ctx, "vocab.txt")
		options, optionsErr := files.optional(ctx, "tokenizer_config.json")
		if err = cmp.Or(vocabularyErr, optionsErr); err == nil {
			m.tokenizer, err = wordpiece.ParseVocab(vocabulary, options)
		}
	}
	if err == nil && m.tokenizer.Size() > config.Vocabulary {
		return fmt.Errorf("the tokenizer has %d tokens, and the model only %d", m.tokenizer.Size(), config.Vocabulary)
	}
	return err
}

// readPooling gives a bare BERT the mean of its tokens, at unit length.
func (m *sentenceModel) readPooling(ctx context.Context, files *modelFiles) error {
	var modules []struct{ Type, Path string }
	if err := files.decode(ctx, "modules.json", &modules); err != nil {
		return err
	}
	m.mean, m.scale = true, modules == nil
	for _, module := range modules {
		switch kind := module.Type[strings.LastIndex(module.Type, ".")+1:]; {
		case kind == "Transformer" && module.Path == "":
		case kind == "Normalize":
			m.scale = true
		case kind == "Pooling":
			var pooling map[string]any
			if err := files.decode(ctx, module.Path+"/config.json", &pooling); err != nil {
				return err
			}
			mode := poolingMode(pooling)
			if m.mean = mode == "mean" || mode == "mean_tokens"; !m.mean && mode != "cls" && mode != "cls_token" {
				return fmt.Errorf("the model pools by %.80q, and only the mean of all tokens, or the first token, is supported", mode)
			}
		default:
			return fmt.Errorf("the model has a module that is not supported: %.80q", module.Type)
		}
	}
	return nil
}

// poolingMode reads both the one key of newer models and the flags of older ones.
func poolingMode(config map[string]any) string {
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch flag, isFlag := strings.CutPrefix(key, "pooling_mode_"); {
		case key == "pooling_mode":
			modes = append(modes, fmt.Sprint(config[key]))
		case isFlag && config[key] == true:
			modes = append(modes, flag)
		case key == "include_prompt" && config[key] == false:
			modes = append(modes, "without the prompt")
		}
	}
	return strings.Join(modes, ", ")
}

// The E5 models need prefixes, and say so only in their prose.
var e5 = regexp.MustCompile(`(?i)(^|[^a-z0-9])e5-(small|base|large)`)

func (e *Encoder) findPrefixes(ctx context.Context, files *modelFiles) error {
	var config struct{ Prompts map[string]string }
	err := files.decode(ctx, "config_sentence_transformers.json", &config)
	e.QueryPrefix, e.DocumentPrefix = config.Prompts["query"], cmp.Or(config.Prompts["document"], config.Prompts["passage"], config.Prompts["corpus"])
	if e.QueryPrefix+e.DocumentPrefix == "" && e5.MatchString(cmp.Or(repositories[e.Name], e.Name)) {
		e.QueryPrefix, e.DocumentPrefix = "query: ", "passage: "
	}
	return err
}

// tokensAtOnce is enough rows for a product to run at full speed.
const tokensAtOnce = 256

func (m *sentenceModel) encode(ctx context.Context, texts []string) ([][]float32, error) {
	sequences := make([][]int32, len(texts))
	parallel.Each(len(texts), func(i int) { sequences[i] = m.tokenizer.Encode(m.cased(texts[i]), m.maxTokens) })
	var starts []int
	room := 0
	for i, tokens := range sequences {
		if room -= len(tokens); room < 0 {
			starts, room = append(starts, i), tokensAtOnce-len(tokens)
		}
	}
	starts = append(starts, len(texts))

	vectors := make([][]float32, len(texts))
	err := parallel.Run(ctx, len(starts)-1, func(_ context.Context, n int) error {
		for i, vector := range m.bert.Embed(sequences[starts[n]:starts[n+1]], m.mean) {
			if vectors[starts[n]+i] = vector; m.scale {
				unit(vector)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return vectors, nil
}

func (m *sentenceModel) cased(text string) string {
	if m.lowerCase {
		return strings.ToLower(text)
	}
	return text
}

// Length counts a text's tokens or, if the encoder has none, its words.
func (e *Encoder) Length(text string) (n int) {
	if m, ok := e.texts.(*sentenceModel); ok {
		return m.tokenizer.Count(m.cased(text))
	}
	for range strings.FieldsSeq(text) {
		n++
	}
	return n
}

// MaxLength is how much of a document counts for its vector, or 0 if no limit is known.
func (e *Encoder) MaxLength() int {
	if m, ok := e.texts.(*sentenceModel); ok {
		return m.maxTokens - 2 - e.Length(e.DocumentPrefix) // for [CLS] and [SEP]
	}
	return 0
}
