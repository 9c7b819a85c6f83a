package audit

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"
)

// forgeries solves for each key, and encrypts with it the plaintexts that it was not given.
func (s *scene) forgeries(context.Context) (guesses, error) { return s.carryOver(s.plain, s.seen) }

// decryptions solves for each key's inverse, and applies it to the other ciphertexts.
func (s *scene) decryptions(context.Context) (guesses, error) { return s.carryOver(s.seen, s.plain) }

// carryOver fits a linear map to the known rows of each key, and tries it on the rest.
func (s *scene) carryOver(from, to [][]float32) (guesses, error) {
	var guessed []float64
	var truth [][]float32
	for _, rows := range s.members() {
		if len(rows) <= s.Known {
			continue
		}
		known, rest := rows[:s.Known], rows[s.Known:]
		var svd mat.SVD
		if !svd.Factorize(matrixOf(pick(from, known)), mat.SVDThin) {
			return guesses{}, errors.New("the singular values did not converge")
		}
		var key, images mat.Dense
		svd.SolveTo(&key, matrixOf(pick(to, known)), min(s.Known, features))
		images.Mul(matrixOf(pick(from, rest)), &key)
		guessed, truth = append(guessed, images.RawMatrix().Data...), append(truth, pick(to, rest)...)
	}
	return alike(guessed, truth), nil
}

func pick(all [][]float32, rows []int) (picked [][]float32) {
	for _, row := range rows {
		picked = append(picked, all[row])
	}
	return picked
}
