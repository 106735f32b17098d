"""Go programs, which have their rules and names in .gopclntab, and change stacks all the time."""

import os
import re

import pytest

from harness import BUILD, TESTS
from harness.profctl import run
from harness.results.stacks import assert_stacks, not_started
from harness.waiting import wait_until

MAIN = r"^runtime\.goexit;runtime\.main;main\.main;"
STRIP = "-ldflags=-s -w"
# Go 1.20 changed the table's layout, and 1.21 the frames of the functions that switch stacks.
BUILDS = {
    "plain": [],
    "stripped": [STRIP],
    "stripped_pie": ["-buildmode=pie", STRIP],
    "cgo": [],
    "cgo_stripped": [STRIP],
    "recent_stripped": [STRIP],
    "recent_cgo_stripped": [STRIP],
}
# Where the first is found, the second must be.
IMPLICATIONS = {
    r"main\.inner": MAIN + r"main\.compute;main\.outer;main\.inner",
    r"main\.tellTime": MAIN + r"main\.tellTime",
    r"main\.allocate": MAIN + r"main\.allocate",
    r"runtime\.copystack": r"^runtime\.goexit;",
    r"main\._Cfunc_in_c": MAIN + r"[^;]+;main\._Cfunc_in_c",
    r"main\.called_back": MAIN + r".*runtime\.asmcgocall.*runtime\.cgocallback.*;main\.called_back",
}


def compile_go(build, program, *sources):
    go = os.environ.get("PROFD_TEST_GO") if "recent" in build else "go"
    if not go:
        pytest.skip("needs Go 1.21 or later in PROFD_TEST_GO; tests/with-tools sets it")
    env = {**os.environ, "GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": "", "GOTOOLCHAIN": "local"}
    env |= {"CGO_ENABLED": "1", "CC": "gcc"}
    folder = TESTS / "workloads/stacks"
    run(
        go,
        "build",
        *BUILDS.get(build, []),
        "-o",
        program,
        *sources,
        cwd=folder,
        env=env,
        timeout=600,
    )
    return program


@pytest.mark.parametrize(
    "build", [pytest.param(b, marks=pytest.mark.matrix) if "recent" in b else b for b in BUILDS]
)
def test_stacks_are_whole_and_true(build, folder, start, recording_of):
    sources = ["switches.go", *(["switches_cgo.go"] if "cgo" in build else [])]
    process = start(*not_started(compile_go(build, folder / "switches", *sources)))
    recording = recording_of(process)
    process.go()
    recording.daemon.wait_more_samples(recording.name, 700)
    [stacks] = recording.finish("--no-kernel")

    # The few instructions in which the runtime is between two stacks have no rule.
    cut = {stack: n for stack, n in stacks.counts.items() if stack.startswith("[truncated]")}
    assert stacks.whole_share() >= 0.99, cut
    for found, expected in IMPLICATIONS.items():
        seen = [stack for stack in stacks.counts if stack not in cut and re.search(found, stack)]
        assert not [stack for stack in seen if not re.search(expected, stack)]
    assert stacks.count("main.inner", "main.leaf") > 0, stacks
    assert (stacks.count("main.called_back", "main.leaf") > 0) == ("cgo" in build), stacks


@pytest.fixture(params=["cgo", pytest.param("recent_cgo", marks=pytest.mark.matrix)])
def turns(request, folder):
    return compile_go(request.param, folder / "turns", "turns.go")


@pytest.mark.parametrize("older", [False, True])
def test_both_walks_lead_back_to_the_goroutine(turns, older, both_walks):
    main = "runtime.goexit;runtime.main;main.main"
    paths = {
        "runtime.copystack": "runtime.goexit;*;main.request;**;main.grow;runtime.morestack",
        "runtime.Stack.func1": f"{main};main.dump;runtime.Stack;runtime.systemstack",
        "main.report": f"{main};main.fault;main.load;runtime.sigpanic",
        "spin_in_c": f"{main};**;main._Cfunc_spin_in_c;runtime.cgocall;runtime.asmcgocall",
    }
    # A copy holds two stacks, and a handler that interrupts the system stack would need three.
    for stacks in both_walks("env", "GODEBUG=asyncpreemptoff=1", turns, older=older):
        for marker, path in paths.items():
            assert_stacks(stacks, path, marker=marker)


def test_a_thread_that_waits_in_c_has_its_go_callers(turns, start, profd):
    profd.ctl("enable", "app", "--pid", start(turns).pid, "--wall")

    def waits():
        profd.wait_more_slots("app", 1)
        stacks = profd.folded("app", "--measure", "wait", "--no-kernel", slots="0-")
        return stacks if stacks.count("runtime.asmcgocall") else None

    assert_stacks(
        wait_until(waits, "the wait to be recorded"),
        "runtime.goexit;runtime.main;main.main;main._Cfunc_next_turn;runtime.cgocall",
        marker="runtime.asmcgocall",
    )


@pytest.mark.matrix
def test_every_step_of_a_recent_runtime_is_true_or_cut():
    go = os.environ.get("PROFD_TEST_GO")
    if not go:
        pytest.skip("needs Go 1.21 or later in PROFD_TEST_GO; tests/with-tools sets it")
    path = os.path.dirname(go) + os.pathsep + os.environ["PATH"]
    run(BUILD / "tests/unit/elf_test_go_steps", env={**os.environ, "PATH": path}, timeout=600)
