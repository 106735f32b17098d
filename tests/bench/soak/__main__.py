"""Keeps a profd in all the troubles of troubles.py at once, while processes and binaries come and
go. Fails if a healthy target loses a slot, a stack or a name, if memory_limit is passed, or if the
daemon grows."""

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

from bench.soak import troubles
from bench.soak.troubles import MIB, Episode, Scene
from harness.daemon import Daemon
from harness.host.cgroups import new_cgroup
from harness.host.mounts import Disk, StallingMount
from harness.waiting import wait_until
from harness.workloads import Process, build_workload

MEMORY_LIMIT = 256 * MIB  # The default.
ROUND_MINUTES = 5
CALM_S = 10
# Each turn runs a binary that was never seen before, and a hundred short processes.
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
Reading = tuple[float, float, int]


def set_scene(folder: Path, stack: ExitStack) -> Scene:
    top = new_cgroup() or sys.exit("The soak needs a writable cgroup2 file system.")
    stack.callback(top.remove)
    cgroups = {name: top.child(name) for name in ("healthy", "churn", *troubles.CGROUP_TARGETS)}
    targets: dict[str, dict[str, object]] = {n: {"cgroup": c.path} for n, c in cgroups.items()}
    targets["churn"]["retention"] = {"max_age": "5m"}
    targets["varied"]["frequency"] = 999
    troubles.prepare(folder)
    disk = stack.enter_context(closing(Disk(folder / "disk", 1024 * MIB)))
    daemon = Daemon(folder)
    daemon.root = disk.path / "root"
    clock = str(build_workload("wrong_clock", "-shared", "-fPIC"))
    with patch.dict("os.environ", LD_PRELOAD=clock, CLOCK_ERROR=str(folder / "clock-error")):
        daemon.start(
            slot_duration="1s",
            pack_after="1m",
            retention={"max_size": "12MiB"},
            incidents={"signal": False},  # Every load is killed, and would pin all slots.
            targets=targets,
        )
    stack.push(lambda error, *_: print(daemon.log()) if error else None)
    stack.callback(daemon.stop)
    mount = stack.enter_context(closing(StallingMount(folder)))

    program = shutil.copy(build_workload("crowd"), folder / "master")
    churn = Process("sh", "-c", CHURN, "sh", program, folder / "app")
    stack.callback(churn.kill)
    cgroups["churn"].add(churn).go()
    return Scene(folder, daemon, disk, mount, cgroups)


def run_healthy(e: Episode, program: Path) -> None:
    """It is in the target only between its start-up and its end, so each stack is known."""
    process = e.own(Process(program, 3600, 150))
    wchan = Path(f"/proc/{process.pid}/wchan")
    wait_until(lambda: "pipe" in wchan.read_text(), "the program to be loaded")
    e.scene.cgroups["healthy"].add(process).go()
    e.callback(e.scene.cgroups["churn"].add, process)


def new_healthy_program(e: Episode) -> None:
    run_healthy(e, build_workload("busy", f"-DHOT=hot_of_{e.number}"))
    time.sleep(30)


def repeat(
    episode: Callable[[Episode], None], scene: Scene, numbers: Iterator[int], end: float
) -> None:
    while time.monotonic() < end:
        with Episode(scene, next(numbers)) as e:
            episode(e)


def measure(daemon: Daemon) -> Reading:
    status = daemon.status()["daemon"]
    n_fds = len(list(Path(f"/proc/{status['pid']}/fd").iterdir()))
    return status["rss_bytes"] / MIB, status["bpf_bytes"] / MIB, n_fds


def soak(scene: Scene, n_rounds: int) -> tuple[list[Reading], int]:
    """Returns the lowest readings of each round, and the most memory that was taken. At any one
    moment, the heap holds what the last troubles happened to leave."""
    episodes = [*troubles.TROUBLES, new_healthy_program]
    numbers = {episode: itertools.count() for episode in episodes}
    readings, peak_bytes = [], 0
    print("Round  Peak so far, MiB  Lowest: RSS, MiB  BPF, MiB  Descriptors")
    for number in range(1, n_rounds + 1):
        end = time.monotonic() + ROUND_MINUTES * 60
        seen = []
        with ThreadPoolExecutor(len(episodes)) as pool:
            threads = [pool.submit(repeat, e, scene, numbers[e], end) for e in episodes]
            while not all(thread.done() for thread in threads):
                peak_bytes = max(peak_bytes, scene.daemon.peak_bytes())
                seen.append(measure(scene.daemon))
                time.sleep(2)
        for thread in threads:
            thread.result()
        time.sleep(CALM_S)
        rss, bpf, n_fds = zip(*seen, measure(scene.daemon), strict=True)
        readings.append((min(rss), min(bpf), min(n_fds)))
        row = (number, peak_bytes / MIB, *readings[-1])
        print("{:5}  {:16.1f}  {:16.1f}  {:8.1f}  {:11}".format(*row), flush=True)
    return readings, peak_bytes


def list_harm(daemon: Daemon, seconds: float) -> Iterator[str]:
    """What the healthy target lacks, of which `seconds` have been recorded."""
    stacks, target = daemon.finish("healthy"), daemon.target("healthy")
    slots = daemon.timeline("healthy")
    n_wrong = stacks.total - stacks.matching(r"_start;.*;main(;|$)")
    n_unnamed = stacks.matching(r"\[unknown\]|busy\+0x")
    print(
        f"The healthy target: {len(slots)} slots in {seconds:.0f} s, {stacks.total} samples, "
        f"{target['lost']} lost, {target['truncated']} cut, {n_wrong} not under main, "
        f"{n_unnamed} with a frame that has no name"
    )
    if [slot["slot"] for slot in slots] != list(range(len(slots))) or len(slots) < int(seconds):
        yield "The healthy target lost slots."
    if target["lost"] or target["truncated"] or n_wrong or n_unnamed or not stacks.total:
        yield f"The healthy target lost samples, stacks or names: {stacks}"


def list_growth(readings: list[Reading]) -> Iterator[str]:
    third = len(readings) // 3  # Caches fill during the first.
    for column, (name, slack) in enumerate([("RSS", 2), ("BPF memory", 1), ("Descriptors", 10)]):
        early = statistics.median(row[column] for row in readings[third : 2 * third])
        late = statistics.median(row[column] for row in readings[2 * third :])
        if late > early + slack:
            yield f"{name} grew from {early:.1f} to {late:.1f}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=30, help="of trouble")
    n_rounds = max(parser.parse_args().minutes // ROUND_MINUTES, 1)
    with tempfile.TemporaryDirectory(prefix="profd-") as top, ExitStack() as stack:
        Path(top).chmod(0o755)
        scene = set_scene(Path(top), stack)
        began = time.monotonic()
        run_healthy(stack.enter_context(Episode(scene, 0)), build_workload("busy"))
        readings, peak_bytes = soak(scene, n_rounds)
        faults = [
            *list_harm(scene.daemon, time.monotonic() - began),
            *(list_growth(readings) if n_rounds >= 3 else []),
            *(f"The daemon never met {t}." for t in troubles.list_unfelt(scene.daemon)),
            *(["memory_limit was passed."] if peak_bytes > MEMORY_LIMIT else []),
        ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
