"""Encrypts and decrypts with python-paillier and gmpy2, for the benchmark.

Takes the two primes of a key in hexadecimal. "encrypt" answers with a ciphertext
of its number, and "decrypt" with the plaintext of the last ciphertext.
"""

import sys
from importlib.metadata import version

from peer import serve
from phe import paillier


def main() -> None:
    """Serve both requests under the benchmark's key."""
    p, q = (int(prime, 16) for prime in sys.argv[1:])
    public = paillier.PaillierPublicKey(p * q)
    private = paillier.PaillierPrivateKey(public, p, q)
    ciphertext: int = public.raw_encrypt(0)

    def encrypt(plain: int) -> list[str]:
        nonlocal ciphertext
        ciphertext = public.raw_encrypt(plain)
        return [
            ciphertext.to_bytes((public.nsquare.bit_length() + 7) // 8, "big").hex()
        ]

    # Asking for gmpy2's version fails without it, where phe would just be slow.
    serve(
        f"python-paillier {version('phe')} with gmpy2 {version('gmpy2')}",
        {"encrypt": encrypt, "decrypt": lambda _: [private.raw_decrypt(ciphertext)]},
    )


if __name__ == "__main__":
    main()
