"""Prints what profd and perf cost on Debian's redis-server under a GET load."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import python
from bench.recorders import Cost, measure_perf, measure_profd
from harness.redis import Redis

RECORDERS = {"profd": measure_profd, "perf": measure_perf}
FREQUENCIES = (99, 999)
MIB = 1 << 20

# A label, the decimals to show, and the figure: None where it does not apply.
ROWS: list[tuple[str, int, Callable[[Cost], float | None]]] = [
    ("Samples", 0, lambda c: c.samples),
    ("BPF, µs a sample", 1, lambda c: c.bpf_cpu_s and c.bpf_cpu_s / c.samples * 1e6),
    ("Recorder, µs a sample", 1, lambda c: c.user_cpu_s / c.samples * 1e6),
    ("Both, % of a core", 3, lambda c: (c.user_cpu_s + (c.bpf_cpu_s or 0)) / c.seconds * 100),
    ("RSS, MiB", 1, lambda c: c.rss_bytes / MIB),
    ("BPF memory, MiB", 1, lambda c: c.bpf_bytes and c.bpf_bytes / MIB),
    ("Bytes a sample on disk", 1, lambda c: c.disk_bytes / c.samples),
    ("Stacks that reach _start, %", 1, lambda c: c.whole_share * 100),
]
NOTES = """
perf is `perf record --call-graph dwarf -z`. Neither side counts the timer interrupt itself.
perf's figures also leave out the kernel's copying of stacks, and the unwinding at each report.
profd's bytes leave out its symbol files, which are written once for each binary."""


def print_table(costs: dict[str, Cost]) -> None:
    print(" " * 28 + "".join(f"{name:>14}" for name in costs))
    for label, decimals, figure in ROWS:
        values = [figure(cost) for cost in costs.values()]
        cells = ["-" if value is None else f"{value:.{decimals}f}" for value in values]
        print(f"{label:28}" + "".join(f"{cell:>14}" for cell in cells))
    print(NOTES)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="length of each measurement")
    seconds = parser.parse_args().seconds
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs, which needs root: sudo make bench")

    costs = {}
    with tempfile.TemporaryDirectory(prefix="profd-") as top, Redis(Path(top)) as redis:
        Path(top).chmod(0o755)
        redis.load("-t", "get", "-l")
        for frequency in FREQUENCIES:
            for recorder, measure in RECORDERS.items():
                name = f"{recorder} {frequency} Hz"
                print(f"Measuring {name}", file=sys.stderr)
                folder = Path(top, f"{recorder}-{frequency}")
                folder.mkdir()
                costs[name] = measure(redis.server.pid, frequency, seconds, folder)
    print_table(costs)
    python.report(seconds)


main()
