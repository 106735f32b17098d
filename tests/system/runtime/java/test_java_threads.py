"""Java's whole thread names, in place of the kernel's 15 bytes."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.runtimes import ON_PATH, build_java
from harness.waiting import wait_until

FIRST, SECOND, IDLE = (f"http-nio-8080-exec-{end}" for end in ("1", "2", "idle"))
RENAMED, LATE = "renamed-while-it-runs", "später-gestartet-線-🙂"
OWN_CODE = "^Named[.](first|second|third|rest)$"


def start(spawn, jvm, *options, around=()):
    command = [jvm.program, "-Xmx64m", "-XX:-UsePerfData"]
    if jvm.major > 8:
        command.append("-Xlog:disable")  # Warnings would go to the output.
    classes = build_java("java_names/Named.java")
    process = spawn(*around, *command, *options, "-cp", classes, "Named", stdout=subprocess.PIPE)
    assert process.popen.stdout.readline() == b"ready\n"
    return process


def threads(profd, *options):
    """The names of the recorded threads that have run the program's own code, but for main()."""
    dump = ["dump", "app", "--slots", "0-", "--format", "json", "--focus", OWN_CODE, *options]
    found = json.loads(profd.ctl(*dump).stdout)["threads"]
    return sorted(t["name"] for t in found if t["recorded"] and t["total_s"])


def wait_for_threads(profd, names, *options):
    profd.wait_slot("app", 0)
    wait_until(lambda: set(threads(profd, *options)) >= set(names), f"the threads {names}")


def test_threads_have_their_whole_names(profd, spawn, jvm):
    process = start(spawn, jvm)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    wait_for_threads(profd, [FIRST, SECOND])
    assert threads(profd) == [FIRST, SECOND]
    assert threads(profd, "--thread", "*-exec-2") == [SECOND]
    assert threads(profd, "--thread", FIRST[:15]) == [FIRST, SECOND]

    process.popen.stdin.write(b"\n")
    process.popen.stdin.flush()
    wait_for_threads(profd, [RENAMED, LATE])
    assert set(threads(profd)) == {FIRST, SECOND, RENAMED, LATE}
    assert profd.folded("app", "--thread", LATE).count("Named.third")
    assert not profd.folded("app", "--thread", LATE).count("Named.second")


def test_a_target_can_record_threads_by_their_whole_names(daemon, spawn, need_jvm):
    process = start(spawn, need_jvm(ON_PATH))
    target = {"pid": process.pid, "wall": True, "threads": ["*-exec-2", IDLE]}
    profd = daemon.start(targets={"app": target})
    wait_for_threads(profd, [SECOND, IDLE], "--measure", "wall")
    slot = profd.wait_more_slots("app", 2)
    assert threads(profd, "--measure", "wall") == [SECOND, IDLE]
    assert profd.folded("app", "--measure", "wait", slots=f"{slot}-").count("Named.rest")


@pytest.mark.matrix
def test_threads_are_named_in_another_pid_namespace(profd, spawn, need_jvm):
    unshare = ["unshare", "--pid", "--mount-proc", "--fork", "--kill-child"]
    outer = start(spawn, need_jvm(ON_PATH), around=unshare).pid
    pid = Path(f"/proc/{outer}/task/{outer}/children").read_text().strip()
    profd.ctl("enable", "app", "--pid", pid, "--frequency", 499)
    wait_for_threads(profd, [FIRST, SECOND])
    assert threads(profd) == [FIRST, SECOND]


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "options"),
    [
        ("8", "-XX:-UseCompressedOops"),
        ("17", "-XX:+UseZGC"),
        ("17", "-XX:+UseShenandoahGC -XX:-CompactStrings"),
        ("21", "-XX:+UseZGC -XX:+ZGenerational"),
        ("22", "-XX:+UseParallelGC -XX:-UseCompressedClassPointers -Xshare:off"),
        ("23", "-XX:+UseG1GC -XX:-UseCompressedClassPointers -Xshare:off"),
        ("25", "-XX:+UseZGC"),
        ("25", "-XX:+UseG1GC -XX:+UseCompactObjectHeaders -Xmx40g -XX:ObjectAlignmentInBytes=16"),
    ],
)
def test_names_are_read_from_each_format_of_heap(profd, spawn, need_jvm, version, options):
    process = start(spawn, need_jvm(version), *options.split())
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    wait_for_threads(profd, [FIRST, SECOND])
