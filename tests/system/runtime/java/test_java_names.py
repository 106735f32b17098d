"""The names, files and lines of Java's methods, and what happens if a JVM cannot be read."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from harness import TESTS
from harness.profctl import run
from harness.results.stacks import Recording, Turns
from harness.results.walkers import walked_slots, warm_recording
from harness.runtimes import ON_PATH, build_java
from harness.waiting import wait_until

CART, CHURN = "java_names/Cart.java", "java_names/Churn.java"
MADV_PAGEOUT = 21
QUIET = ["-Xmx64m", "-XX:-UsePerfData", "-XX:CompileCommand=quiet"]
# In the foreground, the compilers have finished when the program says that it is ready.
CART_OPTIONS = [*QUIET, "-Xbatch", "-XX:CompileCommand=dontinline,*::burn"]


def start(spawn, *command):
    process = spawn(*command, stdout=subprocess.PIPE)
    assert process.popen.stdout.readline() == b"ready\n"
    return process


def start_cart(spawn, java, *options):
    return start(spawn, java, *CART_OPTIONS, *options, "-cp", build_java(CART), "com.shop.Cart")


def line_of(text):
    lines = (TESTS / "workloads" / CART).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if text in line)


def report(profd, *arguments, slots="0-"):
    return json.loads(profd.ctl(*arguments, "--slots", slots, "--format", "json").stdout)


def test_a_known_split_by_method_and_by_line(profd, spawn, jvm):
    check_split(profd, start_cart(spawn, jvm.program))


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["8", "25"])
def test_the_interpreter_has_the_same_split(profd, spawn, need_jvm, version):
    check_split(profd, start_cart(spawn, need_jvm(version).program, "-Xint"))


def check_split(profd, cart):
    profd.ctl("enable", "app", "--pid", cart.pid, "--frequency", 9999)
    profd.wait_slot("app", 0)
    # Of 10,000 samples, 3 points are 6 standard deviations.
    wait_until(lambda: profd.folded("app").count("com.shop.Cart.serve") > 10000, "samples")
    stacks = profd.finish("app")
    total = stacks.count("com.shop.Cart.main", "com.shop.Cart.serve")

    def share(*methods):
        return stacks.count(*(f"com.shop.Cart{method}" for method in methods)) / total

    assert share(".serve", ".price", ".burn") == pytest.approx(0.6, abs=0.03), stacks
    through_lambda = (".serve", "$$Lambda.applyAsInt", ".lambda$static$0", ".größe𝛑", ".burn")
    assert share(*through_lambda) == pytest.approx(0.4, abs=0.03), stacks

    rows = report(profd, "lines", "app", "--limit", "0%")
    by_line = Counter()
    for row in rows:
        if row["file"] == "com/shop/Cart.java":
            by_line[row["line"]] += row["total_samples"] / total
    for percent in (30, 20, 10):
        assert by_line[line_of(f"price {percent}")] == pytest.approx(percent / 100, abs=0.03), rows

    functions = report(profd, "dump", "app")["functions"]
    overloads = {f["detail"]: f["line"] for f in functions if f["name"] == "com.shop.Cart.price"}
    assert overloads == {
        "(int)": line_of("price 30"),
        "(long, java.lang.String[])": line_of("price 10"),
    }


def guests_by_caller(profd):
    """Counts the samples of each pair of a viaN() and the source file of a method below it."""
    dump = report(profd, "dump", "app", "--thread", "main")
    callers, pairs = [], Counter()
    for node in dump["call_tree"]:
        function = dump["functions"][node["function"]]
        above = None if node["parent"] is None else callers[node["parent"]]
        callers.append(function["name"][-1] if "Churn.via" in function["name"] else above)
        if above and function["name"].startswith("Churn$Guest."):
            pairs[above, function["file"]] += node["total_samples"]
    return pairs


@pytest.mark.parametrize(
    ("version", "how"),
    [
        (ON_PATH, "unloaded"),
        *(
            pytest.param(version, how, marks=pytest.mark.matrix)
            for version in ("8", "25")
            for how in ("unloaded", "redefined")
        ),
    ],
)
def test_a_class_does_not_get_the_names_of_the_last_one_at_its_address(
    profd, spawn, folder, need_jvm, version, how
):
    jvm = need_jvm(version)
    classes = build_java(CHURN)
    with zipfile.ZipFile(folder / "agent.jar", "w") as jar:
        manifest = "Premain-Class: Churn\nCan-Redefine-Classes: true\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
    agent = [f"-javaagent:{folder}/agent.jar"] if how == "redefined" else []
    options = [*QUIET, "-XX:+UseSerialGC", "-Xbatch", *agent]
    process = start(spawn, jvm.program, *options, "-cp", classes, "Churn", classes)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 4999)
    profd.wait_slot("app", 0)
    wait_until(lambda: guests_by_caller(profd).total() > 1000, "samples of many classes")
    profd.ctl("disable", "app")
    assert set(guests_by_caller(profd)) == {(n, f"File{n}.java") for n in "012"}


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["21", "25"])  # In these, each collection frees code.
def test_a_copied_stack_does_not_get_the_names_of_later_code(
    profd, spawn, folder, need_jvm, version
):
    classes = build_java("java_names/Twins.java", "java_frames/Turns.java")
    options = [*QUIET, "-XX:+UseSerialGC", "-Xbatch", "-XX:TieredStopAtLevel=1"]
    options += ["-XX:ReservedCodeCacheSize=3m", "-XX:NmethodSweepActivity=2000"]
    options += ["-XX:CompileCommand=exclude,*::via*", "-cp", f"{classes}:{folder}"]
    process = Turns(need_jvm(version).program, *options, "Twins", classes, folder)
    try:
        recording = Recording(profd, process.pid, frequency=99)
        with recording.daemon_stopped():
            process.turn(0.6)
        recording.end_stretch()
        stacks = recording.finish("--thread", "main")[0]
    finally:
        process.kill()
    calls = [re.search(r"\.via(\d+);[^;]*\.work(\d+)", stack) for stack in stacks.counts]
    assert all(call[1] == call[2] for call in calls if call), stacks
    assert stacks.matching(r"\[unread Java frame\]") > 0, stacks


def page_out(pid, path):
    """Has the kernel reclaim a process's pages of a file."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in maps if line.endswith(str(path))]
    assert ranges
    pidfd = os.pidfd_open(pid)
    for start, end in ranges:
        vector = (ctypes.c_size_t * 2)(int(start, 16), int(end, 16) - int(start, 16))
        assert ctypes.CDLL(None).process_madvise(pidfd, vector, 1, MADV_PAGEOUT, 0) > 0
    os.close(pidfd)


