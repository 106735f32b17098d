"""What profd and its peers cost on each load, beyond the timer's interrupt."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.loads import LOADS
from bench.recorders import Cost, measure_bpftrace, measure_perf, measure_profd
from bench.table import print_table, spread

MIB = 1 << 20
RECORDERS: dict[str, Callable[[int, int, float, Path], Cost]] = {
    "profd": measure_profd,
    "perf dwarf -z": lambda *how: measure_perf(*how, "dwarf", "-z"),
    "perf fp": lambda *how: measure_perf(*how, "fp"),
    "bpftrace": measure_bpftrace,
}
# Each load, at which frequency and beside whom. bpftrace follows no children.
PLAN = [
    ("redis", 999, list(RECORDERS)),
    ("redis", 99, ["profd", "perf dwarf -z"]),
    ("deep", 999, list(RECORDERS)),
    ("deep", 99, ["profd"]),
    ("python", 999, ["profd", "perf dwarf -z"]),
    ("build", 999, ["profd", "perf dwarf -z"]),
]


def own_s(cost: Cost) -> float:
    return cost.user_cpu_s + (cost.bpf_cpu_s or 0)


def split_error(cost: Cost) -> float | None:
    stacks, split = cost.stacks, {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}
    if not stacks or not stacks.count("sixty"):
        return None
    return 100 * max(abs(stacks.share(name) - share) for name, share in split.items())


# A label, the decimals to show, and the figure: None where it does not apply.
ROWS: list[tuple[str, int, Callable[[Cost], float | None]]] = [
    ("BPF, µs a sample", 1, lambda c: c.bpf_cpu_s and c.bpf_cpu_s / c.samples * 1e6),
    ("Recorder, µs a sample", 1, lambda c: c.user_cpu_s / c.samples * 1e6),
    ("Both, µs a sample", 1, lambda c: own_s(c) / c.samples * 1e6),
    ("Both, % of a core", 2, lambda c: own_s(c) / c.seconds * 100),
    ("RSS, MiB", 1, lambda c: c.rss_bytes / MIB),
    ("BPF memory, MiB", 1, lambda c: c.bpf_bytes and c.bpf_bytes / MIB),
    ("Bytes a sample, unpacked", 0, lambda c: c.disk_bytes and c.disk_bytes / c.samples),
    ("Whole stacks, %", 1, lambda c: c.stacks.whole_share() * 100 if c.stacks else None),
    ("Lost samples", 0, lambda c: c.lost),
    ("Error of the split, points", 1, split_error),
]
NOTES = """
Medians and ranges over the rounds, in which the recorders take turns. None counts the timer's
interrupt. perf's figures also leave out what it does in that interrupt (see the section `floor`),
and the unwinding that it does at each report."""


def cells(costs: list[Cost]) -> dict[str, str]:
    figures = {(label, n): [figure(c) for c in costs] for label, n, figure in ROWS}
    known = {row: [v for v in values if v is not None] for row, values in figures.items()}
    return {label: spread(values, n) for (label, n), values in known.items() if values}


def report(seconds: float, n_rounds: int) -> None:
    for name, frequency, recorders in PLAN:
        print(f"Measuring {name} at {frequency} Hz", file=sys.stderr)
        costs: dict[str, list[Cost]] = {recorder: [] for recorder in recorders}
        with tempfile.TemporaryDirectory(prefix="profd-") as top, LOADS[name](Path(top)) as pid:
            for recorder in recorders * n_rounds:
                folder = Path(tempfile.mkdtemp(dir=top))
                costs[recorder].append(RECORDERS[recorder](pid, frequency, seconds, folder))
        print_table(f"{name}, {frequency} Hz", {key: cells(c) for key, c in costs.items()})
    print(NOTES)
