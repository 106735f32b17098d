"""The time that the kernel spends in one process's BPF programs."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from harness.results.descriptors import descriptors

BPF_STATS_RUN_TIME = 0


@contextmanager
def counting_run_time() -> Iterator[None]:
    """The kernel counts while a descriptor is open, so nothing stays switched on after a crash."""
    fd = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if fd < 0:
        raise OSError(-fd, f"BPF_ENABLE_STATS: {os.strerror(-fd)}")
    try:
        yield
    finally:
        os.close(fd)


def totals(pid: int) -> tuple[int, int]:
    """The nanoseconds and the runs that have been counted, of all its programs."""
    by_program = {
        d["prog_id"]: (int(d["run_time_ns"]), int(d["run_cnt"]))
        for d in descriptors(pid)
        if "run_time_ns" in d
    }
    assert by_program, f"process {pid} has no BPF programs"
    return sum(ns for ns, _ in by_program.values()), sum(n for _, n in by_program.values())


def run_time_s(pid: int) -> float:
    return totals(pid)[0] / 1e9
