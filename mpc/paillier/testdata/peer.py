"""Answers requests with python-paillier: a verb and integers in, one integer out."""

import sys

from phe import paillier

public, private = paillier.generate_paillier_keypair(n_length=2048)
for line in sys.stdin:
    verb, *words = line.split()
    match verb, [int(word) for word in words]:
        case "p" | "q", []:
            answer = getattr(private, verb)
        case "adopt", [p, q]:
            public = paillier.PaillierPublicKey(p * q)
            private = paillier.PaillierPrivateKey(public, p, q)
            answer = public.n
        case "encrypt", [plain]:
            answer = public.raw_encrypt(plain)
        case "decrypt", [ciphertext]:
            answer = private.raw_decrypt(ciphertext)
        case "add", ciphertexts:
            a, b = (paillier.EncryptedNumber(public, c) for c in ciphertexts)
            answer = (a + b).ciphertext()
        case _:
            sys.exit(f"unknown request: {line}")
    print(answer, flush=True)
