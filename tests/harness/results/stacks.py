"""Records workloads of tests/workloads/stacks, and holds their stacks against patterns."""

import re
import secrets
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.daemon import Daemon
from harness.host.keeper import descendants
from harness.profctl import run
from harness.results.folded import Folded
from harness.waiting import wait_until
from harness.workloads import Process

Place = tuple[str, int]  # A file, and an offset in it.

MAIN = "_start;**;main"
# Leaves out the shell of not_started(), which may be gone before the daemon can read its mappings.
NOT_THE_SHELL = [f"--thread={glob}" for glob in ("[!s]*", "s[!h]*", "sh?*")]


class Turns(Process):
    """A workload that follows turns.h, and is ready for its first turn."""

    def __init__(self, *command: object, **options: Any) -> None:
        super().__init__(*command, stdout=subprocess.PIPE, bufsize=0, **options)
        self.wait_ready()

    def wait_ready(self) -> None:
        assert self.popen.stdout
        assert self.popen.stdout.readline() == b"\n", f"{self.popen.args!r} has ended"

    def turn(self, cpu_s: float) -> None:
        assert self.popen.stdin
        self.popen.stdin.write(f"{cpu_s}\n".encode())
        self.wait_ready()


def not_started(*command: object) -> list[object]:
    """A command for Turns whose first turn is only to start the program."""
    return ["sh", "-c", 'echo; read -r _; exec "$@"', "sh", *command]


def is_making_a_table(daemon: Daemon) -> bool:
    assert daemon.process
    for pid in descendants(daemon.process.pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            if b"unwind" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                return True
    return False


def wait_for_later_slot(daemon: Daemon, name: str) -> int:
    """Returns the first slot that starts after now, once it and all samples so far are on disk."""
    now = datetime.now(UTC)

    def later_slots() -> list[int]:
        slots = daemon.timeline(name) if daemon.slot_files(name) else []
        return [s["slot"] for s in slots if datetime.fromisoformat(s["start"]) > now]

    return wait_until(later_slots, "the samples so far to be written")[0]


class Recording:
    """A process and its descendants, in stretches."""

    def __init__(self, daemon: Daemon, pid: int, frequency: int = 999) -> None:
        self.daemon, self.name = daemon, f"t{secrets.token_hex(4)}"
        self.first_slots = [0]
        daemon.ctl("enable", self.name, "--pid", pid, "--frequency", frequency)

    @contextmanager
    def daemon_stopped(self) -> Iterator[None]:
        """Meanwhile BPF learns nothing, so every sample is like a process's first."""
        assert self.daemon.process
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def end_stretch(self) -> None:
        """Afterwards the samples so far are on disk, and BPF has the tables that they needed."""
        self.first_slots.append(wait_for_later_slot(self.daemon, self.name))
        # Samples stop waiting for a table after 15 s, which a large one can take on a busy machine.
        wait_until(lambda: not is_making_a_table(self.daemon), "the unwind tables")

    def finish(self, *options: object) -> list[Folded]:
        """The stacks of each stretch."""
        self.daemon.ctl("disable", self.name)
        ends = [*(first - 1 for first in self.first_slots[1:]), ""]
        return [
            self.daemon.folded(self.name, *options, slots=f"{first}-{last}")
            for first, last in zip(self.first_slots, ends, strict=True)
        ]

    def places(self) -> Counter[tuple[Place, ...]]:
        """After finish(): the user stacks, leaf first, with their samples."""
        path = self.daemon.root.parent / f"{self.name}.pprof"
        self.daemon.ctl("dump", self.name, "--slots", "0-", "--no-kernel", "--native", "-o", path)
        text = run("go", "tool", "pprof", "-raw", "-symbolize=none", path).stdout
        mappings = {
            number: (file, int(offset, 16) - int(start, 16))
            for number, start, offset, file in re.findall(
                r"(?m)^(\d+): (\w+)/\w+/(\w+) (\S*)", text
            )
        }
        places = {
            number: (mappings[mapping][0], mappings[mapping][1] + int(address, 16))
            for number, address, mapping in re.findall(r"(?m)^ *(\d+): (0x\w+) M=(\d+)", text)
        }
        stacks: Counter[tuple[Place, ...]] = Counter()
        for n, numbers in re.findall(r"(?m)^ +(\d+) +\d+: ([\d ]*)$", text):
            stacks[tuple(places[number] for number in numbers.split())] += int(n)
        return stacks


def matches(pattern: str, stack: str) -> bool:
    """In a pattern, the frame `*` is any one frame, and `**` any number of them."""
    parts = {"*": "[^;]+;", "**": "([^;]+;)*"}
    regex = "".join(parts.get(frame) or f"{re.escape(frame)};" for frame in pattern.split(";"))
    return bool(re.fullmatch(regex, f"{stack};"))


def assert_stacks(stacks: Folded, *patterns: str, marker: str = "spin") -> None:
    """Each pattern is seen, and every stack that has the marker fits one of them."""
    marked = {stack: n for stack, n in stacks.counts.items() if marker in stack.split(";")}
    wrong = {s: n for s, n in marked.items() if not any(matches(f"{p};**", s) for p in patterns)}
    assert not wrong, f"of {stacks.total} samples, these fit none of {patterns}: {wrong}"
    for pattern in patterns:
        assert any(matches(f"{pattern};**", s) for s in marked), f"no {pattern} in {stacks}"


def assert_whole(stacks: Folded) -> None:
    """One may be cut: while the kernel copies or moves a page of a stack, nobody can read it."""
    cut = {stack: n for stack, n in stacks.counts.items() if stack.startswith("[truncated]")}
    assert stacks.total > 0
    assert sum(cut.values()) <= 1 + stacks.total // 500, f"of {stacks.total} samples: {cut}"
