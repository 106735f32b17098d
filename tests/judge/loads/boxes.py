"""libsodium's assembly: Curve25519, Salsa20, Poly1305, BLAKE2 and Argon2."""

import sys
from pathlib import Path

from nacl import hash, public, pwhash, signing

MESSAGE = bytes(100_000)

Path(sys.argv[1]).write_text("started")
for _ in range(1_000_000):
    box = public.Box(public.PrivateKey.generate(), public.PrivateKey.generate().public_key)
    digest = hash.blake2b(box.decrypt(box.encrypt(MESSAGE)))
    key = signing.SigningKey.generate()
    key.verify_key.verify(key.sign(digest))
    pwhash.argon2id.kdf(32, digest, bytes(16), opslimit=1, memlimit=128 << 10)
