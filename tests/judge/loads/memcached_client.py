"""Sets and gets keys in batches, on the port that is its argument."""

import socket
import sys

BATCH = b"".join(
    b"set key%d 0 1 %d noreply\r\n%s\r\nget key%d\r\n" % (n, n % 300, b"x" * (n % 300), n * 7 % 900)
    for n in range(500)
)

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
    replies = server.makefile("rb")
    while True:
        server.sendall(BATCH + b"version\r\n")
        next(line for line in replies if line.startswith(b"VERSION"))
