"""JIT code: perf maps and jitdumps from a toy compiler, and then from Node and a JVM."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, TESTS
from harness.profctl import run
from harness.runtimes import runtime_file, with_file
from harness.waiting import wait_until
from harness.workloads import build_workload

SOURCES = TESTS / "workloads/jit"
JVM_LIBRARY = BUILD / "libprofd-jvm.so"
FRAME_POINTERS = "-XX:+PreserveFramePointer"
NODE_MAP = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-logfile-per-isolate"]
NODE_DUMP = ["--perf-prof", *NODE_MAP[1:]]
PRICE = "long Shop.price(int, long[])"
# A daemon that is too late for a process's first samples has reason to read its perf map.
IN_TIME = pytest.mark.alone


@pytest.fixture
def start(profd, spawn, folder):
    """start(*command) records a program as the target "app", and later removes its perf map."""
    pids = []

    def start(*command):
        process = spawn(*command, cwd=folder, stdout=subprocess.PIPE)
        pids.append(process.pid)
        profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
        return process

    yield start
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def toy(script):
    """It waits before and after the script."""
    return [build_workload("jit/toy"), *f"wait - - {script} wait - -".split()]


def run_to_next_wait(process):
    process.popen.stdin.write(b"x")
    process.popen.stdin.flush()
    assert process.popen.stdout.readline() == b"waiting\n"


def start_toy(start, *command):
    process = start(*command)
    assert process.popen.stdout.readline() == b"waiting\n"
    run_to_next_wait(process)
    return process


def report(profd):
    return profd.ctl("dump", "--slots", "0-").stdout


def test_a_growing_perf_map_names_new_code_and_code_that_replaces_old(profd, start):
    script = "map first 0 run 0 0.15 map second 1 run 1 0.15 wait - - map third 0 run 0 0.15"
    process = start_toy(start, *toy(script))
    # A perf map has no times, so the first code's samples must be named before it is replaced.
    profd.wait_more_slots("app", 2)
    run_to_next_wait(process)
    stacks = profd.finish("app")
    for name in ("first", "second", "third"):
        assert 0.25 < stacks.share("main", "run", name) < 0.4, stacks
    assert stacks.whole_share() > 0.99


def test_a_jitdump_tells_apart_code_that_had_one_address_within_a_slot(profd, start):
    start_toy(start, *toy("dump short 0 run 0 0.005 dump long 0 run 0 0.015 " * 25))
    stacks = profd.finish("app")
    assert 0.17 < stacks.share("run", "short") < 0.33, stacks
    assert 0.67 < stacks.share("run", "long") < 0.83, stacks


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_container_has_its_own_pid_and_its_own_tmp(profd, start, kind):
    program, *script = toy(f"{kind} contained 0 run 0 0.3")
    inside = 'cd "${0%/*}"; mount -t tmpfs none /tmp; cp toy /tmp; cd /tmp; exec ./toy "$@"'
    container = ["unshare", "--pid", "--mount", "--fork", "sh", "-ec", inside]
    process = start_toy(start, *container, program, *script)
    process.go().wait()
    assert profd.finish("app").share("main", "run", "contained") > 0.9


@pytest.fixture
def unreadable(folder):
    """unreadable(runtime) starts the command line of a build whose frames profd cannot read."""

    def unreadable(runtime):
        copy = Path(shutil.copy(runtime_file(runtime), folder))
        content = copy.read_bytes().replace(b"_pool_holder\0", b"_pool_keeper\0")
        copy.write_bytes(content.replace(b"v8dbg_type_", b"v8dbg_kind_"))
        return with_file(runtime, copy)

    return unreadable


def has_open_map(profd, process):
    name = f"/tmp/perf-{process.pid}.map"
    assert Path(name).stat().st_size
    with profd.frozen():  # Each reading opens the map anew, under another descriptor.
        return name in run("ls", "-l", f"/proc/{profd.process.pid}/fd", status=None).stdout


@IN_TIME
def test_nodes_flags_change_no_frame_and_its_perf_map_is_left_alone(profd, start, need_node):
    process = start(need_node().program, *NODE_MAP, SOURCES / "shop.js", 100).go()
    profd.wait_for_frame("app", "serve;price")
    profd.wait_more_samples("app", 500)
    assert not has_open_map(profd, process)
    stacks = profd.finish("app")
    # A first sample, or a cut one, may lack the caller.
    assert not stacks.matching(r"(?<!serve)(?<!]);price(;|$)"), stacks
    assert not stacks.count("serve", "serve") and not stacks.count("price", "price"), stacks
    only = profd.folded("app", "--js-only")
    assert only.count("serve", "price") == stacks.count("serve", "price")
    assert "Note:" not in report(profd)


@pytest.mark.matrix
def test_a_perf_map_is_read_for_the_code_that_only_it_can_name(profd, start, need_node):
    script = "while (process.cpuUsage().user < 100e6) /(a|b)*needle/.test('ab'.repeat(500))"
    start(need_node().program, *NODE_MAP, "-e", script)
    profd.wait_slot("app", 0)
    wait_until(lambda: profd.folded("app").matching("needle"), "the expression's name")


@pytest.mark.matrix
@pytest.mark.alone  # Samples wait only so long for the unwind table.
def test_an_unreadable_node_is_named_by_its_perf_map(profd, start, need_node, unreadable):
    start(*unreadable(need_node()), *NODE_MAP, SOURCES / "shop.js", 1.5).go().wait()
    stacks = profd.finish("app")
    assert stacks.whole_share() >= 0.99, stacks
    assert stacks.matching(r"node::Start.*;serve;price(;|$)") > stacks.total / 20, stacks
    assert stacks.matching(r"node::Start.*;serve;takeStock;") > stacks.total / 20, stacks
    assert stacks.share("[jit]") < 0.02
    assert "--perf-basic-prof" not in report(profd)
    lines = profd.ctl("functions", "--slots", "0-", "--format", "tsv").stdout
    assert re.search(rf"\tprice\t{re.escape(str(SOURCES))}/shop.js\t6\t", lines)


@pytest.mark.matrix
def test_nodes_jitdump_names_code_once_node_has_written_it_out(profd, start, need_node, unreadable):
    script = """
        function spin() { for (let i = 0; i < 1e6; i++); }
        spin();
        for (let i = 0; i < 8000; i++) new Function(`return ${i}`)();
        while (process.cpuUsage().user < 100e6) spin();
    """
    start(*unreadable(need_node()), *NODE_DUMP, "--no-opt", "--no-sparkplug", "-e", script)
    profd.wait_slot("app", 0)
    wait_until(lambda: profd.folded("app").count("spin") > 50, "samples in spin")


@pytest.mark.matrix
def test_an_unreadable_node_without_its_flags_gets_a_hint(profd, start, need_node, unreadable):
    start(*unreadable(need_node()), SOURCES / "shop.js", 0.3).go().wait()
    assert profd.finish("app").share("[jit]") > 0.1
    assert "start Node with --perf-basic-prof --interpreted-frames-native-stack" in report(profd)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The end of a `java` command line, but for the seconds."""
    classes = tmp_path_factory.mktemp("classes")
    run("javac", "-d", classes, SOURCES / "Shop.java")
    own_frame = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shop::price"]
    return ["-XX:-UsePerfData", *own_frame, "-cp", classes, "Shop"]


