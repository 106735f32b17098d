"""Makes up a target's history, for tests that need exact numbers or more time than they have."""

import base64
import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from harness import BUILD

SECOND = 10**9
START_NS = 1_772_334_720 * SECOND  # 2026-03-01 03:12:00 UTC
# The values of enum frame_kind, by the suffix of a name. Any other name is JIT code.
KINDS = {".so": 0, "_[k]": 1, ".py": 3, "_[w]": 5}
JIT = 2
WAKER_UNKNOWN = ("?", 0)


def encode(name: str) -> str:
    """A lone surrogate, such as "\\udcff", stands for that byte, which is not UTF-8."""
    return base64.b64encode(name.encode(errors="surrogateescape")).decode()


def labels_of(**labels: str) -> str:
    """As they are stored, provided that they are printable ASCII."""
    return "&".join(f"{key}={quote(value, safe='/:@')}" for key, value in sorted(labels.items()))


class History:
    def __init__(self, target: str = "app", host: str = "web-1", weight: int = 1) -> None:
        self.target, self.host, self.weight = target, host, weight
        self.lines: list[str] = []
        self.nodes: dict[tuple[int, str], int] = {}
        self.n_threads = 0
        self.thread_labels: dict[int, str] = {}
        self.tallies: Counter[tuple[str, str, str]] = Counter()  # Of the current slot.
        self.next_number = 0
        self.next_start_ns = START_NS

    def add(self, *fields: object) -> None:
        self.lines.append("\t".join(map(str, fields)))

    def thread(self, name: str, labels: str = "", pid: int = 100) -> int:
        self.add("thread", pid, pid + self.n_threads, encode(name), encode(labels))
        self.thread_labels[self.n_threads] = labels
        self.n_threads += 1
        return self.n_threads - 1

    def stack(self, *names: str, under: int = 0) -> int:
        """Outermost first. "x_[k]" is in the kernel, "x.py" is Python, and "x.so" is native code
        without a name, which reads "[x.so+0x0]". A last "x_[w]" is the reason of a wait."""
        for name in names:
            if (under, name) not in self.nodes:
                kind = next((k for suffix, k in KINDS.items() if name.endswith(suffix)), JIT)
                self.add("node", under, kind, encode(re.sub(r"_\[[kw]]$", "", name)))
                self.nodes[under, name] = len(self.nodes) + 1
            under = self.nodes[under, name]
        return under

    def woken(self, under: int, reason: str, waker: str, tid: int) -> int:
        """The stack of a wait that a thread ended."""
        name = f"{reason} by {tid}"
        if (under, name) not in self.nodes:
            self.add("node", under, KINDS["_[w]"], encode(reason), encode(waker), tid)
            self.nodes[under, name] = len(self.nodes) + 1
        return self.nodes[under, name]

    def slot(self, hz: int = 100, ns: int = SECOND, active: bool = True, lost: int = 0) -> None:
        """Starts the next slot. To leave a gap, change next_number or next_start_ns first."""
        self.end_slot()
        times = (self.next_start_ns, ns, ns * active, SECOND // hz)
        self.add("slot", self.next_number, *times, self.weight, lost)
        self.next_number += 1
        self.next_start_ns += ns

    def samples(self, stack: int, times_ms: range, thread: int = 0, wait_ns: int = 0) -> None:
        for time_ms in times_ms:
            self.lines.append(f"sample\t{time_ms}000000\t{thread}\t{stack}\t{wait_ns}")
        if labels := self.thread_labels.get(thread):
            series = ("blocked", "ns") if wait_ns else ("samples", "")
            self.tallies[labels, *series] += len(times_ms) * (wait_ns or 1)

    def vital(self, labels: str, name: str, amount: int) -> None:
        is_level = name == "rss"
        self.add("value", encode(labels), name, "bytes" if is_level else "ns", +is_level, amount)

    def event(self, labels: str, kind: str, **details: str) -> None:
        self.add("event", encode(labels), kind, encode(labels_of(**details)))

    def end_slot(self) -> None:
        for (labels, name, unit), amount in (+self.tallies).items():
            self.add("value", encode(labels), name, unit, 0, amount)
        self.tallies.clear()

    def write(self, path: Path) -> Path:
        """As one file, for `profctl --dir`."""
        self.end_slot()
        description = "".join(f"{line}\n" for line in self.lines).encode()
        with path.open("wb") as file:
            command = [str(BUILD / "tests/tools/write-slots"), self.target, self.host]
            subprocess.run(command, input=description, stdout=file, check=True)
        return path
