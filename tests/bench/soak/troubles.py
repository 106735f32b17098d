"""What goes wrong during the soak. Each trouble is an episode that a thread repeats."""

import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness import BUILD
from harness.daemon import Daemon
from harness.host.cgroups import Cgroup
from harness.host.hogs import Hog, at_long_path
from harness.host.mounts import Disk, Overlay, StallingMount
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process, build_workload

P = TypeVar("P", bound=Process)
MIB = 1 << 20
YEAR_S = 365 * 86400
CGROUP_TARGETS = ("stalled", "jit", "mapped", "varied", "replicas")


@dataclass
class Scene:
    folder: Path
    daemon: Daemon
    disk: Disk
    mount: StallingMount
    cgroups: dict[str, Cgroup]


class Episode(ExitStack):
    def __init__(self, scene: Scene, number: int) -> None:
        super().__init__()
        self.scene, self.number, self.daemon = scene, number, scene.daemon

    def own(self, process: P, target: str = "") -> P:
        """It ends with the episode."""
        self.callback(process.kill)
        if target:
            self.scene.cgroups[target].add(process)
        return process

    def hog(self, kind: str, amount: int, target: str = "") -> Hog:
        return self.own(Hog(self.scene.folder, kind, amount, 600), target).ready()


def prepare(folder: Path) -> None:
    """Makes what several threads would otherwise make at once."""
    at_long_path(folder)
    for name in ("busy", "wander", "calls/copier"):
        build_workload(name)
    (folder / "image").mkdir()
    shutil.copy(build_workload("busy"), folder / "image/app")


def point(link: Path, to: object) -> None:
    new = link.with_suffix(".new")
    new.symlink_to(str(to))
    new.rename(link)


def stalled_mount(e: Episode) -> None:
    mount = e.scene.mount
    names = [f"app{e.number}-{n}" for n in range(3)]
    processes = [e.own(mount.start(build_workload("busy"), name, 60, 300)) for name in names]
    mount.stall()
    e.callback(mount.mend)
    for process in processes:
        e.scene.cgroups["stalled"].add(process).go()
    time.sleep(40)
    mount.mend()
    time.sleep(5)


def wrong_clock(e: Episode) -> None:
    point(e.scene.folder / "clock-error", YEAR_S * (-1) ** e.number)
    time.sleep(3)
    point(e.scene.folder / "clock-error", 0)
    time.sleep(25)


def nearly_full_disk(e: Episode) -> None:
    e.scene.disk.fill(leaving=40 * MIB)
    time.sleep(50)
    e.scene.disk.empty()
    time.sleep(5)


def large_perf_maps(e: Episode) -> None:
    for _ in range(8):
        e.hog("names", 400_000, "jit")
    time.sleep(45)


def bystanders_that_map_code(e: Episode) -> None:
    e.hog("mappings", 60_000)
    e.hog("flood", 3000)
    time.sleep(15)


def full_table_of_mappings(e: Episode) -> None:
    with Episode(e.scene, e.number) as crowded:
        for _ in range(12):
            crowded.hog("kept", 3000, "mapped")
        time.sleep(10)
    time.sleep(40)


def varied_stacks(e: Episode) -> None:
    e.own(Process(build_workload("wander"), 15), "varied").go()
    time.sleep(45)
    e.daemon.ctl("dump", "varied", "--slots", "0-", "-o", e.scene.folder / "x.svg", timeout=600)


def calls_beside_a_copier_and_gdb(e: Episode) -> None:
    copier = build_workload("calls/copier")
    process = e.own(Process(copier))
    e.daemon.ctl("enable", "counted", "--pid", process.pid)
    command = [BUILD / "profctl", "--socket", e.daemon.socket, "calls", "counted"]
    count = e.own(Process(*command, "--function", "movable", "--for", "1h", stderr=subprocess.PIPE))
    assert count.popen.stderr
    said = e.enter_context(count.popen.stderr)
    assert any(b"Counting for" in line for line in said)
    run(copier, "copy")
    time.sleep(10)
    gdb = ["gdb", "-q", "-nx", "--readnever", "-p", process.pid, "-ex", "break *movable"]
    debugger = e.own(Process(*gdb, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    assert any(b"is being traced" in line for line in said)
    debugger.go().wait()
    process.go().wait()
    time.sleep(15)


def replicas_on_overlays(e: Episode) -> None:
    top = e.scene.folder / "replicas"
    top.mkdir()
    e.callback(shutil.rmtree, top)
    for n in range(3):
        overlay = Overlay(top / str(n), e.scene.folder / "image")
        e.own(Process(*overlay.wrapper(), overlay.path / "app", 60, 300), "replicas").go()
    time.sleep(20)


def rolling_deploy(e: Episode) -> None:
    release = e.scene.folder / f"release{e.number}"
    release.mkdir()
    e.callback(shutil.rmtree, release)
    shutil.copy(build_workload("busy", f"-DHOT=hot{e.number}"), release / "app")
    point(e.scene.folder / "current", release)
    e.own(Process(e.scene.folder / "current/app", 60, 200)).go()
    if e.number == 0:
        e.daemon.ctl("enable", "deployed", "--exe", e.scene.folder / "current/app")
    time.sleep(20)
    wait_until(lambda: e.daemon.folded("deployed").count(f"hot{e.number}"), "the new release")


def targets_that_come_and_go(e: Episode) -> None:
    process = e.own(Process(build_workload("busy"), 60, 200)).go()
    e.daemon.ctl("enable", "brief", "--pid", process.pid, "--frequency", 50 + e.number, "--wall")
    time.sleep(3)
    e.daemon.ctl("dump", "churn")
    e.daemon.ctl("pause", "brief")
    e.daemon.reload()
    time.sleep(2)
    e.daemon.ctl("disable", "brief")
    e.daemon.ctl("reset", "brief", "--yes")


TROUBLES: list[Callable[[Episode], None]] = [
    stalled_mount,
    wrong_clock,
    nearly_full_disk,
    large_perf_maps,
    bystanders_that_map_code,
    full_table_of_mappings,
    varied_stacks,
    calls_beside_a_copier_and_gdb,
    replicas_on_overlays,
    rolling_deploy,
    targets_that_come_and_go,
]


def list_unfelt(daemon: Daemon) -> list[str]:
    """The troubles that left no mark, and so prove nothing."""
    counts, log = daemon.status()["daemon"], daemon.log()
    marks = {
        "a stalled mount": "a file system does not answer" in log,
        "a wrong clock": "The clock was off" in daemon.ctl("dump", "healthy", "--slots=0-").stderr,
        "a nearly full disk": "min_free is broken" in log,
        "max_size": daemon.target("varied")["first_slot"] > 0,
        "large perf maps": daemon.folded("jit").count("hot_0"),
        "too many mappings": counts["mappings_dropped"],
        "a full side band": counts["side_band_lost"],
        "a full BPF table": counts["bpf_table_full"],
    }
    return [trouble for trouble, mark in marks.items() if not mark]
