"""Encrypts sparse updates with python-paillier, and dense ones with TenSEAL, on all cores.

Each request takes the number of weights, of which nine in ten are zero.
"permuted" is one site's doubly permuted encryption. "sum" adds the last update to
itself as an aggregator would two, and decrypts. "dense4096" and "dense8192" are CKKS.
"""

import multiprocessing
import os
import random
from functools import partial
from importlib.metadata import version

import tenseal
from peer import serve
from phe import paillier

CORES = os.cpu_count() or 1
PUBLIC, PRIVATE = paillier.generate_paillier_keypair(n_length=3072)
CONTEXTS = {
    degree: tenseal.context(
        tenseal.SCHEME_TYPE.CKKS, degree, coeff_mod_bit_sizes=sizes, n_threads=1
    )
    for degree, sizes in {4096: [54, 54], 8192: [60, 60]}.items()
}
VALUE = 1 << 24


def encrypt(plain: int) -> int:
    """Encrypt under the key that the workers inherit."""
    return int(PUBLIC.raw_encrypt(plain))


def decrypt(ciphertext: int) -> int:
    """Decrypt under that key."""
    return int(PRIVATE.raw_decrypt(ciphertext))


def encrypt_dense(degree: int, length: int) -> None:
    """Encrypt a vector, a full ciphertext at a time."""
    slots = degree // 2
    for start in range(0, length, slots):
        tenseal.ckks_vector(CONTEXTS[degree], [0.5] * min(slots, length - start), 2**30)


def main() -> None:
    """Serve the requests."""
    pool = multiprocessing.get_context("fork").Pool(CORES)
    update: dict[int, int] = {}

    def permuted(length: int) -> list[int]:
        shared, local = (random.sample(range(length), length) for _ in range(2))
        places = [local[shared[place]] for place in range(0, length, 10)]
        update.clear()
        update.update(zip(places, pool.map(encrypt, [VALUE] * len(places))))
        return []

    def add(length: int) -> list[int]:
        sums = [encrypt(0)] * length
        for place, ciphertext in 2 * list(update.items()):
            sums[place] = sums[place] * ciphertext % PUBLIC.nsquare
        return [sum(pool.map(decrypt, sums)) // VALUE]

    def dense(degree: int, length: int) -> list[int]:
        pool.map(partial(encrypt_dense, degree), [length // CORES] * CORES)
        return []

    serve(
        f"python-paillier {version('phe')} with gmpy2 {version('gmpy2')}, "
        f"and TenSEAL {version('tenseal')}",
        {"permuted": permuted, "sum": add}
        | {f"dense{degree}": partial(dense, degree) for degree in CONTEXTS},
    )


if __name__ == "__main__":
    main()
