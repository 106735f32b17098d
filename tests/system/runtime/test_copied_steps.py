"""Java and JavaScript frames in the stacks that BPF does not walk to their end: a process's first
samples, and waiting threads."""

import json
import re
import shutil
import subprocess

import pytest

from harness import TESTS
from harness.profctl import profctl, read_dir
from harness.results.folded import Folded
from harness.results.stacks import Recording
from harness.results.waits import Waits
from harness.results.walkers import wait_for_stacks, walked_slots
from harness.runtimes import build_java
from harness.waiting import wait_until

FILES = TESTS / "workloads/copies"
MISSING = r"\[(unread|jit|truncated|unknown)"
# With --native: the function through which the runtime's own code calls the program's.
ENTRY = r"JavaCalls::call_helper;|Execution::Call;"
# The daemon must get its share of a core before the process ends, or its copies grow too old.
AGAINST_THE_CLOCK = pytest.mark.alone


def java(jvm, main, *arguments):
    return [
        jvm.program,
        "-cp",
        build_java("copies/Brief.java", "copies/Waiters.java", "copies/Paused.java"),
        main,
        *arguments,
    ]


@pytest.fixture(params=["java", "js"])
def brief(request, need_jvm, need_node):
    """The command that computes for some seconds, and its frames."""
    if request.param == "java":
        return java(need_jvm(), "Brief"), ("Brief.main", "Brief.serve")
    return [need_node().program, FILES / "brief.js"], ("main", "serve")


def assert_named(stacks, frames):
    """Usually under 1% are not. But V8 may move the objects of its own start before the daemon has
    recognised it, and on a slow machine that start can be a tenth of the samples."""
    n_in_runtime = stacks.matching(f"{ENTRY}|{MISSING}|{re.escape(frames[0])};")
    assert stacks.count(*frames) > 150, stacks
    missing = {s: n for s, n in stacks.counts.items() if re.search(MISSING, s)}
    assert sum(missing.values()) <= 0.2 * n_in_runtime, missing


@AGAINST_THE_CLOCK
def test_a_short_process_is_named_by_a_cold_daemon(brief):
    command, frames = brief
    options = ["--frequency", 499, "--native", "--format", "folded"]
    assert_named(Folded(profctl("record", *options, "--", *command, 1).stdout), frames)


@pytest.mark.matrix
@AGAINST_THE_CLOCK
def test_a_short_node_has_its_lines_and_its_interpreted_callers(node, folder):
    saved = folder / "brief.profd"
    profctl("record", "-o", saved, "--", node.program, FILES / "brief.js", 1)
    stacks = read_dir(saved, "--native")
    assert not stacks.count(*["Builtins_InterpreterEntryTrampoline"] * 2), stacks
    report = profctl("--dir", saved, "dump", "--js-only", "--format", "json").stdout
    functions = {f["name"]: f for f in json.loads(report)["functions"]}
    lines = (FILES / "brief.js").read_text().splitlines()
    assert functions["serve"]["line"] == lines.index("function serve() {") + 1


@AGAINST_THE_CLOCK
def test_a_running_process_is_named_from_its_first_slot(profd, spawn_ready, brief):
    command, frames = brief
    recording = Recording(profd, spawn_ready(*command, 60, "ready").pid, frequency=499)
    profd.wait_more_samples(recording.name, 300)
    assert_named(recording.finish("--native")[0], frames)


@pytest.mark.matrix
def test_a_stack_of_900_java_frames_is_whole(profd, spawn_ready, need_jvm):
    program, *rest = java(need_jvm(), "Brief", 60, "ready")
    process = spawn_ready(program, "-Ddepth=900", "-XX:-Inline", *rest)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    slots = walked_slots(profd, "app", "Brief.serve")
    wait_for_stacks(profd, "app", slots, 200)
    stacks = profd.folded("app", slots=slots)
    n_whole = stacks.count("Brief.main", *["Brief.descend"] * 900, "Brief.serve")
    assert n_whole >= 0.9 * stacks.count("Brief.serve") > 0


@pytest.mark.matrix
def test_the_first_samples_of_a_process_that_has_gone_are_unread(profd, spawn, brief):
    command, frames = brief
    shell = spawn("sh", "-c", 'read -r _; exec "$@"', "sh", *command, 0.5)
    recording = Recording(profd, shell.pid, frequency=99)
    with recording.daemon_stopped():
        shell.go().wait()
    stacks = recording.finish()[0]
    assert stacks.matching(r"\[unread J") > 5 and not stacks.count(frames[1]), stacks
    assert not stacks.count("[jit]"), stacks


@pytest.mark.matrix
def test_frame_pointers_give_unread_frames_and_a_note(brief):
    command, frames = brief
    done = profctl("record", "--unwind", "fp", "--format", "folded", "--", *command, 0.5)
    stacks = Folded(done.stdout)
    assert stacks.matching(r"\[unread J") > 5 and not stacks.count(frames[1]), stacks
    assert "--unwind fp" in done.stderr


