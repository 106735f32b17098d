"""Reports on a real JVM and a real Node, read as someone on call would."""

import csv
import json
import shutil
import subprocess

import pytest

from harness import TESTS
from harness.profctl import profctl, run
from harness.runtimes import ON_PATH, build_java, runtime_file, with_file
from harness.waiting import wait_until

SOURCES = TESTS / "workloads/on_call"
DEPOT = "com.shop.Depot"
GC = "[garbage collection]"
RESTING = ["ThreadPoolExecutor.getTask", "[waiting for work]", "waitForReferencePendingList"]


@pytest.fixture
def start(profd, spawn):
    def start(*command, wall="--wall"):
        process = spawn(*command, stdout=subprocess.PIPE)
        profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999, wall)
        assert process.popen.stdout.readline() == b"ready\n"
        profd.wait_slot("app", 0)

    return start


def depot(*options):
    return ["-XX:-UsePerfData", "-Xmx64m", *options, "-cp", build_java("on_call/Depot.java"), DEPOT]


def text(profd, view, *options):
    return profd.ctl(view, "app", "--slots", "0-", *options).stdout


def rows(profd, view, *options):
    table = text(profd, view, "--format", "tsv", *options)
    return list(csv.DictReader(table.splitlines(), delimiter="\t"))


def wait_for_text(profd, wanted, view):
    wait_until(lambda: wanted in text(profd, view, "--limit", "0%"), wanted)


def wait_for_waiter(profd, *frames):
    wait_until(lambda: profd.folded("app", "--measure", "wait").count(*frames), ";".join(frames))


def idle_paths(profd):
    return " ".join(row["path"] for row in rows(profd, "waits") if row["state"] == "idle")


def own_rows(profd, file):
    return [row for row in rows(profd, "functions") if row["file"].endswith(file)]


def test_java(profd, start, need_jvm, folder):
    start(need_jvm().program, *depot())
    for frame in (GC, "[JIT compilation]"):
        profd.wait_for_frame("app", frame)
    wait_for_waiter(profd, f"{DEPOT}.book", "[contended monitor]")
    wait_for_waiter(profd, f"{DEPOT}.fetch")
    wait_until(lambda: all(name in idle_paths(profd) for name in RESTING), "the idle threads")
    wait_for_text(profd, "Depot.java:~17", "lines")
    wait_for_text(profd, "Depot.price(long)", "functions")
    stacks = profd.finish("app")

    assert not stacks.matching(rf"(JavaCalls::|call_stub).*{DEPOT}|{DEPOT}\.price\("), stacks
    native = profd.folded("app", "--native")
    assert native.matching(f"JavaCalls::call_helper;.*{DEPOT}.main") and not native.count(GC)
    only = profd.folded("app", "--java-only")
    assert only.count(GC) == stacks.count(GC) and only.matching(f"^{DEPOT}.main;{DEPOT}.price$")
    prices = [row for row in own_rows(profd, "Depot.java") if row["function"] == f"{DEPOT}.price"]
    assert sorted(row["detail"] for row in prices) == ["(int)", "(long)"]

    locks = [row for row in rows(profd, "waits") if row["reason"] == "lock"]
    for held in ("book", "fetch"):
        states = {row["state"] for row in locks if row["function"] == f"{DEPOT}.{held}"}
        assert states and "idle" not in states, locks

    assert "--source-dir takes the project's folder" in text(profd, "lines")
    package = folder / "project [1]/depot/src/main/java/com/shop"
    package.mkdir(parents=True)
    shutil.copy(SOURCES / "Depot.java", package)
    assert "seed * 31 + i" in text(profd, "lines", "--source-dir", folder / "project [1]")

    text(profd, "dump", "-o", folder / "saved.profd")
    saved = profctl("functions", "--dir", folder / "saved.profd", "--limit", 0).stdout
    assert "Depot.price(int)" in saved and "Depot.java:~17" in saved and GC in saved
    for picture in ("svg", "html", "dot"):
        assert "price(int)" in text(profd, "dump", "--format", picture)
    assert "java_unread" in profd.target("app")


def test_node(profd, start, need_node):
    start(need_node().program, SOURCES / "depot.js")
    for frame in (f"restock;{GC}", "[JIT compilation]", "deflate"):
        profd.wait_for_frame("app", frame)
    anonymous = ["(anonymous) depot.js:11", "(anonymous) depot.js:15"]
    for name in anonymous:
        wait_for_text(profd, name, "hotpath")
    stacks = profd.finish("app")

    assert stacks.matching("serve;pack;.*deflate") and stacks.count("serve", "(anonymous)")
    assert not stacks.matching("(v8::|node::|Builtins_).*;serve|;serve;.*(v8::|node::|Builtins_)")
    assert profd.folded("app", "--native").matching("node::.*;serve;")
    only = profd.folded("app", "--js-only")
    assert only.count(GC) == stacks.count(GC) and not only.count("deflate")
    assert "seed * 31 + i" in text(profd, "lines")
    assert {row["reason"] for row in rows(profd, "waits") if row["state"] == "stuck"} <= {
        "runnable"
    }
    exported = json.loads(text(profd, "dump", "--format", "speedscope"))["shared"]["frames"]
    assert {11, 15} <= {frame.get("line") for frame in exported if frame["name"] == "(anonymous)"}


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "collector"),
    [
        ("8", "Parallel"),
        ("8", "ConcMarkSweep"),
        (ON_PATH, "Serial"),
        ("21", "Z"),
        ("25", "Parallel"),
        ("25", "Shenandoah"),
    ],
)
def test_each_collector_is_recognised(profd, start, need_jvm, version, collector):
    start(need_jvm(version).program, *depot(f"-XX:+Use{collector}GC"), wall="--no-wall")
    wait_until(lambda: profd.folded("app").count(GC) > 20, "collections")
    stacks = profd.finish("app")
    assert not stacks.matching(r"\.price;\[garbage"), stacks


@pytest.mark.matrix
def test_a_stripped_jvms_threads_are_known_by_name(profd, start, need_jvm, folder):
    jvm = need_jvm("21")
    run("strip", "-o", folder / "libjvm.so", runtime_file(jvm))
    start(*with_file(jvm, folder / "libjvm.so"), *depot("-XX:+UseG1GC"))
    for frame in (GC, "[JIT compilation]"):
        profd.wait_for_frame("app", frame)
    wait_for_waiter(profd, "[waiting for work]")
    assert not profd.folded("app", "--native").matching("CompileBroker")
