package segment

import (
	"slices"

	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
)

// A blockWorker is the memory for gathering and indexing one block at a time.
type blockWorker struct {
	vectors []float32
	indexer *lattice.Indexer
	block   []byte
	// tag covers this worker's blocks of the open segment.
	tag lattice.Tag
}

type blockResult struct {
	name    []byte
	seed    lattice.Seed
	norms   []float64
	squares []uint32
}

func (w *Writer) addToBlock(vector []float32) (err error) {
	if w.filling == nil {
		if w.filling, err = w.blockWorkers.take(w.ctx); err != nil {
			return err
		}
		w.filling.vectors = slices.Grow(w.filling.vectors[:0], scan.Rows*w.Scheme.Dimension)
	}
	w.filling.vectors = append(w.filling.vectors, vector...)
	if len(w.filling.vectors) == scan.Rows*w.Scheme.Dimension {
		w.startBlock()
	}
	return nil
}

// startBlock indexes and uploads the gathered vectors in the background.
func (w *Writer) startBlock() {
	worker, dimension := w.filling, w.Scheme.Dimension
	if worker == nil {
		return
	}
	rows := len(worker.vectors) / dimension
	if len(w.Scheme.Centre) == 0 {
		w.Scheme = w.Scheme.With(func(s *Scheme) {
			s.Centre = s.ChooseCentre(rows, func(row int) []float32 { return worker.vectors[row*dimension:][:dimension] })
		})
	}
	scheme, result := w.Scheme, &blockResult{norms: make([]float64, rows), squares: make([]uint32, rows)}
	w.open.blocks, w.filling = append(w.open.blocks, result), nil

	w.start(func() (err error) {
		indexed, width := scheme.Indexed(worker.vectors), scheme.IndexDimension()
		if worker.indexer == nil {
			worker.indexer, worker.block = scheme.Index().NewIndexer(), make([]byte, scan.BlockBytes(width))
		}
		if worker.tag == nil {
			worker.tag = scheme.Index().NewTag()
		}
		result.seed = worker.indexer.Index(worker.block, worker.tag, rows, func(row int, dst []int32) {
			result.norms[row], result.squares[row] = metric.Quantise(dst, indexed[row*width:][:width], scheme.Centre, lattice.RowScale)
		})
		if result.name, err = w.upload(worker.block); err == nil {
			w.blockWorkers <- worker
		}
		return err
	})
}

// takeTag sums and resets the tags of the workers, which are all idle.
func (w *Writer) takeTag() (lattice.Tag, error) {
	sum := w.Scheme.Index().NewTag()
	for range cap(w.blockWorkers) {
		worker := <-w.blockWorkers
		w.blockWorkers <- worker
		if worker.tag != nil {
			if err := sum.Add(worker.tag.Bytes()); err != nil {
				return nil, err
			}
			worker.tag = nil
		}
	}
	return sum, nil
}
