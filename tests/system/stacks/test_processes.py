"""Processes, libraries and files that are gone or changed by the time the daemon looks."""

import shutil
from pathlib import Path

import pytest

from harness.results.stacks import MAIN, NOT_THE_SHELL, assert_stacks, assert_whole, not_started
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("tsan")
FIRST, SECOND = f"{MAIN};work;first;spin", f"{MAIN};work;second;spin"
FORKED = f"{MAIN};run_child;forked;spin"
LIBRARY = ("-shared", "-fPIC")


def twins(*flags):
    flags = flags or ("-no-pie",)
    return [
        build_workload("stacks/twin", *flags, f"-DNAME={name}", f"-DROOM={room}")
        for name, room in [("first", 200), ("second", 600)]
    ]


@pytest.fixture(scope="module")
def lives():
    return build_workload("stacks/lives")


def assert_even(stacks):
    """One twin's samples under the other's names would tip the balance."""
    assert 0.5 < stacks.count("first") / stacks.count("second") < 2, stacks


@pytest.mark.parametrize("mode", ["children", "one_pid"])
def test_processes_that_live_20_ms(mode, lives, both_walks):
    for stacks in both_walks(lives, mode, *twins(), turn_s=0.02, frequency=499):
        assert_stacks(stacks, FIRST, SECOND, FORKED)
        assert_even(stacks)
        assert_whole(stacks)


def test_brief_children_of_a_process_that_is_older_than_the_recording(lives, start, recording_of):
    parent = start(lives, "children", twins()[0])
    recording = recording_of(parent, frequency=499)
    with recording.daemon_stopped():
        parent.turn(0.02)
    [stacks] = recording.finish("--no-kernel")
    assert_stacks(stacks, FIRST, FORKED)
    assert_whole(stacks)


@pytest.mark.parametrize("cpu_s", [0.02, 0.2])
def test_exec_replaces_the_tables_of_a_pid(cpu_s, start, recording_of):
    first, second = twins()
    process = start(
        *not_started(first, cpu_s, second, cpu_s, first, cpu_s, second, cpu_s, "/bin/echo")
    )
    recording = recording_of(process)
    process.turn(0)
    [stacks] = recording.finish("--no-kernel", *NOT_THE_SHELL)
    assert_stacks(stacks, FIRST, SECOND)
    assert_even(stacks)
    assert_whole(stacks)


def test_a_library_is_loaded_where_another_was(lives, both_walks):
    for stacks in both_walks(lives, "libraries", *twins(*LIBRARY), turn_s=0.015):
        under = f"{MAIN};run_library;work"
        assert_stacks(stacks, f"{under};first;spin", f"{under};second;spin")
        assert_even(stacks)
        assert_whole(stacks)


@pytest.mark.parametrize("older", [False, True])
def test_the_first_thread_has_exited(older, lives, both_walks):
    for stacks in both_walks(lives, "orphan", older=older):
        assert_stacks(stacks, "*;*;orphan;spin")
        assert_whole(stacks)


def replace(path, source):
    path.unlink()
    shutil.copy(source, path)


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_the_binary_of_a_running_process_has_changed(change, older, folder, both_walks):
    first, second = twins()
    program = Path(shutil.copy(first, folder))
    act = {"deleted": program.unlink, "replaced": lambda: replace(program, second)}[change]
    for stacks in both_walks(program, older=older, once_started=act):
        assert_stacks(stacks, FIRST)
        assert_whole(stacks)


def test_the_binary_of_a_process_that_has_ended_is_not_taken_for_its_successor(
    folder, start, recording_of
):
    first, second = twins()
    program = Path(shutil.copy(first, folder))
    process = start(*not_started(program))
    recording = recording_of(process)
    with recording.daemon_stopped():
        process.turn(0)
        process.turn(0.03)
        process.go().wait()
        replace(program, second)
    [stacks] = recording.finish("--no-kernel")
    assert stacks.count("second") == 0
    assert stacks.share("[truncated]", "[twin]") > 0.5, stacks


def in_box(folder, *command, namespaces):
    """The command runs under a root of its own, which holds what is in folder/inside. Outside,
    each of its paths leads to nothing or to another program."""
    box = folder / "box"
    box.mkdir()
    if not namespaces:
        shutil.copytree(folder / "inside", box, dirs_exist_ok=True)
        return ["chroot", box, *command]
    script = (
        'mount -t tmpfs box "$0/box" && cp -a "$0"/inside/* "$0/box" && exec chroot "$0/box" "$@"'
    )
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    return [*unshare, "sh", "-c", script, folder, *command]


@pytest.fixture
def twin_inside(folder):
    """A path that is the first twin's inside the box, and the second's outside."""
    first, second = twins("-static")
    path = Path(shutil.copy(second, folder))
    inside = folder / "inside" / folder.relative_to("/")
    inside.mkdir(parents=True)
    shutil.copy(first, inside)
    return path


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("namespaces", [False, True])
def test_a_process_has_another_root(namespaces, older, folder, twin_inside, both_walks):
    for stacks in both_walks(*in_box(folder, twin_inside, namespaces=namespaces), older=older):
        assert_stacks(stacks, FIRST)
        assert_whole(stacks)


@pytest.mark.parametrize("namespaces", [False, True])
def test_brief_processes_have_another_root(namespaces, folder, twin_inside, both_walks):
    shutil.copy(build_workload("stacks/lives", "-static", "-w"), folder / "inside")
    command = in_box(folder, "/lives", "nested", twin_inside, namespaces=namespaces)
    for stacks in both_walks(*command, turn_s=0.02, frequency=299):
        assert_stacks(stacks, FIRST, FORKED)
        assert_whole(stacks)
