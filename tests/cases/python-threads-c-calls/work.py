"""Two threads work in C without the GIL while the main thread runs bytecode."""

import hashlib
import os
import sys
import threading
import time
import zlib

END = time.process_time() + float(sys.argv[1])
NOISE = os.urandom(1 << 20)


def compress_block():
    zlib.compress(NOISE)


def hash_block():
    hashlib.pbkdf2_hmac("sha256", b"text", b"salt", 60000)


def count_block():
    total = 0
    for i in range(100000):
        total += i * i


def repeat(block):
    while time.process_time() < END:
        block()


def main():
    threads = [threading.Thread(target=repeat, args=(b,)) for b in (compress_block, hash_block)]
    for thread in threads:
        thread.start()
    repeat(count_block)
    for thread in threads:
        thread.join()


main()
