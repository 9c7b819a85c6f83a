"""Nearest neighbours on TenSEAL at its best, with rows and query both encrypted.

It uses CKKS through tenseal.sealapi, which allows smaller parameters than the
tensors do: N = 2048, one 54-bit prime, secret-key encryption, and neither
relinearisation, rescaling nor rotation. A complex slot holds two features, and
a row takes a few adjacent slots, which the client sums after decrypting. The
rows' norms are encrypted beforehand. TenSEAL holds Python's lock, so each core
has a process and a share of the rows. There is no network, storage or check.

These were slower on the digits, comparing one core with one core:

- one slot for a row, and a ciphertext for each pair of features: 2.4 times;
- a whole row in adjacent slots, and one ciphertext for the query: 1.7 times;
- CKKSVector, with N = 4096 and a ciphertext for each feature: 9 times;
- BFV, with the rows in a polynomial's coefficients: 10 times.
"""

import math
import multiprocessing
import os
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray
from tenseal import sealapi as seal

Floats = NDArray[np.float64]

SLOTS = 1024
# The square of the scale leaves room for the products of features from 0 to 16,
# and the noise stays below the step between their distances.
SCALE = 2.0**19


class Share:
    """Some of the rows, encrypted in blocks that each decrypt as one ciphertext."""

    def __init__(self, rows: Floats) -> None:
        """Make a key, and encrypt the rows and their norms."""
        parameters = seal.EncryptionParameters(seal.SCHEME_TYPE.CKKS)
        parameters.set_poly_modulus_degree(2 * SLOTS)
        parameters.set_coeff_modulus(seal.CoeffModulus.Create(2 * SLOTS, [54]))
        context = seal.SEALContext(parameters, True, seal.SEC_LEVEL_TYPE.TC128)
        key = seal.KeyGenerator(context).secret_key()
        self.encoder = seal.CKKSEncoder(context)
        self.encryptor = seal.Encryptor(context, key)
        self.decryptor = seal.Decryptor(context, key)
        self.evaluator = seal.Evaluator(context)

        self.count, features = rows.shape
        # Wider rows take fewer encryptions and more decryptions. This balances them.
        balance = math.sqrt(features / 2 * SLOTS / self.count)
        self.width: int = 2 ** max(0, round(math.log2(min(balance, features / 2))))
        self.height = SLOTS // self.width
        self.blocks = []
        for start in range(0, self.count, self.height):
            block = rows[start : start + self.height]
            norms = np.repeat((block**2).sum(axis=1) / (2 * self.width), self.width)
            columns = [self.encrypt(c.ravel().tolist()) for c in self.columns(-block)]
            self.blocks.append((self.encrypt(norms.tolist(), SCALE**2), columns))

    def columns(self, rows: Floats) -> NDArray[np.complex128]:
        """Arrange pairs of features by ciphertext, row and slot."""
        padded = np.zeros(
            (len(rows), rows.shape[1] + -rows.shape[1] % (2 * self.width))
        )
        padded[:, : rows.shape[1]] = rows
        pairs = padded.view(np.complex128)
        return pairs.reshape(len(rows), -1, self.width).swapaxes(0, 1)

    def encrypt(self, slots: list[complex], scale: float = SCALE) -> seal.Ciphertext:
        """Return a ciphertext of the values."""
        plain, ciphertext = seal.Plaintext(), seal.Ciphertext()
        self.encoder.encode(slots, scale, plain)
        self.encryptor.encrypt_symmetric(plain, ciphertext)
        return ciphertext

    def distances(self, query: Floats) -> Floats:
        """Return |row|²/2 - row·query, which orders the rows as their distances do."""
        conjugates = self.columns(query[np.newaxis]).conj()[:, 0].tolist()
        asked = [self.encrypt(slots * self.height) for slots in conjugates]
        total, product, plain = seal.Ciphertext(), seal.Ciphertext(), seal.Plaintext()
        sums: list[float] = []
        for norms, columns in self.blocks:
            self.evaluator.multiply(columns[0], asked[0], total)
            for column, factor in zip(columns[1:], asked[1:], strict=True):
                self.evaluator.multiply(column, factor, product)
                self.evaluator.add_inplace(total, product)
            self.evaluator.add_inplace(total, norms)
            self.decryptor.decrypt(total, plain)
            sums += self.encoder.decode_double(plain)
        slots = np.fromiter(sums, np.float64, self.count * self.width)
        return np.asarray(slots.reshape(-1, self.width).sum(axis=1))


def work(rows: Floats, pipe: Connection, other_end: Connection) -> None:
    """Answer queries on a share of the rows, until the pipe closes."""
    other_end.close()
    share = Share(rows)
    with suppress(EOFError):
        while True:
            pipe.send_bytes(share.distances(np.frombuffer(pipe.recv_bytes())).data)


class Classifier:
    """Takes the vote of the nearest rows."""

    def __init__(self, rows: Floats, labels: NDArray[np.str_], k: int) -> None:
        """Encrypt a share of the rows on each core."""
        self.k = k
        self.classes, self.labels = np.unique(labels, return_inverse=True)
        own, *others = np.array_split(rows, len(os.sched_getaffinity(0)))
        processes = multiprocessing.get_context("fork")
        self.pipes = []
        for share in others:
            ours, theirs = processes.Pipe()
            processes.Process(
                target=work, args=(share, theirs, ours), daemon=True
            ).start()
            theirs.close()
            self.pipes.append(ours)
        self.share = Share(own)

    def predict(self, query: Floats) -> str:
        """Encrypt a query, compute its distances, decrypt them and vote."""
        for pipe in self.pipes:
            pipe.send_bytes(query.data)
        distances = [self.share.distances(query)]
        distances += [np.frombuffer(pipe.recv_bytes()) for pipe in self.pipes]
        nearest = np.argpartition(np.concatenate(distances), self.k - 1)[: self.k]
        return str(self.classes[np.bincount(self.labels[nearest]).argmax()])

    def close(self) -> None:
        """End the workers."""
        for pipe in self.pipes:
            pipe.close()
