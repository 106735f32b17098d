"""One process takes more than its share of memory_limit, of the side band or of a BPF table. The
limit holds, what was lacking is counted, other targets lose nothing, and it mends."""

import os
import signal
from pathlib import Path

import pytest

from harness.host.hogs import Hog
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("plain")

# Every daemon on the host gets all mappings and forks, and would lose some.
floods = pytest.mark.alone
MIB = 1 << 20
WHOLE = ("main", "serve", "hot")
REFUSED = "Some processes could not be followed"


def in_matrix(*values):
    return pytest.param(*values, marks=pytest.mark.matrix)


@pytest.fixture
def hog(folder):
    hogs = []

    def start(kind, amount):
        hogs.append(Hog(folder, kind, amount))
        return hogs[-1]

    yield start
    for each in hogs:
        each.kill()


@pytest.fixture
def profd(daemon, spawn):
    """It has the least memory_limit there is, and records a light load as "healthy"."""
    process = spawn(build_workload("busy"), 120, 30).go()
    daemon.start(memory_limit="32MiB")
    enable(daemon, "healthy", process)
    daemon.wait_for_frame("healthy", "hot")
    return daemon


def enable(profd, name, process, *options):
    profd.ctl("enable", name, "--pid", process.pid, "--frequency", 999, *options)


def count(profd, what):
    return profd.status()["daemon"][what]


