"""Go programs, which have their rules and names in .gopclntab, and change stacks all the time."""

import os
import re

import pytest

from harness import BUILD, TESTS
from harness.profctl import run
from harness.results.stacks import not_started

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
    r"main\._Cfunc_in_c": MAIN + r"[^;]+;main\._Cfunc_in_c",
    r"main\.called_back": MAIN + r".*runtime\.asmcgocall.*runtime\.cgocallback.*;main\.called_back",
}


def compile_switches(build, program):
    go = os.environ.get("PROFD_TEST_GO") if "recent" in build else "go"
    if not go:
        pytest.skip("needs Go 1.21 or later in PROFD_TEST_GO; tests/with-tools sets it")
    sources = ["switches.go", *(["switches_cgo.go"] if "cgo" in build else [])]
    env = {**os.environ, "GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": "", "GOTOOLCHAIN": "local"}
    env |= {"CGO_ENABLED": "1", "CC": "gcc"}
    folder = TESTS / "workloads/stacks"
    run(go, "build", *BUILDS[build], "-o", program, *sources, cwd=folder, env=env, timeout=600)
    return program


@pytest.mark.parametrize(
    "build", [pytest.param(b, marks=pytest.mark.matrix) if "recent" in b else b for b in BUILDS]
)
def test_stacks_are_whole_and_true(build, folder, start, recording_of):
    process = start(*not_started(compile_switches(build, folder / "switches")))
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
