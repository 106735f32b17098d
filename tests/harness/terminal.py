"""Runs profctl, or another program, on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from typing import Any

from harness import BUILD
from harness.waiting import TIMEOUT_S

ENVIRONMENT = {
    "TERM": "xterm",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PATH": os.defpath,
    "PROFD_SOCKET": "/nonexistent/profd.sock",
}


def without_codes(text: str) -> str:
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", text)


class Terminal:
    """The terminal is profctl's stdin, stdout and stderr, and its keys send it signals."""

    def __init__(
        self,
        *arguments: object,
        program: object = BUILD / "profctl",
        columns: int = 80,
        rows: int = 24,
        **variables: str,
    ) -> None:
        self.fd, theirs = pty.openpty()
        self.resize(columns, rows)
        self.received = b""
        self.first_modes = self.modes()
        command = ["setsid", "--ctty", str(program), *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=ENVIRONMENT | variables
        )
        os.close(theirs)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def modes(self) -> list[Any]:
        return termios.tcgetattr(self.fd)

    def resize(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    @property
    def text(self) -> str:
        return self.received.decode(errors="replace").replace("\r\n", "\n")

    def screen(self) -> list[str]:
        """The rows that a live view drew last."""
        frame = self.text.rpartition("\x1b[1;1H")[2]
        return [without_codes(row) for row in re.split(r"\x1b\[\d+;1H", frame)]

    def read(self, deadline: float) -> bool:
        """False once nothing holds the terminal open."""
        ready = select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0]
        assert ready and time.monotonic() < deadline, f"Timed out after:\n{self.text[-2000:]!r}"
        with contextlib.suppress(OSError):  # A terminal reports its end as an error.
            self.received += os.read(self.fd, 65536)
            return True
        return False

    def read_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            assert self.read(deadline), f"profctl ended after:\n{self.text[-2000:]!r}"

    def finish(self, status: int = 0) -> str:
        deadline = time.monotonic() + TIMEOUT_S
        while self.read(deadline):
            pass
        assert self.process.wait(TIMEOUT_S) == status, self.text
        return self.text


def on_terminal(*arguments: object, status: int = 0, **options: Any) -> str:
    """All that profctl prints there."""
    with Terminal(*arguments, **options) as terminal:
        return terminal.finish(status)
