"""A traced process's memory and code."""

import bisect
import os
import re
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

from judge.arch import cpu
from judge.stacks import GENERATED, NoTruth, Place, Truth

PT_LOAD = 1
SHOWN_BYTES = 48


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    file: str  # Empty for generated code.


class Layout(NamedTuple):
    """Of an ELF file."""

    entry: int
    segments: list[tuple[int, int, int]]  # Each has its offset, address and size.

    def address_of(self, offset: int) -> int:
        return next((a + offset - o for o, a, n in self.segments if o <= offset < o + n), 0)


@cache
def layout_of(path: str) -> Layout:
    if not os.path.isfile(path):
        return Layout(0, [])
    with open(path, "rb") as file:
        entry, table, size, count = struct.unpack("24xQQ14xHH", file.read(58))
        file.seek(table)
        headers = [struct.unpack_from("I4xQQ8xQ", file.read(size)) for _ in range(count)]
    return Layout(entry, [(o, a, n) for kind, o, a, n in headers if kind == PT_LOAD])


class Space:
    """As it is during one stop."""

    def __init__(self, tid: int) -> None:
        self.tid = tid
        self.maps = Path(f"/proc/{tid}/maps").read_text()
        lines = re.findall(r"(?m)^(\w+)-(\w+) ..x. (\w+) \S+ \d+ *(.*)", self.maps)
        self.code = [
            Mapping(int(start, 16), int(end, 16), int(offset, 16), file)
            for start, end, offset, file in lines
            if file != "[vsyscall]"
        ]
        self.starts = [mapping.start for mapping in self.code]
        self.memory = os.open(f"/proc/{tid}/mem", os.O_RDWR)

    def close(self) -> None:
        os.close(self.memory)

    def process_id(self) -> int:
        return int(Path(f"/proc/{self.tid}/status").read_text().split("\nTgid:")[1].split()[0])

    def first_sp(self) -> int:
        """The stack pointer with which the program began."""
        return int(Path(f"/proc/{self.tid}/stat").read_text().rpartition(")")[2].split()[25])

    def stack_end(self, sp: int) -> int:
        ends = (int(end, 16) for end in re.findall(r"(?m)^\w+-(\w+)", self.maps))
        return next((end for end in ends if end > sp), sp)

    def read_some(self, address: int, size: int) -> bytes:
        try:
            return os.pread(self.memory, size, address)
        except (OSError, OverflowError):
            return b""

    def read(self, address: int, size: int) -> bytes:
        if len(data := self.read_some(address, size)) < size:
            raise NoTruth("memory could not be read")
        return data

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, cpu.WORD), "little")

    def words(self, address: int, max_bytes: int) -> list[int]:
        data = self.read_some(address, max_bytes)
        return memoryview(data[: len(data) // cpu.WORD * cpu.WORD]).cast("L").tolist()

    def set_word(self, address: int, value: int) -> None:
        os.pwrite(self.memory, value.to_bytes(cpu.WORD, "little"), address)

    def mapping(self, address: int) -> Mapping | None:
        index = bisect.bisect(self.starts, address) - 1
        return self.code[index] if index >= 0 and address < self.code[index].end else None

    def twins(self, address: int) -> list[int]:
        """All addresses at which that byte of a file is mapped as code."""
        if not (own := self.mapping(address)) or not own.file:
            return [address]
        at = address - own.start + own.offset
        same = (m for m in self.code if m.file == own.file)
        return [m.start + at - m.offset for m in same if 0 <= at - m.offset < m.end - m.start]

    def place(self, address: int) -> Place:
        if not (mapping := self.mapping(address)):
            raise NoTruth("a frame is in no code")
        if not mapping.file:
            return GENERATED
        return Place(mapping.file, address - mapping.start + mapping.offset)

    def add_frame(self, truth: Truth, state: cpu.State) -> None:
        truth.places.append(self.place(state.address))
        truth.code.append(self.read_some(state.pc, SHOWN_BYTES))

    def before(self, address: int) -> bytes:
        return self.read_some(address - cpu.CALL_BYTES, cpu.CALL_BYTES).rjust(cpu.CALL_BYTES, b"\0")

    def is_signal_return(self, address: int) -> bool:
        return cpu.is_signal_return(self.read_some(address, cpu.SIGNAL_RETURN_BYTES))

    def can_be_returned_to(self, address: int) -> bool:
        return bool(self.mapping(address - 1)) and (
            cpu.ends_with_call(self.before(address)) or self.is_signal_return(address)
        )
