"""profd with few file descriptors left."""

import os
import resource
import shutil

import pytest

from harness.waiting import wait_until
from harness.workloads import build_workload

NOTE = "no file descriptors left"
WHOLE = ("main", "serve", "hot")


def limit_files(daemon, n_files):
    hard = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (n_files, hard))


def n_open(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def test_a_program_with_more_files_than_the_limit_costs_nobody_a_stack(
    profd, spawn, folder, unique_copy
):
    library = build_workload("busy", "-shared", "-fPIC")
    copies = [shutil.copy(library, folder / f"{n}.so") for n in range(300)]
    hog = spawn(
        build_workload("busy"),
        120,
        30,
        env={**os.environ, "LD_PRELOAD": " ".join(map(str, copies))},
    )
    profd.ctl("enable", "hog", "--pid", hog.pid, "--frequency", 499)
    limit_files(profd, 2 * n_open(profd) + 100)
    hog.go()
    profd.wait_for_frame("hog", "hot")

    other = spawn(unique_copy(build_workload("busy")), 0.2)
    profd.ctl("enable", "other", "--pid", other.pid, "--frequency", 499)
    other.go().wait()
    for name in ("other", "hog"):
        assert NOTE not in "".join(profd.target(name)["notes"])
        assert profd.finish(name).share(*WHOLE) > 0.85, name
        assert profd.target(name)["lost"] == 0


@pytest.mark.matrix
def test_with_none_left_it_is_shown_and_mends(profd, spawn, unique_copy):
    process = spawn(unique_copy(build_workload("busy")), 120, 30)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    profd.wait_slot("app", 0)
    usual = resource.prlimit(profd.process.pid, resource.RLIMIT_NOFILE)[0]
    # Enough to write a slot and to answer, but not to look at a process.
    numbers = set(map(int, os.listdir(f"/proc/{profd.process.pid}/fd")))
    limit_files(profd, [n for n in range(usual) if n not in numbers or n > max(numbers)][3])
    process.go()
    wait_until(lambda: any(NOTE in note for note in profd.target("app")["notes"]), "the note")

    limit_files(profd, usual)
    wait_until(lambda: profd.folded("app").count(*WHOLE), "whole stacks with names")
    wait_until(lambda: not profd.target("app")["notes"], "the note to go")
    assert profd.status()["daemon"]["reads_without_descriptor"] > 0
    assert "Too many open files" in profd.log()
