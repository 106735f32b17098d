"""Measures one recorder on a running process, after a warm-up that leaves start-up costs out."""

import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench import bpf_stats
from harness.daemon import Daemon
from harness.host.keeper import descendants, thread_files
from harness.profctl import run
from harness.results.folded import Folded
from harness.results.walkers import loaded_walkers
from harness.waiting import wait_until
from harness.workloads import Process

CALM_S = 3
MAX_WARM_UP_S = 40


@dataclass
class Cost:
    seconds: float
    samples: int
    user_cpu_s: float  # Of the recorder's processes, their system calls included.
    bpf_cpu_s: float | None
    rss_bytes: int
    bpf_bytes: int | None = None
    disk_bytes: float | None = None
    lost: int | None = None
    stacks: Folded | None = None
    n_walkers: int | None = None


def rss_bytes(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def all_helpers_cpu_s(daemon: Daemon) -> float:
    """With those that still run: the symbols of a program as large as Node take seconds."""
    assert daemon.process
    pids = descendants(daemon.process.pid)
    running = [text for pid in pids for text in thread_files(pid, "schedstat").values()]
    return daemon.helpers_cpu_s() + sum(int(text.split()[0]) for text in running) / 1e9


def wait_until_settled(daemon: Daemon) -> int:
    """Returns a slot's number just after its file appeared, once symbols are saved."""
    wait_for_slot(daemon, 1)
    # A build goes on meeting new programs and libraries for a while.
    helpers_s, n_calm = -1.0, 0
    for _ in range(MAX_WARM_UP_S):
        before_s, helpers_s = helpers_s, all_helpers_cpu_s(daemon)
        n_calm = n_calm + 1 if helpers_s == before_s else 0
        if n_calm >= CALM_S:
            break
        time.sleep(1)
    daemon.ctl("dump", "load")
    return wait_for_slot(daemon, len(daemon.slot_files("load")))


def measure_profd(pid: int, frequency: int, seconds: float, folder: Path) -> Cost:
    daemon = Daemon(folder).start(slot_duration="1s")
    try:
        daemon.ctl("enable", "load", "--pid", pid, "--frequency", frequency)
        # Counters move a slot at a time, so the window starts and ends just after a slot's file
        # appears. Asking the daemon meanwhile would add to its cost.
        first = wait_until_settled(daemon)
        assert daemon.process
        with bpf_stats.counting_run_time():
            before, start = daemon.cpu_s(), time.monotonic()
            bpf_before_s = bpf_stats.run_time_s(daemon.process.pid)
            time.sleep(round(seconds) - 0.5)
            last = wait_for_slot(daemon, first + round(seconds))
            bpf_s = bpf_stats.run_time_s(daemon.process.pid) - bpf_before_s
            cpu_s, elapsed_s = daemon.cpu_s() - before, time.monotonic() - start
        status = daemon.status()
        stacks = daemon.folded("load", slots=f"{first + 1}-{last}")
        files = daemon.slot_files("load")[first + 1 : last + 1]
        return Cost(
            seconds=elapsed_s,
            samples=stacks.total,
            user_cpu_s=cpu_s,
            bpf_cpu_s=bpf_s,
            rss_bytes=status["daemon"]["rss_bytes"],
            bpf_bytes=status["daemon"]["bpf_bytes"],
            disk_bytes=sum(file.stat().st_size for file in files),
            lost=status["targets"][0]["lost"],
            stacks=stacks,
            n_walkers=len(loaded_walkers(lambda s: run("sh", "-c", s).stdout, daemon.process.pid)),
        )
    finally:
        daemon.stop()


def wait_for_slot(daemon: Daemon, number: int) -> int:
    wait_until(lambda: len(daemon.slot_files("load")) > number, f"slot {number}", number + 60)
    return number


def start_perf(pid: int, frequency: int, data: Path, *call_graph: str) -> Process:
    options = ["-e", "cpu-clock", "-F", frequency, "--call-graph", *call_graph, "-p", pid]
    # The monotonic clock lets samples be matched to a window; -N and -B leave build-ids alone.
    return Process("perf", "record", *options, "-k", "monotonic", "-NB", "-q", "-o", data)


def end_perf(perf: Process) -> None:
    perf.popen.send_signal(signal.SIGINT)
    perf.popen.wait()


def measure_perf(pid: int, frequency: int, seconds: float, folder: Path, *call_graph: str) -> Cost:
    data = folder / "perf.data"
    perf = start_perf(pid, frequency, data, *call_graph)
    try:
        time.sleep(1)
        before_s, start = perf.cpu_s(), time.monotonic()
        time.sleep(seconds)
        cpu_s, end, rss = perf.cpu_s() - before_s, time.monotonic(), rss_bytes(perf.pid)
        end_perf(perf)
    finally:
        perf.kill()

    times = run("perf", "script", "-i", data, "-F", "time", "-G", timeout=900).stdout.split()
    n_samples = sum(start <= float(text.rstrip(":")) < end for text in times)
    disk_bytes = data.stat().st_size * n_samples / len(times)
    return Cost(end - start, n_samples, cpu_s, None, rss, disk_bytes=disk_bytes)


def start_bpftrace(pid: int, frequency: int) -> Process:
    """It keeps frame-pointer stacks by the second, and prints how many it took."""
    program = f"""profile:hz:{frequency} /pid == {pid}/
        {{ @[elapsed / 1000000000, ustack] = count(); @n = count(); }}
        interval:s:1 {{ print(@n); }} END {{ clear(@); }}"""
    return Process(
        "bpftrace",
        "-q",
        "-B",
        "line",
        "-e",
        program,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def next_count(bpftrace: Process) -> int:
    assert bpftrace.popen.stdout
    return next(int(line.split()[1]) for line in bpftrace.popen.stdout if line.startswith(b"@n"))


def measure_bpftrace(pid: int, frequency: int, seconds: float, folder: Path) -> Cost:
    tracer = start_bpftrace(pid, frequency)
    try:
        first = next_count(tracer)
        with bpf_stats.counting_run_time():
            before_s, start = tracer.cpu_s(), time.monotonic()
            last = max(next_count(tracer) for _ in range(round(seconds)))
            cpu_s, bpf_s = tracer.cpu_s() - before_s, bpf_stats.run_time_s(tracer.pid)
        return Cost(time.monotonic() - start, last - first, cpu_s, bpf_s, rss_bytes(tracer.pid))
    finally:
        tracer.kill()
