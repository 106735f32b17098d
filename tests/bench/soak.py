"""Keeps a profd busy with coming and going processes, binaries, targets and queries, and prints its
memory and descriptors as it goes. Fails if they grow."""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon
from harness.workloads import Process, build_workload

MIB = 1 << 20
# Each round runs a binary that was never seen before, and a hundred short processes.
CHURN = """
read -r go
while :; do
    cp "$1" "$2.new" && mv "$2.new" "$2"
    "$2" processes 100 </dev/null
    "$2" threads 50 </dev/null
    "$2" stacks 0.02 </dev/null
    python3 -c 'exec("def f(): return sum(range(300000))"); f()'
    sleep 2
done
"""


def measure(daemon: Daemon) -> tuple[float, float, int]:
    status = daemon.status()["daemon"]
    n_fds = len(list(Path(f"/proc/{status['pid']}/fd").iterdir()))
    return status["rss_bytes"] / MIB, status["bpf_bytes"] / MIB, n_fds


def disturb(daemon: Daemon, pid: int, turn: int) -> None:
    daemon.ctl("enable", "brief", "--pid", pid, "--frequency", 50 + turn % 200, "--wall")
    time.sleep(3)
    daemon.ctl("dump", "churn", "--last", "5s")
    daemon.ctl("pause", "brief")
    daemon.reload()
    time.sleep(2)
    daemon.ctl("disable", "brief")
    daemon.ctl("reset", "brief", "--yes")


def soak(folder: Path, minutes: int) -> list[tuple[float, float, int]]:
    program = shutil.copy(build_workload("crowd"), folder / "master")
    churn = Process("sh", "-c", CHURN, "sh", program, folder / "app")
    daemon = Daemon(folder).start(
        slot_duration="1s",
        pack_after="1m",
        retention={"max_age": "5m", "min_free": "1MiB"},
        targets={"churn": {"pid": churn.pid}},
    )
    medians = []
    try:
        churn.go()
        print("Minute  RSS, MiB  BPF, MiB  Descriptors")
        for minute in range(1, minutes + 1):
            end = time.monotonic() + 60
            readings: list[tuple[float, float, int]] = []
            while time.monotonic() < end:
                disturb(daemon, churn.pid, minute * 12 + len(readings))
                readings.append(measure(daemon))
            medians.append(sorted(readings)[len(readings) // 2])
            print("{:6}  {:8.1f}  {:8.1f}  {:11}".format(minute, *medians[-1]), flush=True)
        target = daemon.target("churn")
        print(f"{target['samples']} samples, {target['lost']} lost, {target['truncated']} cut")
    finally:
        churn.kill()
        daemon.stop()
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        Path(top).chmod(0o755)
        medians = soak(Path(top), max(parser.parse_args().minutes, 3))

    # Caches fill during the first third.
    third = len(medians) // 3
    for column, (name, slack) in enumerate([("RSS", 2), ("BPF memory", 1), ("Descriptors", 10)]):
        early = statistics.median(row[column] for row in medians[third : 2 * third])
        late = statistics.median(row[column] for row in medians[2 * third :])
        if late > early + slack:
            sys.exit(f"{name} grew from {early:.1f} to {late:.1f}.")


if __name__ == "__main__":
    main()
