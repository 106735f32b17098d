"""The PHPs, Rubies and Perls to profile, and recordings of workloads/interpreters/kinds.*."""

import json
import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import TESTS
from harness.daemon import Daemon
from harness.profctl import Json
from harness.results.folded import Folded
from harness.results.stacks import is_making_a_table, wait_for_later_slot
from harness.results.walkers import walkers_of
from harness.runtimes import ON_PATH, find_program
from harness.waiting import wait_until
from harness.workloads import Process

FILES = TESTS / "workloads/interpreters"
FREQUENCY = 4999


class Language(NamedTuple):
    title: str
    suffix: str
    versions: list[str]  # Those that tests/with-tools installs.
    root: str  # The frame of a script's top level.
    prefix: str  # What a function that is in no class has before its name.


LANGUAGES = {
    "php": Language("PHP", "php", ["8.0", "8.1", "8.4", "8.5"], "{main}", ""),
    "ruby": Language(
        "Ruby", "rb", ["3.1", "3.2", "3.3", "3.3-stripped", "3.4", "4.0"], "<main>", "Object#"
    ),
    "perl": Language("Perl", "pl", ["5.32", "5.40", "5.44", "unthreaded"], "(top level)", "main::"),
}


class Interpreter(NamedTuple):
    name: str  # A key of LANGUAGES.
    version: str = ON_PATH

    @property
    def language(self) -> Language:
        return LANGUAGES[self.name]

    @property
    def program(self) -> Path:
        found = find_program(self.name, self.version, f"{self.name}-{self.version}")
        return found or pytest.skip(f"needs {self}; run it under tests/with-tools")

    def __str__(self) -> str:
        return f"{self.name}-{self.version}"


def each_version(*names: str) -> list[object]:
    """Parameters for a test. Only those on PATH are tested by `make test`."""
    found = [Interpreter(n, v) for n in names for v in [ON_PATH, *LANGUAGES[n].versions]]
    return [
        pytest.param(i, id=str(i), marks=[pytest.mark.matrix] * (i.version != ON_PATH))
        for i in found
    ]


class Kinds:
    """A process that runs kinds of code on request, and that BPF knows."""

    def __init__(self, daemon: Daemon, interpreter: Interpreter, *command: object) -> None:
        self.daemon, self.name = daemon, f"t{secrets.token_hex(4)}"
        self.interpreter, self.language = interpreter, interpreter.language
        self.path = FILES / f"kinds.{self.language.suffix}"
        self.process = Process(
            *(command or [interpreter.program]), self.path, stdout=subprocess.PIPE, bufsize=0
        )
        self.slots = "0-"

    def start(self, *options: object, warm: Sequence[str] = ()) -> "Kinds":
        self.read_line()
        pid = self.process.pid
        self.daemon.ctl("enable", self.name, "--pid", pid, "--frequency", FREQUENCY, *options)

        def is_known() -> bool:
            for kind in ["functions", *warm]:
                self.run(kind, 0.05)
            self.slots = f"{wait_for_later_slot(self.daemon, self.name)}-"
            stacks = self.daemon.folded(self.name, "--native")
            is_ready = walkers_of(self.daemon) and not is_making_a_table(self.daemon)
            return bool(is_ready and stacks.count(*self.frames("functions")))

        wait_until(is_known, "the first frames")
        return self

    def close(self) -> None:
        self.process.kill()

    def read_line(self) -> bytes:
        assert self.process.popen.stdout
        line: bytes = self.process.popen.stdout.readline()
        assert line.endswith(b"\n"), f"{self.interpreter} has ended"
        return line

    def run(self, kind: str, cpu_s: float) -> list[float]:
        """Returns the shares of the kind's parts, by the program's own clock."""
        assert self.process.popen.stdin
        self.process.popen.stdin.write(f"{kind} {cpu_s}\n".encode())
        times = [float(word) for word in self.read_line().split()]
        return [time / (sum(times) or 1) for time in times]

    def finish(self) -> None:
        self.daemon.ctl("disable", self.name)

    def frames(self, *functions: str) -> list[str]:
        return [self.language.prefix + function for function in functions]

    def folded(self, *options: object) -> Folded:
        return self.daemon.folded(self.name, *options, slots=self.slots)

    def only(self, *options: object) -> Folded:
        return self.folded(f"--{self.interpreter.name}-only", *options)

    def report(self, view: str, *options: object) -> list[Json]:
        only = f"--{self.interpreter.name}-only"
        command = [view, self.name, "--slots", self.slots, only, "--format", "json", *options]
        return list(json.loads(self.daemon.ctl(*command).stdout))

    def line_with(self, text: str) -> int:
        lines = self.path.read_text().splitlines()
        return next(n for n, line in enumerate(lines, 1) if text in line)
