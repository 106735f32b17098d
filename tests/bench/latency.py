"""How long the user waits: from `enable` to whole stacks, and from a recording to text."""

import sys
import tempfile
import time
from pathlib import Path

from bench import loads
from bench.recorders import end_perf, start_perf
from bench.table import print_table, spread
from harness import TESTS
from harness.daemon import Daemon
from harness.profctl import Json, run

FREQUENCY = 999
NOTES = """
The first figures end when a slot of 100 ms is on disk with every stack whole. The samples that
are taken before the tables are ready are whole too: they wait for them."""


def only_target(daemon: Daemon) -> Json:
    return dict(daemon.call("io.profd.Profiler.Status")["parameters"]["targets"][0])


def enable_ms(pid: int, folder: Path) -> float:
    daemon = Daemon(Path(tempfile.mkdtemp(dir=folder))).start(slot_duration="100ms")
    try:
        start = time.monotonic()
        daemon.ctl("enable", "load", "--pid", pid, "--frequency", FREQUENCY)
        while not (target := only_target(daemon))["samples"]:
            assert time.monotonic() < start + 60, "no samples"
            time.sleep(0.005)
        assert target["truncated"] <= 0.01 * target["samples"] + 1
        return (time.monotonic() - start) * 1000
    finally:
        daemon.stop()


def elapsed_ms(*command: object) -> float:
    start = time.monotonic()
    run(*command)
    return (time.monotonic() - start) * 1000


def report(seconds: float, n_rounds: int) -> None:
    print("Measuring waits of the user's", file=sys.stderr)
    ours, theirs = {}, {}
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        folder = Path(top)
        with loads.running("node", TESTS / "workloads/jit/shop.js", 1000) as pid:
            time.sleep(1)
            ours["enable on node, ms"] = spread(
                [enable_ms(pid, folder) for _ in range(n_rounds)], 0
            )
        daemon = Daemon(folder).start(slot_duration="1s")
        try:
            with loads.redis(folder) as pid:
                times_ms = [enable_ms(pid, folder) for _ in range(n_rounds)]
                ours["enable on redis, ms"] = spread(times_ms, 0)
                daemon.ctl("enable", "load", "--pid", pid, "--frequency", FREQUENCY)
                daemon.wait_slot("load", 0)
                perf = start_perf(pid, FREQUENCY, folder / "perf.data", "dwarf", "-z")
                time.sleep(10)
                end_perf(perf)
                daemon.wait_slot("load", 10)
                daemon.ctl("disable", "load")
            dump = [daemon.program.with_name("profctl"), "--socket", daemon.socket, "dump"]
            dump += ["--slots", "1-10", "--format", "folded"]
            report = ["perf", "report", "-i", folder / "perf.data", "--stdio", "--no-inline"]
            report += ["--no-children", "-g", "folded,0,caller,count", "-s", "comm"]
            label = f"folded stacks of 10 s of redis at {FREQUENCY} Hz, ms"
            ours[label] = spread([elapsed_ms(*dump) for _ in range(3 * n_rounds)], 0)
            theirs[label] = spread([elapsed_ms(*report) for _ in range(n_rounds)], 0)
        finally:
            daemon.stop()
    print_table("Waiting for", {"profd": ours, "perf dwarf -z": theirs}, NOTES)
