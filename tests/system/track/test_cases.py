"""The workloads of tests/cases, each against the stacks that its `expect` file lists."""

import os
from pathlib import Path

import pytest

from harness import BUILD, TESTS
from harness.host.keeper import descendants
from harness.profctl import run
from harness.waiting import wait_until

CASES = sorted(path.parent.name for path in TESTS.glob("cases/*/expect"))
ENVIRONMENT = {**os.environ, "GOCACHE": str(BUILD / "go-cache")}
# What the report of a case must advise. That of any other has no note.
NOTES = {
    "jit-no-frame-pointer": "[jit] is a regular expression that PCRE has compiled.",
    "python-perf-trampoline": "JIT code has no names",
    "zero-return-address": "LuaJIT has native stacks only.",
}
# The CPU seconds of a case whose second half differs from its first.
PHASED = {"node-perf-map": 3.4}


@pytest.mark.parametrize("case", CASES)
def test_case(case, folder):
    env = {**ENVIRONMENT, "PROFCTL": str(BUILD / "profctl"), "CASE_WORK": str(folder)}
    report = run(TESTS / "cases/check-case", TESTS / "cases" / case, env=env, timeout=300).stderr
    assert f"Note: {NOTES[case]}" in report if case in NOTES else "Note:" not in report, report


@pytest.mark.matrix
@pytest.mark.parametrize("case", CASES)
def test_case_that_already_runs(case, folder, daemon, spawn, cgroup):
    profd = daemon.start(debug_dirs=["/usr/lib/debug"])  # The default, for libc's names.
    script = TESTS / "cases" / case / "run"
    run(script, folder, 0, env=ENVIRONMENT, timeout=300)
    shell = spawn(*cgroup.wrapper(), script, folder, PHASED.get(case, 60), env=ENVIRONMENT)
    wait_until(lambda: cgroup.cpu_s() > 0.7, "the case to be past its start")
    pids = [shell.pid, *descendants(shell.pid)]
    try:
        profd.ctl("enable", "app", "--cgroup", cgroup.path, "--frequency", 199)
        profd.wait_more_samples("app", 400)
        profd.ctl("disable", "app")
    finally:
        shell.kill()
        for pid in pids:
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    profd.ctl("dump", "app", "--slots", "0-", "--format", "folded", "-o", folder / "folded")
    run(TESTS / "cases/check-case", TESTS / "cases" / case, folder / "folded")
