"""A target records what its selector names, with all descendants, and nothing else."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness.workloads import FRAME_POINTERS, build_workload

SELECTORS = ["pid", "comm", "exe", "cgroup"]
MEMBERS = [f"{age}_{kind}" for age in ("old", "new") for kind in ("thread", "child", "grandchild")]


@pytest.fixture
def start_selected(request, spawn, unique_copy):
    """Starts a workload and returns it, with the options that select it in the given way."""

    def start(selector, source, *arguments):
        program = unique_copy(build_workload(source))
        cgroup = request.getfixturevalue("cgroup") if selector == "cgroup" else None
        wrapper = cgroup.wrapper() if cgroup else []
        process = spawn(*wrapper, program, *arguments, stdout=subprocess.PIPE)
        values = {"pid": process.pid, "comm": program.name, "exe": program}
        return process, [f"--{selector}", cgroup.path if cgroup else values[selector]]

    return start


@pytest.mark.parametrize("selector", SELECTORS)
def test_old_and_new_threads_and_descendants_are_recorded_and_a_neighbour_is_not(
    profd, spawn, start_selected, selector
):
    spawn(build_workload("busy", "-DHOT=neighbour"), 120, 10).go()
    family, options = start_selected(selector, "family", 0.2)
    assert family.popen.stdout.readline() == b"ready\n"
    profd.ctl("enable", "app", *options, "--frequency", 999)
    family.go().wait()
    stacks = profd.finish("app")

    for member in MEMBERS:
        assert stacks.count(member) == pytest.approx(200, rel=0.35), member
    assert stacks.count("neighbour") == 0


@pytest.mark.parametrize("selector", ["comm", "exe"])
def test_a_program_that_starts_later_is_picked_up(profd, spawn, unique_copy, selector):
    program = unique_copy(build_workload("busy"))
    value = program.name if selector == "comm" else program
    profd.ctl("enable", "app", f"--{selector}", value, "--frequency", 499)
    profd.wait_state("app", "waiting")
    for _ in range(2):
        spawn(program, 0.3).go().wait()
    assert profd.finish("app").count("main", "serve", "hot") == pytest.approx(300, rel=0.25)


def test_a_cgroup_includes_the_cgroups_beneath_it(profd, spawn, cgroup):
    inside, beside = cgroup.child("app"), cgroup.child("app2")
    profd.ctl("enable", "app", "--cgroup", inside.path, "--frequency", 499)
    beside.add(spawn(build_workload("busy", "-DHOT=neighbour"), 120, 10)).go()
    inside.child("deep").child("deeper").add(spawn(build_workload("busy"), 0.5)).go().wait()
    stacks = profd.finish("app")

    assert stacks.count("serve", "hot") == pytest.approx(250, rel=0.25)
    assert stacks.count("neighbour") == 0


def test_a_bare_name_finds_running_processes_and_says_so(profd, spawn, unique_copy):
    program = unique_copy(build_workload("busy"))
    busy = spawn(program, 0.5)
    done = profd.ctl("enable", program.name)
    assert "1 process" in done.stdout + done.stderr
    busy.go().wait()
    assert profd.finish(program.name).share("serve", "hot") > 0.8


def test_a_mistyped_name_gets_a_running_process_suggested(profd, spawn, unique_copy):
    program = unique_copy(build_workload("busy"))
    spawn(program, 0.5)
    said = profd.ctl("enable", program.name[:-1], status=1).stderr
    assert f"Did you mean {program.name}?" in said


def test_a_pid_that_does_not_exist_is_refused(profd, spawn):
    gone = spawn("true")
    gone.wait()
    assert str(gone.pid) in profd.ctl("enable", "app", "--pid", gone.pid, status=1).stderr
    assert profd.status()["targets"] == []


def test_only_the_named_threads_are_recorded(profd, spawn):
    family = spawn(build_workload("family"), 0.15, stdout=subprocess.PIPE)
    family.popen.stdout.readline()
    profd.ctl("enable", "app", "--pid", family.pid, "--thread", "*-thread", "--frequency", 999)
    family.go().wait()
    stacks = profd.finish("app")

    assert {member for member in MEMBERS if stacks.count(member)} == {"old_thread", "new_thread"}


def test_overlapping_targets_keep_their_own_frequency_and_unwind_mode(profd, spawn, cgroup):
    busy = cgroup.add(spawn(build_workload("busy", FRAME_POINTERS), 2.5))
    targets = {
        "fast": (997, "auto", "--pid", busy.pid),
        "slow": (199, "auto", "--cgroup", cgroup.path),
        "fp": (701, "fp", "--pid", busy.pid),
    }
    for name, (frequency, unwind, *selector) in targets.items():
        profd.ctl("enable", name, *selector, "--frequency", frequency, "--unwind", unwind)
    cpu_s = busy.go().wait()

    for name, (frequency, *_) in targets.items():
        stacks = profd.finish(name)
        assert stacks.total / frequency == pytest.approx(cpu_s, rel=0.1), name
        assert stacks.share("main", "serve", "hot") > 0.9, name


def test_only_the_table_unwinder_crosses_code_without_frame_pointers(profd, spawn):
    busy = spawn(build_workload("busy"), 0.5)
    for unwind in ("auto", "fp"):
        profd.ctl("enable", unwind, "--pid", busy.pid, "--frequency", 499, "--unwind", unwind)
    busy.go().wait()

    assert profd.finish("auto").share("main", "serve", "hot") > 0.95
    by_frame_pointers = profd.finish("fp")
    assert by_frame_pointers.share("hot") > 0.8
    assert by_frame_pointers.count("main", "serve", "hot") == 0


def test_disabling_one_target_leaves_its_twin_recording(recording, busy):
    recording.ctl("enable", "twin", "--pid", busy.pid, "--frequency", 199)
    recording.ctl("disable", "app")
    recording.wait_more_samples("twin", 100)
    assert recording.finish("twin").share("serve", "hot") > 0.9


def test_a_new_selector_inherits_no_process_from_the_old_one(profd, spawn):
    """The twin keeps the timers running, so the old selection's last samples stay in the ring."""
    busy = spawn(build_workload("busy"), 120).go()
    old = {"selector": {"kind": "pid", "value": str(busy.pid)}, "frequency": 9999}
    new = {"selector": {"kind": "comm", "value": "no-such-comm"}}
    profd.ctl("enable", "twin", "--pid", busy.pid)
    for _ in range(40):
        for options, state in ((old, "recording"), (new, "waiting")):
            reply = profd.call("io.profd.Profiler.Enable", name="app", **options)
            assert reply["parameters"]["target"]["state"] == state


