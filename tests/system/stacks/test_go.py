"""Go programs, which have their rules and names in .gopclntab, and change stacks all the time."""

import os
import re

import pytest

from harness import BUILD, TESTS
from harness.profctl import run
from harness.stacks import not_started

MAIN = r"^runtime\.goexit;runtime\.main;main\.main;"
STRIP = "-ldflags=-s -w"
BUILDS = {
    "plain": ([], False),
    "stripped": ([STRIP], False),
    "stripped_pie": (["-buildmode=pie", STRIP], False),
    "cgo": ([], True),
    "cgo_stripped": ([STRIP], True),
}
# Where the first is found, the second must be.
PURE = {
    r"main\.inner;": MAIN + r"main\.compute;main\.outer;main\.inner;",
    r"main\.tellTime": MAIN + r"main\.tellTime",
    r"main\.allocate": MAIN + r"main\.allocate",
}
WITH_C = {
    r"runtime\.asmcgocall;": MAIN + r".*runtime\.asmcgocall;",
    r"main\.called_back": MAIN
    + r".*runtime\.asmcgocall;.*runtime\.cgocallback.*;main\.called_back",
}


@pytest.mark.parametrize("build", BUILDS)
def test_stacks_are_whole_and_true(build, folder, start, recording_of):
    flags, has_c = BUILDS[build]
    sources = ["switches.go", *(["switches_cgo.go"] if has_c else [])]
    env = {**os.environ, "GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": ""}
    run(
        "go", "build", *flags, "-o", folder / "p", *sources, cwd=TESTS / "workloads/stacks", env=env
    )

    process = start(*not_started(folder / "p"))
    recording = recording_of(process)
    process.go()
    recording.daemon.wait_more_samples(recording.name, 700)
    [stacks] = recording.finish("--no-kernel")

    # The few instructions in which the runtime is between two stacks have no rule.
    cut = {stack: n for stack, n in stacks.counts.items() if stack.startswith("[truncated]")}
    assert stacks.whole_share() >= 0.99, cut
    for found, expected in (PURE | WITH_C if has_c else PURE).items():
        seen = [stack for stack in stacks.counts if stack not in cut and re.search(found, stack)]
        assert seen or "main" not in found or found != next(iter(PURE)), stacks
        assert not [stack for stack in seen if not re.search(expected, stack)]
