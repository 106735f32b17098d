"""HotSpot's step, on programs whose call graphs are known."""

import re
from itertools import pairwise

import pytest

from harness.results.stacks import Recording, Turns
from harness.results.walkers import warm_recording
from harness.runtimes import build_java, find_jvm
from harness.waiting import wait_until
from harness.workloads import build_workload

FREQUENCY = 4999
OWN_CODE = r"Graph\.run|(Virtual|Digest|Failures|Strings)\.work"
TURNS = "java_frames/Turns.java"
# Without inlining, most of the time goes into prologues, epilogues and stubs.
NO_INLINING = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Graph*::*"]
COLD = "-XX:CompileCommand=exclude,Graph::tiny_b_cold"


def graph_command(jvm, *options):
    include = find_jvm().program.parents[1] / "include"
    flags = ["-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"]
    library = build_workload("java_frames/graph_jni", *flags)
    classes = build_java("java_frames/Graph.java", TURNS)
    return [jvm.program, "-Xmx64m", *NO_INLINING, COLD, *options, "-cp", classes, "Graph", library]


def virtual_command(jvm, *options):
    classes = build_java("java_frames/Virtual.java", TURNS, jvm=jvm)
    no_inlining = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Virtual::*"]
    return [jvm.program, "-Xmx32m", *no_inlining, *options, "-cp", classes, "Virtual"]


def caller_of(method):
    return "main" if method == "run" else method.rpartition("_")[0] or "run"


def is_true(stack):
    """Each of Graph's methods is directly under its caller, or only libraries' code is between."""
    frames = stack.split(";")
    own = [(i, f.rpartition(".")[2]) for i, f in enumerate(frames) if re.match(r"Graph[.$]", f)]
    if own and frames[0] != "[truncated]" and own[0][1] not in ("main", "<clinit>"):
        return False
    return all(
        caller == caller_of(callee) and (j == i + 1 or callee in ("handles_a", "jni_out_back"))
        for (i, caller), (j, callee) in pairwise(own)
    )


def false_stacks(stacks):
    return {stack: n for stack, n in stacks.counts.items() if not is_true(stack)}


def record(daemon, command, n_samples):
    """At least that many samples of the program's own code, all taken with the walker in place."""
    process = Turns(*command)
    try:
        recording = warm_recording(daemon, process, FREQUENCY)
        first = f"{recording.first_slots[1]}-"

        def has_enough():
            process.turn(1.5 * n_samples / FREQUENCY)
            recording.end_stretch()
            return daemon.folded(recording.name, slots=first).matching(OWN_CODE) >= n_samples

        wait_until(has_enough, f"{n_samples} samples")
        daemon.ctl("disable", recording.name)
        return daemon.folded(recording.name, "--native", "--no-kernel", slots=first)
    finally:
        process.kill()


def check_graph(stacks):
    broken = false_stacks(stacks)
    # A frame that is marked as unread breaks the chain too, but honestly. That must be rare.
    false = [stack for stack in broken if not re.search(r"\[unread Java frame\];", stack)]
    assert not false, "\n".join(false)
    assert sum(broken.values()) <= stacks.total / 500, "\n".join(broken)
    # About one in 1,000 is cut, mostly while the JVM deoptimises.
    assert stacks.whole_share() >= 0.99, [s for s in stacks.counts if s.startswith("[truncated]")]
    through_jni = (
        r"Graph\.jni;Graph\.jni_out;Java_Graph_jni_1out;jni_CallStaticIntMethod;"
        r"([^;]+;)*JavaCalls::call_helper;call_stub;Graph\.jni_out_back"
    )
    called_back = [s for s in stacks.counts if "Graph.jni_out_back" in s and s not in broken]
    assert all(re.search(f"{through_jni}|^\\[truncated]", s) for s in called_back), called_back
    for part in ("tiny", "many", "stubs", "heap", "fail", "locked", "handles", "jni", "storm"):
        assert stacks.count("call_stub", "Graph.main", "Graph.run", f"Graph.{part}"), part


def test_no_frame_is_skipped_or_made_up_between_methods(profd, need_jvm):
    stacks = record(profd, graph_command(need_jvm()), 5000)
    check_graph(stacks)
    assert stacks.count("Graph.jni_out", "Java_Graph_jni_1out")
    assert stacks.matching(r"Graph\.stubs_copy;.*_arraycopy$")


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "options"),
    [
        ("8", "-XX:+UseParallelGC"),
        ("11", "-Xint"),
        ("17", "-XX:+UseShenandoahGC -XX:+PreserveFramePointer"),
        ("21", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=3m -XX:+UseSerialGC"),
        ("25", "-XX:+UseZGC"),
    ],
)
def test_the_graph_holds_however_the_jvm_runs_it(profd, need_jvm, version, options):
    check_graph(record(profd, graph_command(need_jvm(version), *options.split()), 5000))


