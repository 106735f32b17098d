"""What a sample takes from the program that it interrupts, as that program sees it; and what profd
costs those that it does not record."""

import re
import resource
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from bench import bpf_stats, loads
from bench.recorders import end_perf, next_count, start_bpftrace, start_perf
from bench.table import print_table, spread
from harness.daemon import Daemon
from harness.host.keeper import thread_files
from harness.profctl import run
from harness.workloads import Process, build_workload

FREQUENCY = 999
WINDOW_S = 0.7
NOTES = """
A loop 30 frames deep reads the cycle counter and adds up the gaps. Each figure is the time that it
loses in a window with the recorder, less that in one without, for each sample."""
Recording = Callable[[], AbstractContextManager[None]]


def interrupted_share(folder: Path) -> float:
    time.sleep(0.2)
    run_0, lost_0 = struct.unpack("QQ", (folder / "cycles").read_bytes())
    time.sleep(WINDOW_S)
    run_1, lost_1 = struct.unpack("QQ", (folder / "cycles").read_bytes())
    return float((lost_1 - lost_0) / (run_1 - run_0))


@contextmanager
def empty_timer() -> Iterator[int]:
    timer = Process(build_workload("empty_timer"), FREQUENCY)
    try:
        yield timer.pid
    finally:
        timer.go().wait()


def recordings(daemon: Daemon, pid: int, other_pid: int, folder: Path) -> dict[str, Recording]:
    @contextmanager
    def floor() -> Iterator[None]:
        with empty_timer():
            yield

    @contextmanager
    def profd(name: str, target: int) -> Iterator[None]:
        daemon.ctl("enable", name, "--pid", target, "--frequency", FREQUENCY)
        time.sleep(0.3)
        yield
        daemon.ctl("disable", name)

    @contextmanager
    def perf(*call_graph: str) -> Iterator[None]:
        process = start_perf(pid, FREQUENCY, folder / "perf.data", *call_graph)
        time.sleep(0.5)
        yield
        end_perf(process)

    @contextmanager
    def bpftrace() -> Iterator[None]:
        tracer = start_bpftrace(pid, FREQUENCY)
        next_count(tracer)
        yield
        tracer.kill()

    return {
        "An empty program: the floor": floor,
        "profd": lambda: profd("deep", pid),
        "profd, recording another process": lambda: profd("other", other_pid),
        "perf dwarf -z": lambda: perf("dwarf", "-z"),
        "perf fp": lambda: perf("fp"),
        "bpftrace": bpftrace,
    }


def interrupts(daemon: Daemon, pid: int, other_pid: int, folder: Path, n_rounds: int) -> None:
    ways = recordings(daemon, pid, other_pid, folder)
    costs_us: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(n_rounds):
        without = interrupted_share(folder)
        for name, recording in ways.items():
            with recording():
                costs_us[name].append((interrupted_share(folder) - without) / FREQUENCY * 1e6)
    floors = next(iter(costs_us.values()))
    ratios = {n: [a / b for a, b in zip(us, floors, strict=True)] for n, us in costs_us.items()}
    columns = {
        "µs a sample": {name: spread(us) for name, us in costs_us.items()},
        "Times the floor": {name: spread(ratio, 2) for name, ratio in ratios.items()},
    }
    print_table(f"The whole interrupt, {FREQUENCY} Hz", columns, NOTES)


def bpf_us_a_run(pid: int) -> float:
    time.sleep(0.2)
    with bpf_stats.counting_run_time():
        before = bpf_stats.totals(pid)
        time.sleep(WINDOW_S)
        after = bpf_stats.totals(pid)
    return (after[0] - before[0]) / (after[1] - before[1]) / 1000


def filter_us(daemon: Daemon, other_pid: int) -> float:
    with empty_timer() as pid:
        floor_us = bpf_us_a_run(pid)
    daemon.ctl("enable", "other", "--pid", other_pid, "--frequency", FREQUENCY)
    ours_us = bpf_us_a_run(daemon.status()["daemon"]["pid"])
    daemon.ctl("disable", "other")
    return ours_us - floor_us


def spawning_cpu_s() -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("sh", "-c", "for i in $(seq 150); do /bin/true; done")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def spawning_slowdown(daemon: Daemon, other_pid: int, n_turns: int) -> list[float]:
    """The quartiles, in percent: single turns differ by far more than profd costs."""
    found, before = [], spawning_cpu_s()
    for _ in range(n_turns):
        daemon.ctl("enable", "other", "--pid", other_pid, "--frequency", 99)
        during = spawning_cpu_s()
        daemon.ctl("disable", "other")
        after = spawning_cpu_s()
        found.append(100 * (2 * during / (before + after) - 1))
        before = after
    return statistics.quantiles(found)


def idle(daemon: Daemon, seconds: float) -> dict[str, str]:
    proc = Path(f"/proc/{daemon.status()['daemon']['pid']}")

    def n_wake_ups() -> int:
        texts = thread_files(int(proc.name), "status").values()
        return sum(int(re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", t)[0]) for t in texts)

    time.sleep(1)
    before = n_wake_ups()
    time.sleep(seconds)
    n_events = sum("perf_event" in str(fd.readlink()) for fd in (proc / "fd").iterdir())
    return {
        "Nothing enabled: wake-ups a second": f"{(n_wake_ups() - before) / seconds:.1f}",
        "Nothing enabled: perf events": str(n_events),
    }


def report(seconds: float, n_rounds: int) -> None:
    print("Measuring the floor", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="profd-") as top, loads.running("sleep", "1h") as other:
        folder = Path(top)
        daemon = Daemon(folder).start(slot_duration="1s", debug_dirs=[])
        try:
            with loads.deep(folder) as pid:
                interrupts(daemon, pid, other, folder, 3 * n_rounds)
                filters_us = [filter_us(daemon, other) for _ in range(n_rounds)]
            slowdown = spawning_slowdown(daemon, other, 15 * n_rounds)
            figures = {
                "Not a target: BPF above the floor, µs a sample": spread(filters_us, 2),
                "Not a target: fork and exec slowed, %, with quartiles": spread(slowdown),
                **idle(daemon, seconds),
            }
        finally:
            daemon.stop()
    print_table("Bystanders", {"profd": figures})
