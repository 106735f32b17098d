"""A daemon that is killed; a disk that is full, read-only or stalled; files that are damaged."""

import contextlib
import fcntl
import json
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness.host.keeper import thread_files
from harness.host.mounts import Disk
from harness.profctl import profctl, read_dir
from harness.results.folded import Folded
from harness.results.stored import pack_root, packs
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("tsan")
N_KILLS = 8
MIB = 1 << 20


@pytest.fixture
def disk(daemon, folder):
    """It has the daemon's root."""
    with contextlib.closing(Disk(folder / "disk", 16 * MIB)) as disk:
        daemon.root = disk.path / "root"
        yield disk
        daemon.stop()


def start_recording(daemon, process, **settings):
    target = {"pid": process.pid, "frequency": 499}
    daemon.start(**{"slot_duration": "100ms", "targets": {"app": target}, **settings})
    daemon.wait_more_samples("app", 100)
    assert daemon.folded("app").total > 0


def assert_losses_are_shown(daemon, cause):
    wait_until(lambda: daemon.target("app")["lost"] > 50, "samples to be lost")
    assert daemon.state("app") == "recording"
    assert cause in daemon.ctl("status").stdout


def assert_recovers_and_tells_of_losses(daemon):
    daemon.wait_more_samples("app", 100)
    wait_until(lambda: not daemon.target("app")["notes"], "the complaint to end")
    daemon.ctl("disable", "app")
    target, slots = daemon.target("app"), daemon.timeline("app")
    assert sum(slot["lost"] for slot in slots) == target["lost"] > 0
    assert sum(slot["samples"] for slot in slots) == target["samples"]
    done = daemon.ctl("dump", "app", "--slots", "0-", "--format", "json")
    assert json.loads(done.stdout)["losses"]["write_failed"] > 0
    assert "Missing from app" in done.stderr


def test_what_the_timeline_listed_outlasts_kills(daemon, busy):
    chance = random.Random(1)
    start_recording(daemon, busy)
    daemon.wait_slot("app", 1)
    daemon.ctl("pin", "--slots", "0-1")
    daemon.stop()
    start_recording(daemon, busy, pack_after="100ms", retention={"max_age": "4s", "min_free": "1M"})
    listed = {}
    for _ in range(N_KILLS):
        daemon.wait_more_slots("app", 2)
        listed |= {slot["slot"]: slot for slot in daemon.timeline("app")}
        # Slots are written, packed and removed just after a boundary.
        time.sleep(0.1 - time.time() % 0.1 + chance.uniform(0, 0.005))
        daemon.stop(signal.SIGKILL)

        slots = json.loads(profctl("--dir", daemon.root, "timeline", "--format", "json").stdout)
        numbers = [slot["slot"] for slot in slots]
        assert numbers == [0, 1, *range(numbers[2], numbers[-1] + 1)]
        assert numbers[-1] >= max(listed)
        assert all(listed.get(slot["slot"], slot) == slot for slot in slots)
        assert read_dir(daemon.root).total == sum(slot["samples"] for slot in slots)
        daemon.start()
    daemon.wait_more_samples("app", 50)
    assert packs(daemon.root / "profile-app")
    assert busy.popen.poll() is None


@pytest.mark.parametrize("rebooted", [False, pytest.param(True, marks=pytest.mark.matrix)])
def test_the_numbers_of_slots_that_the_disk_lost_do_not_come_again(daemon, busy, rebooted):
    start_recording(daemon, busy)
    daemon.wait_slot("app", 3)
    seen = daemon.last_slot("app")
    daemon.wait_slot("app", seen + 2)
    daemon.stop(signal.SIGKILL)
    for file in daemon.slot_files("app")[2:]:
        file.unlink()
    daemon.slot_files("app")[1].write_bytes(b"")
    if rebooted:
        witness = Path(f"{daemon.socket}.slots")
        witness.write_text("another-boot\napp 1")

    daemon.start()
    daemon.wait_slot("app", seen + 3)
    done = daemon.ctl("timeline", "app", "--slots", "0-", "--format", "json")
    first, second, *_ = (slot["slot"] for slot in json.loads(done.stdout))
    assert first == 0 and second > seen + (30 if rebooted else 0)
    assert f"numbers 2-{second - 1} are skipped" in daemon.log()
    assert "damaged" not in done.stderr


def test_a_full_disk(daemon, disk, busy):
    start_recording(daemon, busy, retention={"min_free": "none"})
    disk.fill()
    assert_losses_are_shown(daemon, "No space left on device")
    assert daemon.folded("app").share("serve", "hot") > 0.8
    disk.empty()
    assert_recovers_and_tells_of_losses(daemon)
    assert daemon.log().count("Cannot write the slots") == 1


