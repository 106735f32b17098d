"""Measures one recorder on a running process, after a warm-up that leaves start-up costs out."""

import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from bench import bpf_stats
from harness.daemon import Daemon
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process

WARM_UP_S = 3


@dataclass
class Cost:
    seconds: float
    samples: int
    user_cpu_s: float  # Of the recorder's processes, their system calls included.
    bpf_cpu_s: float | None
    rss_bytes: int
    bpf_bytes: int | None
    disk_bytes: float
    whole_share: float


def measure_profd(pid: int, frequency: int, seconds: float, folder: Path) -> Cost:
    daemon = Daemon(folder).start(slot_duration="1s")
    try:
        daemon.ctl("enable", "redis", "--pid", pid, "--frequency", frequency)
        # Counters move a slot at a time, so the window starts and ends just after a slot's file
        # appears. Asking the daemon meanwhile would add to its cost.
        first = wait_for_slot(daemon, WARM_UP_S)
        with bpf_stats.counting_run_time():
            before, start = daemon.status()["daemon"], time.monotonic()
            bpf_before_s = bpf_stats.run_time_s(before["pid"])
            last = wait_for_slot(daemon, first + round(seconds))
            bpf_s = bpf_stats.run_time_s(before["pid"]) - bpf_before_s
            after, elapsed_s = daemon.status()["daemon"], time.monotonic() - start
        stacks = daemon.folded("redis", slots=f"{first + 1}-{last}")
        files = daemon.slot_files("redis")[first + 1 : last + 1]
        return Cost(
            seconds=elapsed_s,
            samples=stacks.total,
            user_cpu_s=after["cpu_s"] - before["cpu_s"],
            bpf_cpu_s=bpf_s,
            rss_bytes=after["rss_bytes"],
            bpf_bytes=after["bpf_bytes"],
            disk_bytes=sum(file.stat().st_size for file in files),
            whole_share=stacks.matching(r"^_start;") / stacks.total,
        )
    finally:
        daemon.stop()


def wait_for_slot(daemon: Daemon, number: int) -> int:
    wait_until(lambda: len(daemon.slot_files("redis")) > number, f"slot {number}", number + 60)
    return number


def measure_perf(pid: int, frequency: int, seconds: float, folder: Path) -> Cost:
    data = folder / "perf.data"
    options = ["-e", "cpu-clock", "-F", frequency, "--call-graph", "dwarf", "-z", "-p", pid]
    # The monotonic clock lets samples be matched to the window; -N leaves ~/.debug alone.
    perf = Process("perf", "record", *options, "-k", "monotonic", "-N", "-q", "-o", data)
    try:
        time.sleep(WARM_UP_S)
        before_s, start = perf.cpu_s(), time.monotonic()
        time.sleep(seconds)
        cpu_s, end = perf.cpu_s() - before_s, time.monotonic()
        rss_kib = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())[0]
        perf.popen.send_signal(signal.SIGINT)
        perf.popen.wait()
    finally:
        perf.kill()

    script = run("perf", "script", "-i", data, "-F", "time,ip,sym", "--no-inline", timeout=900)
    samples = [text.split() for text in script.stdout.split("\n\n") if text.strip()]
    window = [words for words in samples if start <= float(words[0].rstrip(":")) < end]
    return Cost(
        seconds=end - start,
        samples=len(window),
        user_cpu_s=cpu_s,
        bpf_cpu_s=None,
        rss_bytes=int(rss_kib) * 1024,
        bpf_bytes=None,
        disk_bytes=data.stat().st_size * len(window) / len(samples),
        whole_share=sum(words[-1] == "_start" for words in window) / len(window),
    )
