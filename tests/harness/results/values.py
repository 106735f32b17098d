"""Reads the named values of slots, as they are stored."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD
from harness.profctl import run


@dataclass
class Slot:
    slot: int
    duration_ns: int
    paused_ns: int
    cpu_ns: int
    values: dict[str, dict[str, int]]

    def of(self, service: str = "") -> dict[str, int]:
        """With no service, the target's own."""
        return self.values.get(f"service={service}" if service else "", {})


def read_slots(files: Iterable[Path]) -> list[Slot]:
    lines = run(BUILD / "tests/tools/print-values", *files).stdout.splitlines()
    return sorted((Slot(**json.loads(line)) for line in lines), key=lambda slot: slot.slot)


def series(slots: list[Slot], service: str, name: str) -> list[int]:
    """The value in each slot that has it."""
    return [slot.of(service)[name] for slot in slots if name in slot.of(service)]
