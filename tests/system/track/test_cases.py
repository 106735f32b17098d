"""The workloads of tests/cases, each against the stacks that its `expect` file lists."""

import os

import pytest

from harness import BUILD, TESTS
from harness.profctl import run

CASES = sorted(path.parent.name for path in TESTS.glob("cases/*/expect"))


@pytest.mark.parametrize("case", CASES)
def test_case(case, folder):
    env = {**os.environ, "PROFCTL": str(BUILD / "profctl"), "CASE_WORK": str(folder)}
    env["GOCACHE"] = str(BUILD / "go-cache")
    run(TESTS / "cases/check-case", TESTS / "cases" / case, env=env, timeout=300)
