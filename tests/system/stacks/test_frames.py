"""Each kind of frame, in a program without frame pointers."""

import pytest

from harness import TESTS
from harness.results.stacks import MAIN, assert_stacks, assert_whole
from harness.workloads import build_workload

SIGNAL = "raise_for;**"
ALTERNATE = f"on_alternate_stack;{SIGNAL};outer_handler;{SIGNAL};handler;spin"
UNDER_MAIN = {
    "with_alloca": "with_alloca;spin",
    "realigned": "realigned;spin",
    "realigned_with_alloca": "realigned_with_alloca;with_stack_argument;spin",
    "no_return": "no_return;give_up;last_words;spin",
    "in_handler": f"in_handler;{SIGNAL};handler;spin",
    "on_alternate_stack": ALTERNATE,
    "after_fault": "after_fault;faults_at_once;*;fault_handler;spin",
    "in_vfork_child": "in_vfork_child;spin",
}


@pytest.fixture(scope="module")
def frames():
    return build_workload("stacks/frames", str(TESTS / "workloads/stacks/odd_rules.S"))


@pytest.mark.parametrize("kind", UNDER_MAIN)
def test_a_frame_leads_to_its_callers(kind, frames, both_walks):
    for stacks in both_walks(frames, kind):
        assert_stacks(stacks, f"{MAIN};{UNDER_MAIN[kind]}")
        assert_whole(stacks)


def test_a_thread_has_a_root_of_its_own(frames, both_walks):
    for stacks in both_walks(frames, "in_thread"):
        assert_stacks(stacks, "*;*;thread_main;spin")
        assert_whole(stacks)


def test_a_thread_is_whole_before_its_first_instruction(frames, start, recording_of):
    process = start(frames, "starting_threads")
    recording = recording_of(process, frequency=1999)
    process.turn(0.2)
    [stacks] = recording.finish()
    assert stacks.matching(r"ret_from_fork") > 0, stacks
    assert_whole(stacks)


@pytest.mark.parametrize(
    ("kind", "callees"), [("large", "spin"), ("far_down_then_alternate_stack", ALTERNATE)]
)
def test_a_large_frame_hides_no_caller(kind, callees, frames, both_walks):
    # The ring has room for only six copies of the largest size.
    for stacks in both_walks(frames, kind, turn_s=0.0035):
        assert_stacks(stacks, f"{MAIN};{kind};{callees}")
        assert_whole(stacks)


def test_rules_that_are_unknown_or_rare_are_followed(frames, both_walks):
    functions = ["has_unknown_operation", "has_unknown_expression", "has_indexed_frame"]
    for stacks in both_walks(frames, "odd_rules"):
        assert_stacks(stacks, *(f"{MAIN};odd_rules;{function};spin" for function in functions))


def test_a_frame_with_no_way_up_cuts_only_its_own_stacks(frames, both_walks):
    for stacks in both_walks(frames, "no_way_up", "plain"):
        assert_stacks(stacks, "[truncated];hides_its_caller;spin", f"{MAIN};plain;spin")


@pytest.mark.parametrize(
    ("kind", "leaf"), [("in_plt", r"[^;]*@plt"), ("in_vdso", r"\w*clock_gettime;[^;]*vdso[^;]*")]
)
def test_stubs_and_the_vdso_lead_to_their_callers(kind, leaf, frames, both_walks):
    for stacks in both_walks(frames, kind, turn_s=0.05):
        assert stacks.matching(f"^_start;.*;main;{kind};{leaf}$") > 0, stacks
        assert_whole(stacks)


@pytest.mark.parametrize(("kind", "call"), [("in_system_call", "read"), ("in_vfork", "vfork")])
def test_kernel_frames_follow_the_stack_that_made_the_call(kind, call, frames, both_walks):
    # From glibc 2.41, a call that can be cancelled goes through helpers of libc's own.
    in_libc = rf"_*{call}(;\[libc\.so[^;]*|;\w*syscall_cancel\w*)*"
    for stacks in both_walks(frames, kind, turn_s=0.03, kernel=True):
        entry = rf"^_start;.*;main;{kind};{in_libc};entry_SYSCALL_64\w*_\[k\];do_syscall_64_\[k\];"
        assert stacks.matching(entry) > 0, stacks
        assert_whole(stacks)
