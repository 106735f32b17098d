"""What a runtime says about itself, through a library of ours that is loaded into it.

The library keeps three files in a folder. To `code` it adds a line for each piece of code that the
runtime announces. On a signal it reads a frame's pc, sp and fp from `question`, and writes the
runtime's trace from that frame to `answer`, with "end" as the last line."""

import signal
import struct
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from judge.arch import cpu
from judge.native import RETURN_S
from judge.space import Space
from judge.stacks import Line
from judge.tracer import Tracer

SIGNAL = signal.SIGRTMAX - 8
PAGE_BITS = 12


class Code(NamedTuple):
    start: int
    size: int
    is_stub: bool
    names: list[str]  # A stub's name, or what the witness gives for a function.


class Witness:
    def __init__(self, folder: Path) -> None:
        self.folder, self.n_bytes_read = folder, 0
        self.pages: dict[int, list[Code]] = defaultdict(list)  # The newest code is last.
        self.methods: dict[str, list[str]] = {}

    def catch_up(self) -> None:
        with (self.folder / "code").open("rb") as file:
            file.seek(self.n_bytes_read)
            data = file.read().rpartition(b"\n")[0]
        self.n_bytes_read += len(data)
        for line in data.decode(errors="replace").split("\n"):
            match line.split("\t"):
                case ["method", method, *facts]:
                    self.methods[method] = facts
                case ["move", start, _, before]:
                    if moved := self.code_at(int(before, 16)):
                        self.add(moved._replace(start=int(start, 16)))
                case ["code" | "stub" as kind, start, size, *names]:
                    self.add(Code(int(start, 16), int(size), kind == "stub", names))

    def add(self, code: Code) -> None:
        for page in range(code.start >> PAGE_BITS, (code.start + code.size >> PAGE_BITS) + 1):
            self.pages[page].append(code)

    def code_at(self, address: int) -> Code | None:
        newest_first = reversed(self.pages[address >> PAGE_BITS])
        return next((c for c in newest_first if 0 <= address - c.start < c.size), None)

    def function_at(self, address: int) -> Code | None:
        code = self.code_at(address)
        return code if code and not code.is_stub else None

    def describe(self, address: int) -> str:
        code = self.code_at(address)
        return f"{code.names[0]}+{address - code.start:#x}" if code else ""

    def ask(self, tracer: Tracer, space: Space, frame: cpu.State) -> list[list[str]] | None:
        """The fields of each frame of the trace, or None if the runtime has none for that frame."""
        question = struct.pack("3Q", frame.pc, frame.sp, frame.registers.get(cpu.FP, 0))
        (self.folder / "question").write_bytes(question)
        (self.folder / "answer").write_bytes(b"")
        tracer.run_handler(space.tid, space.process_id(), SIGNAL, 2 * RETURN_S)
        lines = (self.folder / "answer").read_text(errors="replace").splitlines()
        return [line.split("\t") for line in lines[:-1]] if lines[-1:] == ["end"] else None


class Calls(NamedTuple):
    """A stop's language frames, leaf first, and the indexes at which they may truly begin."""

    lines: list[Line]
    starts: list[int]
