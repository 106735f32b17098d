"""Prints how much recording waits slows a pipe ping-pong, which does nothing but switch."""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from harness.daemon import Daemon
from harness.workloads import Process, build_workload

# Long enough to have its share of stacks taken, and short enough for most to go undisturbed.
BURST_NS = 6e6
TRIPS_IN_RALLY = 100
SLOT_S = 0.1
# Over max_wakeups, one slot of ten is dearer than the others.
SLOTS_IN_TURN = 10
SLOTS_IN_PLAIN_TURN = 4


class Role(NamedTuple):
    label: str
    target: str
    settings: dict[str, object]
    goal: str


ROLES = [
    Role("as a target", "game", {}, "15%"),
    Role("as a bystander", "other", {}, "5%"),
    Role("the same, max_wakeups: none", "other", {"max_wakeups": "none"}, ""),
]


class Trip(NamedTuple):
    clock: float  # In nanoseconds.
    relative: float  # In passes of the byte that take no switch.


class Game(Process):
    def __init__(self, cpus: tuple[int, int]) -> None:
        super().__init__(build_workload("waits/ping_pong"), *cpus, stdout=subprocess.PIPE)
        self.n_rallies = max(1, round(BURST_NS / TRIPS_IN_RALLY / self.burst(20).clock))

    def burst(self, n_rallies: int) -> Trip:
        assert self.popen.stdin and self.popen.stdout
        self.popen.stdin.write(b"%d\n" % n_rallies)
        self.popen.stdin.flush()
        trip_ns, pass_ns = map(float, self.popen.stdout.readline().split())
        return Trip(trip_ns, trip_ns / pass_ns)

    def slot(self) -> Trip:
        end_s = time.monotonic() + SLOT_S
        bursts = [self.burst(self.n_rallies)]
        while time.monotonic() < end_s:
            bursts.append(self.burst(self.n_rallies))
        return Trip(*(statistics.median(times) for times in zip(*bursts, strict=True)))

    def turn(self, n_slots: int) -> Trip:
        """After a slot to warm up in: the first is slower, with or without profd."""
        slots = [self.slot() for _ in range(1 + n_slots)][1:]
        return Trip(*(statistics.mean(times) for times in zip(*slots, strict=True)))


def take_turns(profd: Daemon, game: Game, n_rounds: int) -> dict[str, list[Trip]]:
    """The machine's speed drifts, so each turn is compared with the plain ones on either side."""
    results = defaultdict(list)
    before = game.turn(SLOTS_IN_PLAIN_TURN)
    for role in ROLES * n_rounds:
        profd.configure(slot_duration=SLOT_S, **role.settings)
        profd.reload()
        profd.ctl("resume", role.target)
        during = game.turn(SLOTS_IN_TURN)
        profd.ctl("pause", role.target)
        profd.wait_more_slots(role.target, 1)
        after = game.turn(SLOTS_IN_PLAIN_TURN)
        times = zip(before, during, after, strict=True)
        results[role.label].append(Trip(*(100 * (2 * d / (b + a) - 1) for b, d, a in times)))
        results["plain"].append(after)
        before = after
    return results


def median_with_interval(percents: tuple[float, ...]) -> str:
    """The interval holds the true median 19 times in 20."""
    ranked = sorted(percents)
    outside = max(0, math.floor(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked))))
    return f"{statistics.median(ranked):.1f}% ({ranked[outside]:.1f} to {ranked[~outside]:.1f})"


def keep_awake(cpu: int) -> Process:
    """A CPU that falls idle takes long to wake, and in a VM that time swings by half."""
    return Process("taskset", "-c", cpu, "chrt", "--idle", 0, "sh", "-c", "while :; do :; done")


def measure(cpus: tuple[int, int], n_rounds: int, folder: Path) -> None:
    profd = Daemon(folder).start(slot_duration=SLOT_S)
    spinners = [keep_awake(cpu) for cpu in cpus if cpus[0] != cpus[1]]
    game, other = Game(cpus), Process("sleep", "infinity")
    try:
        for name, process in {"game": game, "other": other}.items():
            profd.ctl("enable", name, "--pid", process.pid, "--wall")
            profd.ctl("pause", name)
            profd.wait_more_slots(name, 1)
        results = take_turns(profd, game, n_rounds)
    finally:
        for process in game, other, *spinners:
            process.kill()
        profd.stop()

    trip_us = statistics.median(trip.clock for trip in results["plain"]) / 1e3
    print(f"{'One CPU' if cpus[0] == cpus[1] else 'Two CPUs'}, {trip_us:.1f} µs a round trip")
    for role in ROLES:
        clock, relative = map(median_with_interval, zip(*results[role.label], strict=True))
        print(f"  {role.label:30}{clock:>24}{relative:>24}{role.goal:>6}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.waits", description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help="turns of each kind")
    n_rounds = parser.parse_args().rounds
    cpus = sorted(os.sched_getaffinity(0))
    print(f"\n{'Pipe ping-pong, slowed by --wall':32}{'by the clock':>24}{'less drift':>24}  goal")
    for second in cpus[:2]:
        with tempfile.TemporaryDirectory(prefix="profd-") as folder:
            measure((cpus[0], second), n_rounds, Path(folder))


if __name__ == "__main__":
    main()
