"""Measures reports on long histories: PYTHONPATH=tests python3 -m bench.queries"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD
from harness.profctl import run

HOUR = 3600
DAY = 24 * HOUR
# The tool that makes each history, how it is stored, and its length in seconds.
HISTORIES = {
    "a minute": ("make-history", "packed", 60),
    "an hour": ("make-history", "packed", HOUR),
    "a day": ("make-history", "packed", DAY),
    "a week": ("make-history", "packed", 7 * DAY),
    "an hour of slot files": ("make-history", "loose", HOUR),
    "a host's hour": ("make-host", "packed", HOUR),
    "a host's week": ("make-host", "packed", 7 * DAY),
}
QUERIES = [
    ("dump --slots 40-49", "a minute"),
    ("dump --slots 40-49", "an hour"),
    (f"dump --slots {3 * DAY}-{3 * DAY + 9}", "a week"),
    ("dump", "an hour"),
    ("dump", "an hour of slot files"),
    ("dump", "a day"),
    ("explain", "a day"),
    ("timeline --step slot", "a day"),
    ("timeline --format json", "a day"),
    ("services", "a host's hour"),
    ("dump unit-0 --format svg", "a host's hour"),
    ("services", "a host's week"),
    ("timeline", "a host's week"),
]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float  # Of profctl and profd-query together.
    rss_mib: float  # Of the larger of the two, and never below that of this script.


def measure(history: Path, query: str) -> Cost:
    command = [str(BUILD / "profctl"), "--dir", str(history), *query.split()]
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"LANG": "C.UTF-8"}) as process:
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, f"{command} failed"
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how often each query is made")
    n_runs = parser.parse_args().runs

    print(f"\n{'Query':28}{'History':24}{'Wall, s':>9}{'Spread':>16}{'CPU, s':>9}{'RSS, MiB':>10}")
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        for name, (tool, kind, seconds) in HISTORIES.items():
            run(BUILD / "tests/tools" / tool, kind, Path(top, name), seconds, timeout=900)
        for query, name in QUERIES:
            costs = [measure(Path(top, name), query) for _ in range(n_runs)]
            walls = [cost.wall_s for cost in costs]
            spread = f"{min(walls):.3f}-{max(walls):.3f}"
            print(
                f"{query:28}{name:24}{statistics.median(walls):9.3f}{spread:>16}"
                f"{statistics.median(cost.cpu_s for cost in costs):9.3f}"
                f"{max(cost.rss_mib for cost in costs):10.0f}"
            )


if __name__ == "__main__":
    main()