def waits_with(profd, *functions):
    """The waits of the target "app", once each of the functions has some."""

    def look():
        waits = Waits(profd, "app", "--limit", 0)
        paths = [row["path"].split(";") for row in waits.rows if row["reason"] != "runnable"]
        return all(any(f in path for path in paths) for f in functions) and waits

    profd.wait_slot("app", 1)
    return wait_until(look, f"waits in {functions}")


def longest_in(waits, function):
    rows = [r for r in waits.rows if function in r["path"].split(";") and r["reason"] != "runnable"]
    return max(rows, key=lambda row: row["time_s"])


@pytest.mark.daemon_build("tsan")
def test_each_wait_of_a_java_thread_has_its_stack_and_reason(profd, spawn_ready, jvm):
    reasons = {
        "Waiters.sleeps": "sleep",
        "Waiters.naps": "sleep",
        "Waiters.enters": "lock",
        "Waiters.waits": "lock",
        "Waiters.parks": "lock",
        "Waiters.joins": "child",
        "Waiters.main": "poll",
    }
    profd.ctl("enable", "app", "--pid", spawn_ready(*java(jvm, "Waiters", 0)).pid, "--wall")
    waits = waits_with(profd, *reasons)
    assert {f: longest_in(waits, f)["reason"] for f in reasons} == reasons, waits

    def depths():
        stacks = profd.folded("app", "--measure", "wait", "--java-only", "--thread", "descends")
        return {stack.count("Waiters.descends") for stack in stacks.counts}

    assert 400 in wait_until(depths, "the deep thread")


@AGAINST_THE_CLOCK
@pytest.mark.daemon_build("tsan")
def test_a_crowd_of_waiting_threads_has_whole_stacks(profd, spawn_ready, need_jvm):
    process = spawn_ready(*java(need_jvm(), "Waiters", 200))
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    waits_with(profd, "Waiters.descends")
    crowd = profd.folded("app", "--measure", "wait", "--thread", "crowd")
    calls = ["Waiters.descends"] * 30
    assert crowd.share(*calls, "Waiters.sleeps") == crowd.whole_share() == 1, crowd


def test_a_wait_at_a_safepoint_has_its_stack_and_reason(profd, spawn_ready, need_jvm):
    program, *rest = java(need_jvm(), "Paused")
    process = spawn_ready(program, "-XX:+UseSerialGC", *rest)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    profd.wait_slot("app", 1)

    def pauses():
        rows = Waits(profd, "app", "--limit", 0).rows
        paused = [row for row in rows if "Paused.spins;[safepoint]" in row["path"]]
        return [row for row in paused if row["reason"] != "runnable"]

    longest = max(wait_until(pauses, "a wait at a safepoint"), key=lambda row: row["time_s"])
    assert longest["reason"] == "lock", longest
    assert "java.lang.Thread.run;" in longest["path"], longest
    assert not re.search(MISSING, longest["path"]), longest


def test_each_wait_of_a_node_has_its_stack_and_reason(profd, spawn_ready, node):
    process = spawn_ready(node.program, FILES / "waiters.js")
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    waits = waits_with(profd, "blocks", "naps")
    for function in ("blocks", "naps"):
        row = longest_in(waits, function)
        assert row["reason"] == "lock" and f";work;{function};" in row["path"], waits
        assert not re.search(MISSING, row["path"]), waits
    assert waits.longest(tid=process.pid)["reason"] == "poll", waits


@pytest.mark.matrix
def test_a_process_with_its_own_root_pids_and_user_is_stepped(profd, spawn, folder, need_jvm):
    """The thread never stops waiting, so only the daemon's own reads can name its frames."""
    command = java(need_jvm(), "Waiters", 0)
    shutil.copytree(command[2], folder / "classes")
    command[2] = "/mnt/classes"
    (folder / "jail").mkdir()
    script = f"""mount --rbind / {folder}/jail && mount -t tmpfs none {folder}/jail/mnt &&
        cp -r {folder}/classes {folder}/jail/mnt && chmod -R a+rX {folder}/jail/mnt &&
        mount -t proc proc {folder}/jail/proc &&
        read -r _ && exec chroot --userspec=65534:65534 {folder}/jail "$@" """
    isolated = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, "sh"]
    process = spawn(*isolated, command[0], "-XX:-UsePerfData", *command[1:], stdout=subprocess.PIPE)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    process.popen.stdin.write(b"\n")
    process.popen.stdin.flush()
    assert process.popen.stdout.readline() == b"ready\n"
    assert longest_in(waits_with(profd, "Waiters.joins"), "Waiters.joins")["reason"] == "child"