@IN_TIME
def test_the_jvms_flags_change_no_frame_and_its_perf_map_is_left_alone(profd, start, shop):
    process = start("java", FRAME_POINTERS, f"-agentpath:{JVM_LIBRARY}", *shop, 100).go()
    profd.wait_for_frame("app", "Shop.main;Shop.price")
    profd.wait_more_samples("app", 500)
    assert not has_open_map(profd, process)
    stacks = profd.finish("app")
    assert not stacks.count(PRICE) and not stacks.count("Shop.price", "Shop.price"), stacks
    assert not stacks.count("Shop.main", "Shop.main"), stacks
    assert "Note:" not in report(profd)


@pytest.mark.matrix
@pytest.mark.alone  # It needs 12 s of CPU time.
def test_an_unreadable_jvm_reaches_its_root_with_names(profd, start, shop, need_jvm, unreadable):
    """Some stacks are cut in the interpreter, in adapters and while code is deoptimised: up to 5%
    while the JVM warms up, which can take two seconds, and 0.4% after that."""
    java = unreadable(need_jvm())
    start(*java, FRAME_POINTERS, f"-agentpath:{JVM_LIBRARY}", *shop, 12).go().wait()
    stacks = profd.finish("app")
    assert stacks.whole_share() >= 0.99, stacks
    assert stacks.matching(rf"JavaCalls::call_helper;.*{re.escape(PRICE)}") > stacks.total / 20
    assert stacks.share("[jit]") < 0.02
    assert "start the JVM" not in report(profd)


@pytest.mark.parametrize(
    "request_",
    [
        pytest.param(["Compiler.perfmap"], marks=pytest.mark.matrix),
        ["JVMTI.agent_load", JVM_LIBRARY],
    ],
)
def test_an_unreadable_jvm_gets_hints_and_then_names(
    profd, start, shop, need_jvm, unreadable, request_
):
    process = start(*unreadable(need_jvm()), *shop, 100).go()
    assert process.popen.stdout.readline() == b"ready\n"
    profd.wait_slot("app", 0)
    wait_until(lambda: f"start the JVM with {FRAME_POINTERS}" in report(profd), "the first hint")
    hint = wait_until(lambda: re.search(r"-agentpath:(\S+)", report(profd)), "the second hint")
    assert os.path.samefile(hint[1], JVM_LIBRARY)

    try:
        run("jcmd", process.pid, *request_)
        wait_until(lambda: profd.folded("app").count(PRICE) > 20, "names")
        assert has_open_map(profd, process)
    finally:
        Path(f"/tmp/.java_pid{process.pid}").unlink(missing_ok=True)