def test_a_folder_is_refused_as_a_program(profd, tmp_path):
    assert "is a folder" in profd.ctl("enable", "app", "--exe", tmp_path, status=1).stderr


@pytest.fixture
def releases(folder):
    """current/app, where `current` is a link to v1. point(release) flips it, as a deploy does."""

    def point(release):
        (folder / "next").symlink_to(release)
        (folder / "next").rename(folder / "current")

    for release in ("v1", "v2"):
        (folder / release).mkdir()
        shutil.copy(build_workload("busy", f"-DHOT={release}"), folder / release / "app")
    point("v1")
    return point


def test_both_releases_are_recorded_during_a_deploy(profd, spawn, folder, releases):
    old = spawn(folder / "current/app", 0.2)
    profd.ctl("enable", "app", "--exe", folder / "current/app", "--frequency", 999)
    # Not even the first moment of the new release depends on the daemon.
    with profd.frozen():
        releases("v2")
        spawn(folder / "current/app", 0.05).go().wait()
    old.go().wait()
    stacks = profd.finish("app")
    assert stacks.count("v2") > 25 and stacks.count("v1") > 100, stacks


def test_a_release_that_is_started_by_its_real_path_is_found_too(profd, spawn, folder, releases):
    old = spawn(folder / "current/app", 0.1)
    profd.ctl("enable", "app", "--exe", folder / "current/app", "--frequency", 999)
    releases("v2")
    new = spawn(folder / "v2/app", 120, 50).go()
    profd.wait_for_frame("app", "v2")
    new.kill()
    spawn(folder / "v1/app", 0.3).go().wait()
    old.go().wait()
    assert 50 < profd.finish("app").count("v1") < 200, "only the old process is still selected"


def test_a_line_for_cgroup_v1_is_refused(profd):
    said = profd.ctl("enable", "app", "--cgroup", "4:memory:/docker/1f", status=1).stderr
    assert "cgroup v1" in said and '"0::"' in said


@pytest.mark.matrix
def test_a_path_in_a_v1_hierarchy_is_refused(daemon, folder, spawn):
    """The hierarchy has no controller, and only the daemon sees it."""
    v1, script = folder / "v1", folder / "beside-v1"
    v1.mkdir()
    mount = f"mount -t cgroup -o none,name={folder.name} cgroup {v1}"
    script.write_text(
        f"""#!/bin/sh\nexec unshare -m sh -c '{mount} && exec "$@"' - {daemon.program} "$@"\n"""
    )
    script.chmod(0o755)
    daemon.program = script
    daemon.start(targets={"fixed": {"cgroup": f"{v1}/later"}})
    inside = Path(f"/proc/{daemon.process.pid}/root{v1}/{folder.name}")
    inside.mkdir()
    process = spawn("cat")
    try:
        (inside / "cgroup.procs").write_text(str(process.pid))
        for path in (v1 / folder.name, f"/{folder.name}"):
            said = daemon.ctl("enable", "app", "--cgroup", path, status=1).stderr
            assert f"v1 hierarchy at {v1}" in said
    finally:
        process.kill()
        inside.rmdir()
    assert "v1 hierarchy" in daemon.target("fixed")["notes"][0]
    daemon.ctl("enable", "app", "--cgroup", f"/{folder.name}-not-yet")