def test_a_small_history_outlasts_a_disk_that_others_fill(daemon, disk, busy):
    start_recording(daemon, busy, retention={})
    assert "min_free" not in daemon.ctl("status").stdout + daemon.log()
    disk.fill(leaving=MIB // 2)
    wait_until(lambda: "min_free is broken" in daemon.ctl("status").stdout, "the complaint")
    daemon.wait_more_slots("app", 2)
    status = daemon.status()["daemon"]
    assert status["free_bytes"] < status["min_free_bytes"] == int(0.05 * 16 * MIB)
    assert (daemon.target("app")["first_slot"], status["min_free_removed_slots"]) == (0, 0)
    assert daemon.log().count("min_free is broken") == 1
    disk.empty()
    wait_until(lambda: "min_free" not in daemon.ctl("status").stdout, "the complaint to end")


def test_min_free_makes_room_when_others_fill_the_disk(daemon, disk, busy):
    start_recording(daemon, busy, retention={"min_free": "25%", "min_size": "none"})
    daemon.wait_slot("app", 15)
    assert daemon.target("app")["first_slot"] == 0
    disk.fill(leaving=4 * MIB - 8 * 4096)
    wait_until(lambda: daemon.target("app")["first_slot"] >= 8, "the oldest slots to go")
    daemon.ctl("disable", "app")
    # A symbol file goes a moment after the last slot that refers to it.
    wait_until(lambda: disk.free_bytes() >= 4 * MIB, "the limit to hold")
    assert disk.free_bytes() <= 4 * MIB + 16 * 4096
    target = daemon.target("app")
    assert target["last_slot"] - target["first_slot"] >= 4
    assert target["lost"] == 0
    assert f"removed to keep min_free: {target['first_slot']}." in daemon.ctl("status").stdout
    assert daemon.log().count("min_free is removing old slots") == 1


def test_a_read_only_disk(daemon, disk, busy):
    start_recording(daemon, busy, pack_after="100ms")
    disk.remount("ro")
    assert_losses_are_shown(daemon, "Read-only file system")
    assert "Read-only" in daemon.ctl("pin", status=1).stderr
    assert daemon.folded("app").share("serve", "hot") > 0.8
    disk.remount("rw")
    assert_recovers_and_tells_of_losses(daemon)


@contextlib.contextmanager
def stalled_writer(daemon):
    """Holds leases on the files that the next slots will be written to. Opening one then waits."""
    names = thread_files(daemon.process.pid, "comm")
    (writer,) = (tid for tid, name in names.items() if name == "writer\n")
    first = daemon.last_slot("app") + 3
    told = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with contextlib.ExitStack() as files:
        files.callback(signal.signal, signal.SIGIO, told)
        for number in range(first, first + 100):
            path = daemon.root / f"profile-app/.tmp-{writer}-slot-{number:05}.profile"
            fd = os.open(path, os.O_RDONLY | os.O_CREAT, 0o640)
            files.callback(os.close, fd)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield


@pytest.mark.daemon_build("plain")
def test_a_stalled_disk(daemon, spawn):
    process = spawn(
        "sh", "-c", 'while "$0" 5 </dev/null; do :; done', build_workload("many_stacks")
    )
    targets = {"app": {"pid": process.pid, "frequency": 4999}}
    start_recording(daemon, process, memory_limit="32MiB", targets=targets)
    with stalled_writer(daemon):
        wait_until(lambda: "does not keep up" in daemon.ctl("status").stdout, "the queue to fill")
        assert_losses_are_shown(daemon, "does not keep up")
        rss_bytes = daemon.status()["daemon"]["rss_bytes"]
        assert rss_bytes < 32 * MIB
        assert daemon.timeline("app")
    assert_recovers_and_tells_of_losses(daemon)


def cut(data):
    return data[: len(data) // 2]


def flip(data):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


def newer(data):
    return data[:8] + (100).to_bytes(4, "little") + data[12:]


DAMAGES = [(cut, "is damaged"), (flip, "is damaged"), (newer, "was written by a newer version")]


@contextlib.contextmanager
def damaged(file, damage):
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    yield
    file.write_bytes(whole)


def test_a_damaged_or_newer_file_costs_only_itself(daemon, busy):
    start_recording(daemon, busy)
    daemon.stop()
    pack_root(daemon.root)
    start_recording(daemon, busy)
    daemon.wait_more_slots("app", 3)
    daemon.ctl("disable", "app")
    samples = {slot["slot"]: slot["samples"] for slot in daemon.timeline("app")}
    total, stored = sum(samples.values()), daemon.root / "profile-app"
    slot_file, (pack_file,), (pack,) = (
        daemon.slot_files("app")[1],
        stored.glob("pack-*"),
        packs(stored),
    )
    costs = {slot_file: samples[pack.stop + 1], pack_file: sum(samples[n] for n in pack)}

    for damage, words in DAMAGES:
        for file, cost in costs.items():
            with damaged(file, damage):
                done = daemon.ctl("dump", "app", "--slots", "0-", "--format", "folded")
                assert f"{file} {words}" in done.stderr
                assert Folded(done.stdout).total == total - cost
                assert f"{file} {words}" in profctl("--dir", file, "dump", status=1).stderr

        n_unnamed = 0
        for file in (stored / "symbols").iterdir():
            with damaged(file, damage):
                done = profctl("--dir", stored, "dump", "--format", "folded")
            assert Folded(done.stdout).total == total
            if not Folded(done.stdout).count("serve", "hot"):
                n_unnamed += 1
                assert re.search(f"/busy.* {words}", done.stderr)
                assert file.name in done.stderr
                assert Folded(done.stdout).count("__libc_start_main")
        assert n_unnamed == 1

    with damaged(pack_file, newer), damaged(daemon.slot_files("app")[-1], cut):
        daemon.restart()
        daemon.ctl("enable", "app")
        daemon.wait_more_samples("app", 50)
    assert [slot["slot"] for slot in daemon.timeline("app")][: len(samples) + 1] == list(
        range(len(samples) + 1)
    )
