"""Code in anonymous memory: generated, with each kind of frame, or moved there from its file."""

import os
import shutil

import pytest

from harness.results.stacks import (
    MAIN,
    NOT_THE_SHELL,
    assert_stacks,
    assert_whole,
    matches,
    not_started,
)
from harness.waiting import wait_until
from harness.workloads import FRAME_POINTERS, build_workload

CALLED = f"{MAIN};run;call_once;[jit]"
LEAVES = ["frameless", "in_prologue", "in_epilogue"]
CALLERS = ["small_frame", "large_frame", "pointer_reused", "aligned_frame", "jumps_back"]
CALLERS += ["with_pointer", "without_pointer"]


def assert_exactly(stacks, *patterns, rare=None):
    """Each pattern is seen, and every stack with generated code is one of them, to its leaf, or
    else the `rare` one."""
    generated = [stack for stack in stacks.counts if "[jit]" in stack]
    allowed = [*patterns, rare] if rare else patterns
    assert not [s for s in generated if not any(matches(p, s) for p in allowed)], stacks
    assert all(any(matches(p, s) for s in generated) for p in patterns), stacks


@pytest.mark.parametrize("flags", [[], [FRAME_POINTERS]], ids=["bare", "pointers"])
def test_generated_code_has_its_callers_whatever_its_frame(flags, start, recording_of):
    """Each kind replaces the last at the same address, so a rule that was kept would be wrong. The
    daemon walks the samples of a kind's first turn, and BPF most of those of its second."""
    kinds = [kind for kind in LEAVES + CALLERS for _ in range(2)]
    process = start(build_workload("stacks/generated", *flags), *kinds)
    recording = recording_of(process)
    for _ in kinds:
        process.turn(0.03)
        recording.end_stretch()
    for kind, stacks in zip(kinds, recording.finish("--no-kernel"), strict=False):
        assert_exactly(stacks, CALLED, *([f"{CALLED};callee"] if kind in CALLERS else []))


def test_bpf_needs_no_help_with_a_frame_that_it_has_met(start, recording_of):
    """The ring has no room for a copy of the stack with each of these samples."""
    process = start(build_workload("stacks/generated"), "small_frame")
    recording = recording_of(process)
    process.turn(0.1)
    recording.end_stretch()
    with recording.daemon_stopped():
        process.turn(0.6)
    stacks = recording.finish("--no-kernel")[-1]
    assert stacks.matching(r"^_start;.*;main;run;call_once;\[jit\]") > 0.9 * stacks.total > 300


@pytest.mark.parametrize("flags", [[], [FRAME_POINTERS]], ids=["bare", "pointers"])
def test_a_frame_that_cannot_be_told_is_cut_with_advice(flags, start, recording_of):
    process = start(build_workload("stacks/generated", *flags), "unclear")
    recording = recording_of(process)
    process.turn(0.1)
    recording.end_stretch()
    process.turn(0.1)
    for stacks in recording.finish("--no-kernel"):
        # At the code's first instruction and its last, the frame can be told.
        assert_exactly(stacks, "[truncated];[jit]", "[truncated];[jit];callee", rare=CALLED)
    report = recording.daemon.ctl("dump", recording.name, "--slots", "0-").stdout
    assert "have the program keep frame pointers" in report
    assert "-fasynchronous-unwind-tables" not in report


def test_the_work_on_code_that_cannot_be_followed_is_bounded(start, recording_of):
    process = start(build_workload("stacks/generated"), "unclear")
    recording = recording_of(process, frequency=1999)
    note = "working out the frames of JIT code has used up its share"

    def has_note():
        process.turn(0.3)
        recording.end_stretch()
        return note in recording.daemon.ctl("dump", recording.name, "--slots", "0-").stdout

    wait_until(has_note, "the daemon to stop following the code")


def test_a_switch_is_not_taken_for_a_tail_call(start, recording_of):
    process = start(build_workload("stacks/generated"), "switches")
    recording = recording_of(process)
    process.turn(0.1)
    [stacks] = recording.finish("--no-kernel")
    assert stacks.count("[jit]") > 20
    assert stacks.count("litter", "[jit]") == 0
    assert stacks.count("[jit]") == stacks.count("[truncated]", "[jit]") + stacks.count(
        "call_once", "[jit]"
    )


def moved_by(how):
    library = build_workload("stacks/mover", "-shared", "-fPIC")
    return ["env", f"MOVER={how}", f"LD_PRELOAD={library}"]


@pytest.mark.parametrize("older", [False, True], ids=["seen", "older"])
@pytest.mark.parametrize(
    ("how", "flags"),
    [
        ("fixed", []),
        ("remap", ["-fuse-ld=lld"]),
        ("shared", ["-no-pie", "-Wl,-z,noseparate-code,-z,max-page-size=0x200000"]),
        ("part", ["-falign-functions=1024"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_moved_code_keeps_its_file(how, flags, older, folder, start, recording_of):
    command = [*moved_by(how), shutil.copy(build_workload("stacks/twin", *flags), folder)]
    process = start(*(command if older else not_started(*command)))
    recording = recording_of(process)
    process.turn(0.03)
    process.turn(0.03)
    recording.end_stretch()
    process.turn(0.03)
    for stacks in recording.finish("--no-kernel", *NOT_THE_SHELL):
        assert_stacks(stacks, f"{MAIN};work;first;spin")
        assert_whole(stacks)


def test_moved_code_keeps_a_file_that_was_deleted(folder, start, recording_of):
    program = shutil.copy(build_workload("stacks/twin"), folder)
    process = start(*moved_by("remap"), program)
    os.unlink(program)
    recording = recording_of(process)
    process.turn(0.05)
    [stacks] = recording.finish("--no-kernel")
    assert_stacks(stacks, f"{MAIN};work;first;spin")


def test_generated_code_in_the_place_of_a_library_is_not_taken_for_it(start, recording_of):
    library = build_workload("stacks/twin", "-shared", "-fPIC")
    process = start(*not_started(build_workload("stacks/successor"), library))
    recording = recording_of(process)
    process.turn(0)
    process.turn(0.05)
    [stacks] = recording.finish("--no-kernel")
    assert_exactly(stacks, f"{MAIN};run;[jit]")
    assert stacks.count("work") == 0
