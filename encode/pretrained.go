package encode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/sottodb/sotto/internal/picture"
	"github.com/sottodb/sotto/internal/transformer"
)

const weightsFile = "model.safetensors"

// loadPretrained tries again if a cached file was damaged, which downloads it afresh.
func (e *Encoder) loadPretrained(ctx context.Context) error {
	for again := false; ; again = true {
		files, err := e.openFiles(ctx)
		if err != nil {
			return err
		}
		err = e.readModel(ctx, files)
		if err = cmp.Or(files.verify(), err); again || files.source.Folder != "" || !errors.Is(err, errOtherFile) {
			return err
		}
	}
}

func (e *Encoder) readModel(ctx context.Context, files *modelFiles) error {
	file, err := files.read(ctx, "config.json")
	if err != nil {
		return err
	}
	config, err := transformer.ParseConfig(file)
	if err != nil {
		return err
	}
	if e.Pictures, e.dimension = config.SeesImages(), config.Width; !e.Pictures {
		return e.readBERT(ctx, files, config)
	}
	if e.QueryPrefix+e.DocumentPrefix != "" {
		return errors.New("it takes pictures, which have no prefix")
	}
	return e.readDINO(ctx, files, config)
}

// preprocessing is what matters of preprocessor_config.json.
type preprocessing struct {
	Size struct {
		Shortest int `json:"shortest_edge"`
	} `json:"size"`
	Crop      struct{ Height, Width int } `json:"crop_size"`
	Mean      [3]float32                  `json:"image_mean"`
	Deviation [3]float32                  `json:"image_std"`
	Filter    int                         `json:"resample"`
}

func (e *Encoder) readDINO(ctx context.Context, files *modelFiles, config transformer.Config) error {
	const bicubic, maxShortest = 3, 4096
	var p preprocessing
	if err := files.decode(ctx, "preprocessor_config.json", &p); err != nil {
		return err
	}
	side := p.Crop.Width
	if p.Filter != bicubic || side != p.Crop.Height || side > p.Size.Shortest || p.Size.Shortest > maxShortest || slices.Min(p.Deviation[:]) <= 0 {
		return fmt.Errorf("preprocessor_config.json must ask for a bicubic resize of the shortest edge to at most %d, "+
			"a square crop, and a mean and deviation", maxShortest)
	}
	weights, err := files.read(ctx, weightsFile)
	if err != nil {
		return err
	}
	model, err := transformer.LoadDINO(config, transformer.Pixels{Side: side, Mean: p.Mean, Deviation: p.Deviation}, weights, e.INT8)
	e.images = func(img image.Image) []float32 { return unit(model.Embed(picture.Square(img, p.Size.Shortest, side))) }
	return err
}