@pytest.mark.alone  # The copies must not grow too old to be read.
def test_the_graph_holds_in_copied_stacks(profd, jvm):
    """The storm is left out, since its code is really gone by then. More samples would not fit
    into the ring."""
    process = Turns(*graph_command(jvm), "tiny,many,stubs,heap,fail,locked,handles,jni")
    try:
        process.turn(0.5)
        recording = Recording(profd, process.pid, 99)
        with recording.daemon_stopped():
            process.turn(0.35)
        recording.end_stretch()
        stacks = recording.finish("--native", "--no-kernel", "--thread", "main")[0]
    finally:
        process.kill()
    assert not false_stacks(stacks)
    assert stacks.count("call_stub", "Graph.main") > 0.7 * stacks.total, stacks


def test_intrinsics_that_move_the_stack_pointer_have_their_callers(profd, jvm):
    classes = build_java("java_frames/Strings.java", TURNS)
    options = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet"]
    options += ["-XX:CompileCommand=dontinline,Strings::*", "-cp", classes]
    stacks = record(profd, [jvm.program, *options, "Strings"], 5000)
    leaf = r"Strings\.(compare|find|findConstant|compress|encode)\b"
    chain = rf"call_stub;Strings\.main;Strings\.work;{leaf}(?!.*;Strings\.)"
    assert stacks.matching(chain) == stacks.matching(leaf) > 2500, "\n".join(
        stack.partition("call_helper;")[2] or stack
        for stack in stacks.counts
        if re.search(leaf, stack) and not re.search(chain, stack)
    )


@pytest.mark.matrix
def test_compiled_code_may_call_the_interpreters_entry_of_an_intrinsic(profd, need_jvm):
    """That happens if Math was unknown to the class when the caller was compiled."""
    options = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=compileonly,Graph::*"]
    stacks = record(profd, [*graph_command(need_jvm("20"), *options), "stubs"], 2000)
    assert not false_stacks(stacks)
    assert stacks.whole_share() >= 0.99, stacks
    assert stacks.count("Graph.stubs", "Graph.stubs_math", "libmPow"), stacks


@pytest.mark.matrix
def test_an_exception_that_is_being_forwarded_has_its_callers(profd, need_jvm):
    classes = build_java("java_frames/Failures.java", TURNS)
    options = ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-StackTraceInThrowable", "-cp", classes]
    stacks = record(profd, [need_jvm("25").program, *options, "Failures"], 5000)
    stub = "forward_exception"
    chain = rf"call_stub;Failures\.main;Failures\.work;Failures\.attempt;{stub}"
    assert stacks.matching(chain) >= 0.9 * stacks.matching(stub) > 0, stacks


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["21", "25"])
def test_the_compilers_own_stubs_have_their_callers(profd, need_jvm, version):
    classes = build_java("java_frames/Digest.java", TURNS)
    options = ["-Xbatch", "-XX:-TieredCompilation", "-cp", classes]
    stacks = record(profd, [need_jvm(version).program, *options, "Digest"], 1000)
    assert stacks.whole_share() >= 0.99, stacks
    assert stacks.matching(r"Digest\.main;Digest\.work;.*sha256_implCompress") > 500, stacks


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("version", "options", "is_followed"),
    [
        ("22", "-XX:-UseCompressedOops -Xint", True),
        ("25", "-XX:+UseG1GC -XX:+UseCompactObjectHeaders", True),
        ("21", "-XX:+UseZGC", False),
    ],
)
def test_a_virtual_thread_has_its_frozen_frames_or_a_mark(
    profd, need_jvm, version, options, is_followed
):
    stacks = record(profd, virtual_command(need_jvm(version), *options.split()), 3000)
    carrier = r"^(?!\[truncated).*ForkJoinPool\.runWorker;.*Continuation\.run;[^;]*enterSpecial;"
    chain = r"(Virtual\.even;Virtual\.odd;Virtual\.third;){50}Virtual\.even;Virtual\.bottom;"
    whole = stacks.matching(rf"{carrier}.*Virtual\.task;{chain}Virtual\.work")
    marked = stacks.matching(rf"{carrier}\[unread Java frame\];.*Virtual\.work")
    cut = stacks.matching(r"^\[truncated\].*Virtual\.work")
    assert whole + marked + cut == stacks.count("Virtual.work") > 100 * cut
    assert whole > marked if is_followed else marked > whole