def own_bytes(profd, field):
    status = Path(f"/proc/{profd.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


def assert_no_harm(profd):
    profd.wait_more_samples("healthy", 20)
    assert profd.target("healthy")["notes"] == []
    stacks = profd.finish("healthy")
    assert stacks.whole_share() == 1 and stacks.count("main") == stacks.total, stacks
    assert profd.target("healthy")["lost"] == 0
    # The ring is mapped twice and BPF's arrays once, so they are in both figures.
    assert profd.peak_bytes() - 6 * MIB < 32 * MIB


def assert_a_newcomer_is_whole(profd, spawn):
    process = spawn("sh", "-c", 'read x; exec "$0" 120 30', build_workload("busy"))
    enable(profd, "newcomer", process)
    process.go()
    wait_until(
        lambda: profd.last_slot("newcomer") >= 0 and profd.folded("newcomer").count(*WHOLE) > 40,
        "whole stacks",
    )
    stacks = profd.finish("newcomer")
    assert stacks.matching("hot$") == stacks.matching(";".join(WHOLE) + "$"), stacks
    assert stacks.whole_share() > 0.9 and profd.target("newcomer")["notes"] == [], stacks


@pytest.mark.parametrize(
    ("kind", "n_hogs", "n_names"),
    [
        ("names", 3, 100_000),  # None of them would fit.
        in_matrix("dump", 3, 100_000),
        in_matrix("names", 20, 3000),  # Each would, but not all.
    ],
)
def test_long_lists_of_jit_code_fit_and_name_what_runs(profd, hog, kind, n_hogs, n_names):
    hogs = {f"jit{i}": hog(kind, n_names).ready() for i in range(n_hogs)}
    for name, process in hogs.items():
        enable(profd, name, process)
    for name in hogs:
        wait_until(lambda name=name: profd.samples(name) > 30, "samples")
        stacks = profd.finish(name)
        assert stacks.matching(r"main;run_code;hot_\d+") > 10, stacks
        assert stacks.count("[jit]") == 0, stacks
    assert count(profd, "jit_names_missed") == 0
    assert_no_harm(profd)


@floods
def test_a_bystanders_mappings_are_dropped(profd, hog):
    hog("mappings", 12_000).ready()
    assert count(profd, "mappings_dropped") > 0
    assert "Lists of mappings dropped" in profd.ctl("status").stdout
    assert_no_harm(profd)


@pytest.mark.matrix
@pytest.mark.parametrize(("kind", "amount"), [("mappings", 12_000), ("kept", 5000)])
@floods
def test_a_targets_mappings_fit(profd, hog, spawn, kind, amount):
    process = hog(kind, amount)
    enable(profd, "hog", process)
    process.ready()
    profd.wait_for_frame("hog", "main")
    assert_a_newcomer_is_whole(profd, spawn)
    assert_no_harm(profd)


@pytest.mark.matrix
def test_memory_is_given_back_when_a_process_ends(daemon, hog, spawn):
    enable(daemon.start(), "healthy", spawn(build_workload("busy"), 120, 30).go())
    daemon.wait_for_frame("healthy", "hot")
    before = own_bytes(daemon, "RssAnon")
    process = hog("names", 50_000).ready()
    enable(daemon, "jit", process)
    daemon.wait_for_frame("jit", "hot_0")
    assert own_bytes(daemon, "RssAnon") > before + 4 * MIB
    process.kill()
    wait_until(lambda: own_bytes(daemon, "RssAnon") < before + 2 * MIB, "the memory to go")


@floods
def test_a_flood_of_the_side_band_is_counted_and_costs_others_nothing(profd, hog, spawn):
    with profd.frozen():
        hog("flood", 1000).ready()
    assert_a_newcomer_is_whole(profd, spawn)
    wait_until(lambda: count(profd, "side_band_lost"), "the loss to be counted")
    assert "Events about processes lost" in profd.ctl("status").stdout
    assert_no_harm(profd)


@floods
def test_a_program_that_starts_while_the_side_band_is_full_is_whole(profd, hog, spawn):
    process = spawn("sh", "-c", 'read x; exec "$0" 120 30', build_workload("busy"))
    enable(profd, "app", process)
    with profd.frozen():
        for cpu in sorted(os.sched_getaffinity(0))[:2]:
            flood = hog("flood", 1000)
            for pid in (flood.pid, process.pid):
                os.sched_setaffinity(pid, {cpu})
            flood.ready().kill()
        process.go()
        wait_until(lambda: process.cpu_s() > 0.04, "samples of the new program")
    profd.wait_for_frame("app", "hot")
    stacks = profd.finish("app")
    assert stacks.count(*WHOLE) > 20 and stacks.matching("hot$") == stacks.matching("serve;hot$")
    assert count(profd, "side_band_lost") > 0


@pytest.mark.matrix
@floods
def test_a_target_with_too_many_processes_leaves_room_and_gets_them_later(profd, hog, spawn):
    family = hog("children", 3200)
    enable(profd, "family", family)
    family.ready()
    wait_until(lambda: REFUSED in "".join(profd.target("family")["notes"]), "the note")
    assert count(profd, "processes_refused") > 0
    assert "Times that a target had no room" in profd.ctl("status").stdout
    assert_a_newcomer_is_whole(profd, spawn)
    assert REFUSED not in profd.ctl("dump", "healthy", "--slots", "0-").stdout

    # The youngest was refused. It has to be found once the others are gone.
    children = Path(f"/proc/{family.pid}/task/{family.pid}/children").read_text().split()
    for pid in children[:-1]:
        os.kill(int(pid), signal.SIGUSR1)

    def has_mended():
        slot = profd.wait_more_slots("family", 1)
        return REFUSED not in profd.ctl("dump", "family", "--slots", slot, status=None).stdout

    wait_until(has_mended, "the note to go")
    os.kill(int(children[-1]), signal.SIGKILL)
    wait_until(lambda: f"({children[-1]}) was killed" in profd.log(), "its death to be seen")
    assert_no_harm(profd)


@pytest.mark.matrix
@floods
def test_a_full_table_of_mappings_is_counted_and_costs_no_stack(daemon, hog, spawn):
    enable(daemon.start(), "healthy", spawn(build_workload("busy"), 120, 30).go())
    hogs = [hog("kept", 3000) for _ in range(12)]
    for i, process in enumerate(hogs):
        enable(daemon, f"hog{i}", process.ready())
        daemon.wait_for_frame(f"hog{i}", "light")
    assert count(daemon, "bpf_table_full") > 0
    assert "Times that a BPF table had no room" in daemon.ctl("status").stdout
    assert_a_newcomer_is_whole(daemon, spawn)
    for name in ("healthy", "hog11"):
        assert daemon.finish(name).whole_share() == 1

    for process in hogs[1:]:
        process.kill()

    def has_mended():
        before = count(daemon, "bpf_table_full")
        daemon.wait_more_samples("hog0", 100)
        return count(daemon, "bpf_table_full") == before

    wait_until(has_mended, "room for the list")


@pytest.mark.matrix
def test_too_many_waiting_threads_get_their_stacks_in_turn(profd, hog):
    enable(profd, "threads", hog("threads", 4000).ready(), "--wall")

    def has_all():
        newest = profd.timeline("threads", str(profd.wait_more_slots("threads", 1)))[0]
        return newest["lost"] == 0 and newest["blocked_percent"] > 4000 * 99

    wait_until(has_all, "a slot with every thread")
    assert profd.target("threads")["lost"] > 0
    assert count(profd, "bpf_table_full") == 0
    assert_no_harm(profd)
