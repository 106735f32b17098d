"""The names of the JIT code that a forked process has inherited, and of later code."""

import re
import subprocess

import pytest

from harness.workloads import build_workload

JIT = "[jit]"
# The toy compiler has a /tmp of its own, so its perf maps end with it.
INSIDE = 'cd "${0%/*}"; mount -t tmpfs none /tmp; cp toy /tmp; cd /tmp; exec ./toy "$@"'
# The script, and for each place the name by a perf map and by a jitdump.
SCRIPTS = {
    "three generations": (
        "LIST eldest 0 LIST over 1 fork 1 - LIST later 2 own - - LIST middle 2 LIST under 1 "
        "LIST also 3 fork 0 - own - - LIST youngest 3",
        ["eldest", "under", "middle", "youngest"],
    ),
    "replaced before the fork": ("LIST old 0 LIST new 0 pause 0.06 - fork 0 -", ["new"]),
    "the parent goes on": (
        "LIST kept 0 LIST before 1 fork 3 - pause 0.06 - LIST after 1 LIST parents 2 put childs 2",
        ["kept", {"map": JIT, "dump": "before"}, JIT],
    ),
    "the child writes to its parent's list": (
        "LIST kept 0 LIST before 1 fork 0 - pause 0.06 - LIST childs 1",
        ["kept", {"map": JIT, "dump": "childs"}],
    ),
}


@pytest.fixture(scope="module")
def profd(module_daemon):
    return module_daemon.start()


def go_on(process):
    process.popen.stdin.write(b"x")
    process.popen.stdin.flush()


def name_at(stacks, place):
    """The one name that the code has. run() also calls the clock, which has "_" in its names."""
    found = (re.search(rf";show_{place};run;([a-z]+|\[jit\])(;|$)", s) for s in stacks.counts)
    [name] = {match[1] for match in found if match}
    return name


@pytest.fixture
def names(profd, spawn):
    """names(...) runs the script, and returns the name of each place in its last process. With
    `is_late` only that process is recorded, from after its fork."""

    def names(kind, script, n_places, is_late=False, options=()):
        shows = "".join(f" show {place} 0.04" for place in range(n_places))
        steps = f"wait - - {script.replace('LIST', kind)} pid - - wait - -{shows} wait - -".split()
        command = ["unshare", "--mount", *options, "sh", "-ec", INSIDE, build_workload("jit/toy")]
        process = spawn(*command, *steps, stdout=subprocess.PIPE)
        target = f"toy{process.pid}"
        assert process.popen.stdout.readline() == b"waiting\n"
        if not is_late:
            profd.ctl("enable", target, "--pid", process.pid, "--frequency", 999)
        go_on(process)
        last_pid = int(process.popen.stdout.readline())
        assert process.popen.stdout.readline() == b"waiting\n"
        if is_late:
            profd.ctl("enable", target, "--pid", last_pid, "--frequency", 999)
        go_on(process)
        assert process.popen.stdout.readline() == b"waiting\n"
        stacks = profd.finish(target)
        return [name_at(stacks, place) for place in range(n_places)]

    return names


@pytest.mark.parametrize("is_late", [False, pytest.param(True, id="late")])
@pytest.mark.parametrize("kind", ["map", "dump"])
@pytest.mark.parametrize("case", SCRIPTS)
def test_each_place_has_its_own_name_or_none(names, case, kind, is_late):
    script, places = SCRIPTS[case]
    expected = [name[kind] if isinstance(name, dict) else name for name in places]
    assert names(kind, script, len(places), is_late) == expected


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_parent_that_has_exited(names, kind):
    assert names(kind, "LIST first 0 fork 1 - exit - - fork 1 - exit - -", 1) == ["first"]


def test_the_jitdump_of_a_parent_that_had_exited_before_the_recording(names):
    script = "LIST first 0 fork 2 - LIST later 0 exit - -"
    assert names("dump", script, 1, is_late=True) == ["first"]


def test_a_perf_map_that_an_ended_parent_wrote_after_the_fork_names_nothing(names):
    script = "LIST first 0 fork 3 - pause 0.06 - LIST parents 1 exit - - put childs 1"
    assert names("map", script, 2) == [JIT, JIT]


@pytest.mark.parametrize("own, expected", [("own - -", "childs"), ("", JIT)])
def test_a_name_that_has_been_found_does_not_outlive_its_code(names, own, expected):
    script = f"LIST first 0 fork 0 - run 0 0.05 pause 0.6 - {own} LIST childs 0"
    assert names("map", script, 1) == [expected]


def test_code_that_the_child_has_replaced_and_not_listed(names):
    assert names("map", "LIST first 0 pause 0.06 - fork 0 - put childs 0", 1) == [JIT]


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_worker_in_a_container(names, kind):
    container = ["--pid", "--fork", "--kill-child"]
    assert names(kind, "LIST first 0 fork 0 -", 1, True, container) == ["first"]
