"""The interface for runtimes, through those that tests/runtimes adds as a folder and a row."""

import sys
from contextlib import closing

import pytest

from harness import BUILD
from harness.daemon import Daemon
from harness.profctl import profctl, run
from harness.results.folded import Folded
from harness.results.walkers import walkers_of
from harness.waiting import wait_until
from harness.workloads import build_workload

PROFCTL = BUILD / "runtimes/profctl"
PYTHON, TOY = 0, 7  # Their numbers, by tests/runtimes/runtime_list.h.


@pytest.fixture
def profd(folder):
    with closing(Daemon(folder, "runtimes")) as daemon:
        yield daemon.start()


@pytest.fixture
def toy(profd, spawn):
    """The toy interpreter as the target "app". It waits in toy_main;rest."""
    process = spawn(build_workload("toy_vm", "-rdynamic"), 100)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999, "--wall")
    return process


def folded(profd, first_slot, *options):
    dump = ["dump", "app", "--slots", f"{first_slot}-", "--format", "folded", *options]
    return Folded(run(PROFCTL, "--socket", profd.socket, *dump).stdout)


def record_settled(profd, frame):
    """Returns the first of some slots in which the runtime was known."""
    profd.wait_for_frame("app", frame)
    first = profd.wait_more_slots("app", 2)
    profd.wait_more_samples("app", 1000)
    profd.ctl("disable", "app")
    return first


def test_a_stack_beside_the_native_one_is_merged_into_it(profd, toy):
    toy.go()
    first = record_settled(profd, "compare")

    stacks = folded(profd, first, "--no-kernel")
    assert stacks.whole_share() == 1 and not stacks.count("[unread Toy frame]"), stacks
    assert stacks.matching(r"toy_main;qsort.*;compare") == stacks.count("compare")
    only = folded(profd, first, "--toy-only")
    # Of 1,000 samples, 0.07 is five standard deviations.
    assert only.share("toy_main", "work") == pytest.approx(0.75, abs=0.07), only
    assert only.share("toy_main", "compare") == pytest.approx(0.25, abs=0.07), only
    hot = run(PROFCTL, "--socket", profd.socket, "hotpath", "app", "--slots", f"{first}-").stdout
    assert "shop.toy:11" in hot


def test_a_waiting_thread_is_walked_by_the_same_code(profd, toy):
    profd.wait_slot("app", 0)
    wait_until(
        lambda: folded(profd, 0, "--measure", "wait").count("toy_main", "rest"), "its frames"
    )


def test_a_build_without_the_runtime_still_reads_its_frames(profd, toy):
    toy.go()
    first = record_settled(profd, "compare")
    dump = ["--dir", profd.root / "profile-app", "dump", "--slots", f"{first}-", "--format=folded"]
    stacks = Folded(profctl(*dump).stdout)
    assert stacks.count("work") == folded(profd, first).count("work") > 0


def test_a_host_loads_only_the_walkers_of_the_runtimes_that_it_samples(profd, spawn, busy):
    python = spawn(sys.executable, "-c", "import time\nwhile time.process_time() < 100: pass")
    profd.ctl("enable", "native", "--pid", busy.pid)
    profd.wait_for_frame("native", "hot")
    assert walkers_of(profd) == []

    profd.ctl("enable", "app", "--pid", spawn(build_workload("toy_vm", "-rdynamic"), 100).go().pid)
    profd.wait_for_frame("app", "work")
    assert walkers_of(profd) == [TOY]

    profd.ctl("enable", "script", "--pid", python.pid)
    profd.wait_for_frame("script", "<module>")
    assert walkers_of(profd) == [PYTHON, TOY]
