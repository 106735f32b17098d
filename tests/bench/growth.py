"""How the daemon's CPU time grows with ten times the samples, the threads or the targets."""

import sys
import tempfile
import time
from pathlib import Path

from bench import loads
from bench.table import print_table, spread
from harness.daemon import Daemon

THREADS = """
import sys, threading, time
def work():
    while True:
        sum(range(20_000))
        time.sleep(int(sys.argv[1]) / 1000)
for _ in range(int(sys.argv[1])):
    threading.Thread(target=work).start()
"""
NOTES = """
Milliseconds of the daemon's CPU time in a second. The threads take turns, so that a thousand use
as much CPU as a hundred, and their waits are recorded. The section `queries` varies the slots."""


def daemon_ms(pid: int, folder: Path, seconds: float, n_targets: int, **options: object) -> float:
    targets = {f"t{i}": dict(options, pid=pid) for i in range(n_targets)}
    daemon = Daemon(Path(tempfile.mkdtemp(dir=folder))).start(slot_duration="1s", targets=targets)
    try:
        daemon.wait_slot(f"t{n_targets - 1}", 1)
        daemon.ctl("dump", f"t{n_targets - 1}")
        time.sleep(1.5 - time.time() % 1)
        before_s = daemon.cpu_s()
        time.sleep(round(seconds))
        return (daemon.cpu_s() - before_s) / round(seconds) * 1000
    finally:
        daemon.stop()


def measure(what: str, n: int, seconds: float) -> float:
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        folder = Path(top)
        if what == "threads":
            with loads.running("/usr/bin/python3", "-c", THREADS, n) as pid:
                return daemon_ms(pid, folder, seconds, 1, wall=True)
        with loads.deep(folder) as pid:
            if what == "targets":
                return daemon_ms(pid, folder, seconds, n)
            return daemon_ms(pid, folder, seconds, 1, frequency=n)


def report(seconds: float, n_rounds: int) -> None:
    print("Measuring growth", file=sys.stderr)
    columns: dict[str, dict[str, str]] = {"Few": {}, "Ten times as many": {}, "Ratio": {}}
    for what, n in [("samples a second", 999), ("threads", 100), ("targets", 20)]:
        pairs = [[measure(what, n * k, seconds / 2) for k in (1, 10)] for _ in range(n_rounds)]
        figures = [p[0] for p in pairs], [p[1] for p in pairs], [p[1] / p[0] for p in pairs]
        for column, values in zip(columns.values(), figures, strict=True):
            column[f"{n} {what}"] = spread(values)
    print_table("Growth from", columns, NOTES)
