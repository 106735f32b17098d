"""Asks the kernel which runtimes' walkers a daemon has loaded."""

import json
import os
import re
from collections.abc import Callable

from harness.daemon import Daemon
from harness.profctl import run
from harness.results.stacks import Recording, Turns, is_making_a_table, wait_for_later_slot
from harness.waiting import TIMEOUT_S, wait_until


def loaded_walkers(sh: Callable[[str], str], pid: int) -> list[int]:
    """Their runtimes' numbers. sh(script) runs on the daemon's host, and returns the output."""
    # Other descriptors may close meanwhile. Type 3 is an array of programs.
    info = sh(f"cat /proc/{pid}/fdinfo/* 2>/dev/null || true")
    # While a walker is being loaded, the daemon has them open twice.
    map_ids = set(re.findall(r"map_type:\t3\n(?:.*\n)*?map_id:\t(\d+)", info))

    def read_both() -> list[list[int]]:
        """A walker may be added between the two readings."""
        for_ticks, for_waits = (
            [
                int(entry["key"][0], 16)
                for entry in json.loads(sh(f"bpftool --json map dump id {map_id}"))
                if isinstance(entry.get("value"), list)
            ]
            for map_id in map_ids
        )
        return [for_ticks, for_waits] if for_ticks == for_waits else []

    return wait_until(read_both, "the same walkers for ticks and for waits")[0]


def walkers_of(daemon: Daemon) -> list[int]:
    assert daemon.process
    env = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    return loaded_walkers(
        lambda script: run("sh", "-c", script, env=env).stdout, daemon.process.pid
    )


def warm_recording(daemon: Daemon, process: Turns, frequency: int) -> Recording:
    """A recording in whose second stretch BPF has the walker, and knows the process."""
    recording = Recording(daemon, process.pid, frequency)

    def had_walker() -> bool:
        """BPF is told of the process's code at the first sample after the walker is loaded."""
        is_loaded = bool(walkers_of(daemon))
        process.turn(0.2)
        return is_loaded

    wait_until(had_walker, "the walker")
    recording.end_stretch()
    return recording


def walked_slots(daemon: Daemon, name: str, frame: str) -> str:
    """Waits for the frame, and returns the slots from which on BPF has the walker and the unwind
    tables. How whole the earlier stacks are depends on the speed of the machine."""
    daemon.wait_for_frame(name, frame)
    wait_until(lambda: walkers_of(daemon), "the walker")
    while True:
        wait_until(lambda: not is_making_a_table(daemon), "the unwind tables", 5 * TIMEOUT_S)
        first = wait_for_later_slot(daemon, name)
        if not is_making_a_table(daemon):
            return f"{first}-"


def wait_for_stacks(daemon: Daemon, name: str, slots: str, n_samples: int) -> None:
    """Returns once the slots have so many samples on disk."""

    def count() -> int:
        return sum(slot["samples"] for slot in daemon.timeline(name, slots))

    wait_until(lambda: count() >= n_samples, f"{n_samples} samples of {name}")
