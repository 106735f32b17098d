"""Measures the history on disk once it is packed: PYTHONPATH=tests python3 -m bench.storage"""

import argparse
import tempfile
from pathlib import Path

from harness.daemon import Daemon
from harness.outside.redis import Redis
from harness.results.stored import pack_root
from harness.waiting import wait_until
from harness.workloads import Process

PACK_SLOTS = 300
DAY_SLOTS = 86_400
FREQUENCIES = (99, 999)


def record(daemon: Daemon, n_slots: int) -> dict[str, int]:
    """Returns each target's samples in slots 1 to n_slots, which are then all that there is."""
    with Redis(daemon.root.parent) as redis:
        idle = Process("sleep", "infinity")
        targets = {f"redis-{hz}": {"pid": redis.server.pid, "frequency": hz} for hz in FREQUENCIES}
        targets["idle"] = {"pid": idle.pid}
        redis.load("-t", "get", "-l")
        try:
            daemon.start(slot_duration="1s", pack_after="never", targets=targets)
            for name in targets:
                last = daemon.root / f"profile-{name}/slot-{n_slots:05}.profile"
                wait_until(last.exists, str(last), n_slots + 60)
            samples = {name: daemon.folded(name, slots=f"1-{n_slots}").total for name in targets}
        finally:
            daemon.stop()
            idle.kill()
    for name in targets:
        files = daemon.slot_files(name)
        for file in [files[0], *files[n_slots + 1 :]]:
            file.unlink()
    return samples


def allocated(files: list[Path]) -> int:
    return sum(file.stat().st_blocks * 512 for file in files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=PACK_SLOTS, help="how many seconds to record")
    n_slots = parser.parse_args().slots
    print(f"History on disk, in allocated blocks, from {n_slots} slots of 1 s.", flush=True)
    with tempfile.TemporaryDirectory(prefix="profd-") as top:
        Path(top).chmod(0o755)
        daemon = Daemon(Path(top))
        samples = record(daemon, n_slots)
        loose = {name: allocated(daemon.slot_files(name)) for name in samples}
        pack_root(daemon.root)

        print(
            "Target       Samples  Loose, MB a day  Packed, MB a day  Bytes a sample  Symbols, MB"
        )
        for name, n_samples in samples.items():
            folder = daemon.root / f"profile-{name}"
            packed = allocated(list(folder.glob("pack-*")))
            per_sample = f"{packed / n_samples:.2f}" if n_samples else "-"
            print(
                f"{name:10}{n_samples:10}{loose[name] / n_slots * DAY_SLOTS / 1e6:17.0f}"
                f"{packed / n_slots * DAY_SLOTS / 1e6:18.2f}{per_sample:>16}"
                f"{allocated(list(folder.glob('symbols/*'))) / 1e6:13.2f}"
            )
    print("The goals are 8 bytes a sample for redis, and 2 MB a day for the idle target.")


if __name__ == "__main__":
    main()
