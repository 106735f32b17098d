"""A mount that stops answering costs its own programs their stacks for that time, and no more."""

import os
from contextlib import closing

import pytest

from harness.host.mounts import StallingMount
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import build_workload

NOTE = "a file system did not answer"
WHOLE = ("main", "serve", "hot")


@pytest.fixture
def mount(folder, daemon, spawn):
    """It ends before the daemon and the workloads do, which frees all that waits for it."""
    with closing(StallingMount(folder)) as mount:
        yield mount


@pytest.fixture
def start_on(mount):
    def start(name, *arguments, program=None):
        return mount.start(program or build_workload("busy"), name, *(arguments or (120, 90)))

    return start


def has_note(daemon, target):
    return any(NOTE in note for note in daemon.target(target)["notes"])


def check_a_new_program_is_recorded(daemon, spawn, unique_copy):
    process = spawn(unique_copy(build_workload("busy")), 0.2)
    daemon.ctl("enable", "healthy", "--pid", process.pid, "--frequency", 499)
    process.go().wait()
    stacks = daemon.finish("healthy")
    assert stacks.share(*WHOLE) > 0.9, stacks
    assert NOTE not in daemon.ctl("dump", "healthy", "--slots", "0-").stdout


@pytest.mark.daemon_build("tsan")
def test_other_targets_go_on_and_the_stalled_one_mends(
    profd, mount, start_on, spawn, unique_copy, cgroup
):
    known = start_on("known")
    profd.ctl("enable", "known", "--pid", known.go().pid, "--frequency", 499)
    profd.wait_for_frame("known", "hot")
    unseen = [cgroup.add(start_on(f"unseen{n}", 120, 300)) for n in range(6)]
    mount.stall()
    profd.ctl("enable", "stalled", "--cgroup", cgroup.path, "--frequency", 499)
    for process in unseen:
        process.go()

    check_a_new_program_is_recorded(profd, spawn, unique_copy)
    wait_until(lambda: has_note(profd, "stalled"), "the stall to be shown")
    assert profd.folded("stalled").count("hot") == 0
    assert f"{mount.path}/unseen" in profd.log()
    assert "Times that a file system did not answer" in profd.ctl("status").stdout
    assert profd.folded("known").share(*WHOLE) > 0.8

    mount.mend()
    wait_until(lambda: not has_note(profd, "stalled"), "the note to go")
    assert profd.finish("stalled").count(*WHOLE)


def test_profd_stops_and_starts_again_meanwhile(profd, mount, start_on):
    process = start_on("app")
    mount.stall()
    profd.ctl("enable", "app", "--pid", process.go().pid, "--frequency", 499)
    wait_until(lambda: has_note(profd, "app"), "the stall to be shown")
    profd.restart()
    assert profd.folded("app").total > 0


@pytest.mark.matrix
def test_many_stalled_programs_leave_few_helpers_behind(profd, mount, start_on, cgroup):
    def n_threads():
        return len(os.listdir(f"/proc/{profd.process.pid}/task"))

    processes = [cgroup.add(start_on(f"app{n}", 120, 1000)) for n in range(60)]
    mount.stall()
    profd.ctl("enable", "app", "--cgroup", cgroup.path, "--frequency", 499)
    for process in processes:
        process.go()
    wait_until(lambda: has_note(profd, "app"), "the stall to be shown")
    profd.wait_more_slots("app", 12)
    assert len(profd.helpers()) < len(processes)
    wait_until(lambda: n_threads() < 20, "the spare threads to end")
    mount.mend()
    wait_until(lambda: len(profd.helpers()) <= 2, "the helpers to end")


@pytest.mark.matrix
def test_names_follow_though_the_program_has_ended(profd, mount, start_on, folder):
    """Only the end of the file is not in memory, so it is profd-elf that waits."""
    (folder / "padding").write_bytes(bytes(16 << 20))
    padded = folder / "padded"
    run("objcopy", "--add-section", f".padding={folder}/padding", build_workload("busy"), padded)
    process = start_on("app", 0.3, program=padded)
    mount.stall("reads")
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    process.go().wait()
    wait_until(lambda: has_note(profd, "app"), "the stall to be shown")
    stacks = profd.finish("app")
    assert stacks.total > 100 and stacks.count("hot") == 0, stacks

    mount.mend()
    wait_until(lambda: profd.folded("app").share("hot") > 0.8, "the names")


@pytest.mark.matrix
def test_stalled_debug_dirs_cost_only_the_debug_data(daemon, mount, spawn, unique_copy):
    mount.show_to(daemon)
    mount.stall()
    daemon.start(debug_dirs=[str(mount.path)])
    process = spawn(unique_copy(build_workload("busy")), 120, 50).go()
    daemon.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    wait_until(lambda: has_note(daemon, "app"), "the stall to be shown")
    wait_until(lambda: daemon.folded("app").count(*WHOLE), "whole stacks with names")
    mount.mend()
    wait_until(lambda: not has_note(daemon, "app"), "the note to go")


@pytest.mark.matrix
def test_a_selector_on_the_mount_is_refused_and_holds_up_no_other(daemon, mount, busy):
    program = mount.add(build_workload("busy"), "app")
    mount.show_to(daemon)
    daemon.start()
    mount.stall()
    assert "does not answer" in daemon.ctl("enable", "app", "--exe", program, status=1).stderr
    daemon.ctl("enable", "other", "--pid", busy.pid)
    mount.mend()
    wait_until(
        lambda: daemon.ctl("enable", "app", "--exe", program, status=None).returncode == 0,
        "the selector to be taken",
    )
