package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/corpus"
)

// encoderFlags choose a new collection's encoder.
func (a *app) encoderFlags(cmd *cobra.Command) *encode.Spec {
	s, flags := new(encode.Spec), cmd.Flags()
	flags.Func("encoder", "the `ENCODER` of a new collection: minilm, e5, dinov2, autoencoder, lsi, histogram,\n"+
		"a model's folder, its OWNER/NAME on Hugging Face, or openai:MODEL", setText(&s.Name))
	flags.BoolVar(&s.INT8, "int8", false, "round the encoder's weights to 8 bits")
	flags.Func("query-prefix", "`TEXT` that the encoder needs before each query", setText(&s.QueryPrefix))
	flags.Func("document-prefix", "`TEXT` that the encoder needs before each document", setText(&s.DocumentPrefix))
	flags.Func("width", "`N` dimensions for autoencoder or lsi", setPositive(&s.Width))
	flags.Func("vocabulary", "at most `N` words for autoencoder or lsi", setPositive(&s.Vocabulary))
	flags.Func("depth", "`N` layers in the autoencoder's encoder", setPositive(&s.Depth))
	flags.Func("epochs", "at most `N` passes of the autoencoder's training", setPositive(&s.Epochs))
	flags.Func("loss", "the autoencoder's `LOSS`: bce or mse", setText(&s.Loss))
	flags.Func("recipe", "the autoencoder's `RECIPE`: paper for the published one", setText(&s.Recipe))
	flags.Func("dropout", "the autoencoder's dropout `RATE`", func(text string) error {
		rate, err := strconv.ParseFloat(text, 64)
		if s.Dropout = &rate; err != nil {
			return fmt.Errorf("%q is not a number", text)
		}
		return nil
	})
	a.modelFlags(cmd)
	return s
}

// modelFlags say where this client finds a collection's model.
func (a *app) modelFlags(cmd *cobra.Command) {
	cmd.Flags().Func("endpoint", "the `URL` of an openai: encoder's service, which reads every text (SOTTO_ENDPOINT)", setText(&a.endpointFlag))
	a.modelFolderFlag(cmd)
}

func (a *app) modelFolderFlag(cmd *cobra.Command) {
	cmd.Flags().Func("model-folder", "a `FOLDER` with the encoder's model, in place of a download", setText(&a.modelFolder))
}

// checkSpec leaves a spec without a name for when the input has chosen one.
func checkSpec(s encode.Spec) error {
	if err := s.Check(); err != nil && s.Name != "" {
		return usageError{err}
	}
	return nil
}

func cacheFolder() string { return filepath.Join(xdg.CacheHome, "sotto") }

func (a *app) encodeOptions() *encode.Options {
	return &encode.Options{
		CacheDir: cacheFolder(), ModelFolder: a.modelFolder, AllowPlainHTTP: a.allowPlainHTTP,
		Endpoint:    cmp.Or(a.endpointFlag, os.Getenv("SOTTO_ENDPOINT")),
		EndpointKey: strings.TrimSpace(os.Getenv("SOTTO_ENDPOINT_KEY")),
		Progress: func(task encode.Task) func() {
			if _, total := task.Done(); !task.InBytes || total > 1<<20 {
				a.say("%s.", task.Name)
			}
			return a.showProgress(task)
		},
	}
}

// describeEncoder returns nil for a collection without one.
func describeEncoder(settings sotto.Settings) *encode.Description {
	d, err := encode.Describe(settings.Encoder)
	if err != nil {
		return nil
	}
	return &d
}

var errTakesVectors = errors.New("the collection takes vectors, and has no encoder of text or pictures")

func (a *app) loadEncoder(ctx context.Context, settings sotto.Settings) (*encode.Encoder, error) {
	encoder, err := encode.Load(ctx, settings.Encoder, a.encodeOptions())
	if errors.Is(err, encode.ErrNoEncoder) {
		return nil, errTakesVectors
	}
	return encoder, err
}

// refuseTexts is for items that no encoder will see.
func refuseTexts(items corpus.Items) corpus.Items {
	return func(yield func(corpus.Item, error) bool) {
		for item, err := range items {
			if err == nil && item.IsText() {
				err = fmt.Errorf(`%v: the record has no "vector": %w`, item.At, errTakesVectors)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}
