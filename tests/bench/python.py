"""What profd and py-spy cost a Django site at 999 Hz. Alone: python3 -m bench.python [SECONDS]"""

import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from bench.recorders import measure_profd
from harness.daemon import Daemon
from harness.outside.pythons import FILES
from harness.waiting import wait_until
from harness.workloads import Process

FREQUENCY = 999
WINDOW_S = 0.25
SETTLE_S = 0.1
NOTES = """
The load is tests/python/shop.py on Debian's Python and Django. The slowdown is the median over
short windows with the recorder, each against the two beside it without; the timer interrupt and
BPF are part of it. The whole cost is the slowdown plus the recorder's own CPU time."""


class Load:
    def __init__(self, folder: Path) -> None:
        self.counter = folder / "counter"
        self.counter.write_bytes(bytes(8))
        self.process = Process("/usr/bin/python3", "-B", FILES / "shop.py", self.counter)

    def served(self) -> int:
        return int.from_bytes(self.counter.read_bytes(), "little")

    def next_request(self) -> tuple[int, float]:
        """A window begins and ends as a request does, or their size would be its noise."""
        before = self.served()
        while (served := self.served()) == before:
            assert self.process.popen.poll() is None, "the load has ended"
        return served, time.monotonic()

    def request_s(self) -> float:
        time.sleep(SETTLE_S)
        before, start = self.next_request()
        time.sleep(WINDOW_S)
        after, end = self.next_request()
        return (end - start) / (after - before)

    def slowdowns(
        self, recording: Callable[[], AbstractContextManager[None]], seconds: float
    ) -> list[float]:
        """The machine's speed drifts by more than profd costs, hence the turns."""
        found, before = [], self.request_s()
        for _ in range(max(round(seconds / WINDOW_S / 2), 2)):
            with recording():
                during = self.request_s()
            after = self.request_s()
            found.append(100 * (2 * during / (before + after) - 1))
            before = after
        return found


def figures(slowdowns: list[float], recorder_share: float) -> dict[str, float]:
    low, median, high = statistics.quantiles(slowdowns)
    return {
        "Slowdown, %": median,
        "  lower quartile": low,
        "  upper quartile": high,
        "Recorder, % of a core": 100 * recorder_share,
        "Whole cost, %": median + 100 * recorder_share,
    }


def with_profd(load: Load, seconds: float, folder: Path) -> dict[str, float]:
    cost = measure_profd(load.process.pid, FREQUENCY, seconds, folder)
    assert cost.bpf_cpu_s

    # Between windows it samples once a second: a pause would drop its tables.
    @contextmanager
    def recording() -> Iterator[None]:
        daemon.ctl("enable", "shop", "--frequency", FREQUENCY)
        yield
        daemon.ctl("enable", "shop", "--frequency", 1)

    daemon = Daemon(folder).start(slot_duration="1s")
    try:
        daemon.ctl("enable", "shop", "--pid", load.process.pid, "--frequency", FREQUENCY)
        daemon.wait_slot("shop", 3)
        daemon.ctl("enable", "shop", "--frequency", 1)
        slowdowns = load.slowdowns(recording, seconds)
    finally:
        daemon.stop()
    return {
        **figures(slowdowns, cost.user_cpu_s / cost.seconds),
        "BPF, µs a sample": cost.bpf_cpu_s / cost.samples * 1e6,
        "Recorder, µs a sample": cost.user_cpu_s / cost.samples * 1e6,
    }


def with_py_spy(load: Load, seconds: float, folder: Path) -> dict[str, float]:
    shares = []

    @contextmanager
    def recording() -> Iterator[None]:
        options = ["--pid", load.process.pid, "--rate", FREQUENCY, "--format", "raw"]
        command = ["py-spy", "record", *options, "-o", folder / "py-spy.txt"]
        spy = Process(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert spy.popen.stdout and b"Sampling" in spy.popen.stdout.readline()
            before_s, start = spy.cpu_s(), time.monotonic()
            yield
            shares.append((spy.cpu_s() - before_s) / (time.monotonic() - start))
            spy.popen.send_signal(signal.SIGINT)
            spy.popen.communicate()
        finally:
            spy.kill()

    slowdowns = load.slowdowns(recording, seconds)
    return figures(slowdowns, statistics.median(shares))


def report(seconds: float) -> None:
    print("Measuring Python", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        load = Load(folder)
        try:
            wait_until(lambda: load.served() > 100, "the site to warm up")
            ours = with_profd(load, seconds, folder)
            theirs = with_py_spy(load, seconds, folder) if shutil.which("py-spy") else {}
        finally:
            load.process.kill()

    print(f"\n{f'Python at {FREQUENCY} Hz':28}{'profd':>14}{'py-spy':>14}")
    for label, value in ours.items():
        other = f"{theirs[label]:.1f}" if label in theirs else "-"
        print(f"{label:28}{value:14.1f}{other:>14}")
    print(NOTES)
    if not theirs:
        print("py-spy was left out: it is not on PATH, and Debian 12 does not package it.")


if __name__ == "__main__":
    report(float(sys.argv[1]) if sys.argv[1:] else 20)
