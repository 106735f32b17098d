"""Prints how much recording waits slows a pipe ping-pong, which does nothing but switch."""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from harness.daemon import Daemon
from harness.workloads import Process, build_workload

# Long enough to have its share of stacks taken, and short enough for most to go undisturbed.
BURST_NS = 6e6
BURSTS_IN_TURN = 15
# The target that is resumed, and the most that the game may be slowed, in percent.
ROLES = {"bystander": 5, "target": 15}


def play(game: Process, n_trips: int) -> tuple[float, float]:
    """The nanoseconds of a round trip by the clock, and in the first player's CPU time."""
    assert game.popen.stdin and game.popen.stdout
    game.popen.stdin.write(b"%d\n" % n_trips)
    game.popen.stdin.flush()
    clock_ns, cpu_ns = map(float, game.popen.stdout.readline().split())
    return clock_ns, cpu_ns


def take_turns(profd: Daemon, game: Process, n_rounds: int) -> dict[str, list[list[float]]]:
    """The machine's speed drifts, so each turn is compared with the plain ones on either side."""
    n_trips = int(BURST_NS / 2 / play(game, 2000)[1])

    def turn() -> list[float]:
        bursts = [play(game, n_trips) for _ in range(BURSTS_IN_TURN)]
        return [statistics.median(times) for times in zip(*bursts, strict=True)]

    results = defaultdict(list)
    before = turn()
    for role in list(ROLES) * n_rounds:
        profd.ctl("resume", role)
        during = turn()
        profd.ctl("pause", role)
        profd.wait_more_slots(role, 1)
        after = turn()
        results[role].append(
            [2 * d / (b + a) for b, d, a in zip(before, during, after, strict=True)]
        )
        results["plain"].append(after)
        before = after
    return results


def measure(cpus: tuple[int, int], n_rounds: int, folder: Path) -> None:
    profd = Daemon(folder).start()
    game = Process(build_workload("waits/ping_pong"), *cpus, stdout=subprocess.PIPE)
    other = Process("sleep", "infinity")
    try:
        for role, process in zip(ROLES, (other, game), strict=True):
            profd.ctl("enable", role, "--pid", process.pid, "--wall")
            profd.ctl("pause", role)
            profd.wait_more_slots(role, 1)
        results = take_turns(profd, game, n_rounds)
    finally:
        profd.stop()
        game.kill()
        other.kill()

    medians = {k: [statistics.median(c) for c in zip(*v, strict=True)] for k, v in results.items()}
    where = "one CPU" if cpus[0] == cpus[1] else "two CPUs"
    clock, cpu = medians["plain"]
    print(f"{where + ', ns a round trip':32}{clock:>10.0f}{cpu:>12.0f}")
    for role, goal in ROLES.items():
        clock, cpu = (100 * (ratio - 1) for ratio in medians[role])
        print(f"{'  slowed as a ' + role:32}{clock:>9.1f}%{cpu:>11.1f}%{goal:>7}%", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.waits", description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="turns of each kind")
    n_rounds = parser.parse_args().rounds
    cpus = sorted(os.sched_getaffinity(0))
    print(f"\n{'Pipe ping-pong under --wall':32}{'clock':>10}{'CPU time':>12}{'goal':>8}")
    for second in cpus[:2]:
        with tempfile.TemporaryDirectory(prefix="profd-") as folder:
            measure((cpus[0], second), n_rounds, Path(folder))


if __name__ == "__main__":
    main()