@pytest.fixture
def own_archive(folder, need_jvm):
    """A JVM's command, and its archive. The kernel would spare a file that others have mapped."""
    java = need_jvm(ON_PATH).program
    archive = Path(shutil.copy(java.parents[1] / "lib/server/classes.jsa", folder))
    run("sync", archive)
    return [java, *QUIET, "-Xshare:on", f"-XX:SharedArchiveFile={archive}"], archive


@pytest.mark.matrix
def test_a_method_keeps_its_name_when_the_page_with_that_word_is_reclaimed(profd, own_archive):
    """The JDK has a `main` too, so the word is in the archive. Each collection has it read anew."""
    java, archive = own_archive
    classes = build_java("java_frames/Strings.java", "java_frames/Turns.java")
    process = Turns(*java, "-Xmn2m", "-cp", classes, "Strings")
    try:
        recording = warm_recording(profd, process, 999)
        page_out(process.pid, archive)
        process.turn(0.5)
        stacks = recording.finish("--native", "--no-kernel", "--thread", "main")[-1]
    finally:
        process.kill()
    assert stacks.count("call_stub", "Strings.main") == stacks.count("call_stub") > 100, stacks


@pytest.mark.matrix
def test_the_jdks_names_are_read_after_their_pages_were_reclaimed(profd, spawn, own_archive):
    java, archive = own_archive
    process = start(spawn, *java, "-cp", build_java("java_names/Named.java"), "Named")
    page_out(process.pid, archive)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    slots = walked_slots(profd, "app", "Named.first")
    chain = r"java.lang.Thread.run;.*Named.first"
    wait_until(lambda: profd.folded("app", slots=slots).matching(chain), chain)


def copy_jvm(jvm, folder):
    """Returns the java program and the libjvm.so of a JVM that shares all other files."""
    home, copy = jvm.program.parents[1], folder / "jvm"
    run("cp", "--archive", "--symbolic-link", home, copy)
    library = next(copy.rglob("server/libjvm.so"))
    for path in (copy / "bin/java", library, *copy.rglob("libjli.so")):
        original = path.resolve()
        path.unlink()
        shutil.copy(original, path)
    return copy / "bin/java", library


@pytest.mark.matrix
def test_a_stripped_jvm_is_read(profd, spawn, folder, need_jvm):
    java, library = copy_jvm(need_jvm(ON_PATH), folder)
    run("strip", library)
    process = start_cart(spawn, java)
    assert str(library) in run("cat", f"/proc/{process.pid}/maps").stdout
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    profd.wait_for_frame("app", "com.shop.Cart.main;com.shop.Cart.serve;com.shop.Cart.price")


def expect_note(profd, process, note):
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    profd.wait_slot("app", 0)
    wait_until(lambda: note in report(profd, "dump", "app")["notes"], note)
    stacks = profd.finish("app")
    assert stacks.total and not stacks.matching("com.shop"), stacks


def test_a_missing_field_is_named(profd, spawn, folder, need_jvm):
    jvm = need_jvm(ON_PATH)
    java, library = copy_jvm(jvm, folder)
    library.write_bytes(library.read_bytes().replace(b"_pool_holder\0", b"_pool_keeper\0"))
    lack = "its vmStructs tables lack ConstantPool::_pool_holder"
    expect_note(profd, start_cart(spawn, java), f"Java {jvm.major} has native stacks only: {lack}.")
