"""How many samples a second the daemon takes in on one core."""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from bench import loads
from bench.recorders import rss_bytes
from bench.table import print_table, spread
from harness import BUILD
from harness.daemon import Daemon
from harness.profctl import run
from harness.results.descriptors import BPF_RING, bpf_map_id

RATE = 500_000
NOTES = f"""
Two seconds of redis's records at 999 Hz are put into the ring of the daemon that recorded them,
again and again at {RATE:,} a second, or as fast as it makes room. The daemon has one core for all
its threads, and a memory_limit of 1 GiB. Its CPU time includes writing the slots."""


def measure(folder: Path, seconds: float) -> dict[str, float]:
    daemon = Daemon(folder).start(slot_duration="1s", memory_limit="1GiB")
    try:
        assert daemon.process
        pid, cpus = daemon.process.pid, sorted(os.sched_getaffinity(0))
        with loads.redis(folder) as redis:
            daemon.ctl("enable", "load", "--pid", redis, "--frequency", 999)
            daemon.wait_slot("load", 2)
            # The process stays, for its mappings, but takes no more CPU time.
            os.kill(redis, signal.SIGSTOP)
            daemon.wait_more_slots("load", 2)
            daemon.ctl("dump", "load")
            for task in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(task.name), cpus[:1])

            before, before_s, start = (
                daemon.status()["targets"][0],
                daemon.cpu_s(),
                time.monotonic(),
            )
            replay = [BUILD / "tests/tools/replay", bpf_map_id(pid, BPF_RING), RATE, round(seconds)]
            n_sent = int(run("taskset", "-c", cpus[-1], *replay).stdout.split()[1])
            elapsed_s, rss = time.monotonic() - start, rss_bytes(pid)
            daemon.wait_more_slots("load", 2)
            cpu_s, after = daemon.cpu_s() - before_s, daemon.status()["targets"][0]
    finally:
        daemon.stop()
    n_stored, n_cut = (after[key] - before[key] for key in ("samples", "truncated"))
    return {
        "Samples sent a second, thousands": n_sent / elapsed_s / 1000,
        "Taken in a second of CPU time, thousands": n_stored / cpu_s / 1000,
        "Samples not stored": n_sent - n_stored,
        "Stacks cut": n_cut,
        "RSS, MiB": rss / (1 << 20),
    }


def report(seconds: float, n_rounds: int) -> None:
    print("Measuring a large host", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        Path(top).chmod(0o755)
        rounds = [measure(Path(tempfile.mkdtemp(dir=top)), seconds) for _ in range(n_rounds)]
    cells = {label: spread([figures[label] for figures in rounds], 0) for label in rounds[0]}
    print_table("A large host", {"profd": cells}, NOTES)
