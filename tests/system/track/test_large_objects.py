"""A very large binary, and more unwind tables than memory_limit has room for."""

import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import build_workload

MIB = 1 << 20
CHROMIUM = Path("/usr/lib/chromium/chromium")


def peak_bytes(daemon):
    """The most that was resident, and the BPF maps. Those that it maps count only once."""
    proc = Path(f"/proc/{daemon.process.pid}")
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text())[1])
    mapped = re.findall(r"bpf-map\n(?:.*\n)*?Rss:\s*(\d+)", (proc / "smaps").read_text())
    return (peak_kib - sum(map(int, mapped))) * 1024 + daemon.status()["daemon"]["bpf_bytes"]


def record_run(daemon, cgroup, *command, thread="*"):
    """The stacks of one run of a command in the cgroup that the target "app" records. Slots that
    were still waiting for a table when it started bring the samples of earlier runs too."""
    first_slot = daemon.last_slot("app") + 1
    run(*cgroup.wrapper(), *command)
    ended = datetime.now().astimezone()

    def is_written():
        return datetime.fromisoformat(daemon.timeline("app")[-1]["start"]) > ended

    daemon.wait_slot("app", first_slot)
    wait_until(is_written, "the slots of the run")
    return daemon.folded("app", "--thread", thread, slots=f"{first_slot}-")


@pytest.mark.matrix
@pytest.mark.daemon_build("plain")
def test_chromium_is_processed_without_a_missed_slot_and_within_the_limit(daemon, cgroup, folder):
    assert CHROMIUM.stat().st_size > 200e6
    daemon.start(memory_limit="64MiB", slot_duration="1s")
    daemon.ctl("enable", "app", "--cgroup", cgroup.path)
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={folder}/user"]
    browser = ["unshare", "--net", CHROMIUM, *options, "--dump-dom", "about:blank"]
    # On a busy machine the first run's samples do not wait until the table has been made.
    wait_until(
        lambda: record_run(daemon, cgroup, *browser).whole_share() > 0.9, "whole stacks", 180
    )
    stacks = daemon.finish("app")
    assert stacks.matching(r";ChromeMain;.*\[chromium\+0x") > 10, stacks

    slots = daemon.timeline("app")
    assert [slot["slot"] for slot in slots] == list(range(len(slots)))
    assert all(slot["duration_s"] < 1.5 and slot["lost"] == 0 for slot in slots), slots
    assert peak_bytes(daemon) < 64 * MIB


@pytest.mark.daemon_build("plain")
def test_idle_tables_make_room_and_that_is_counted(daemon, cgroup, folder):
    daemon.start(memory_limit="32MiB")
    daemon.ctl("enable", "app", "--cgroup", cgroup.path, "--frequency", 499)
    copies = [shutil.copy(build_workload("names/many_rows"), folder / f"w{n}") for n in range(5)]
    for copy in copies:
        run(*cgroup.wrapper(), copy, 0.05)

    def is_whole(program):
        stacks = record_run(daemon, cgroup, program, 0.1, thread=Path(program).name)
        return stacks.matching("^_start;.*;main;hot") > 25

    # A table stays while it is in use, so the last program has to wait for room.
    wait_until(lambda: is_whole(copies[-1]), "room for the last table")
    # It counts in the slot in which it happened, which may be later than the samples that waited.
    wait_until(
        lambda: re.search(r"Evicted \d+ unwind table", daemon.ctl("dump", "--slots", "0-").stdout),
        "the eviction to be reported",
    )
    wait_until(lambda: is_whole(copies[0]), "the first table to be loaded again")
    assert peak_bytes(daemon) < 32 * MIB
