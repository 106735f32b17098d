"""The stages that pytest runs."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from runner.tally import BUILD, SOURCE, Tally, capture

# More failures than this are not put down to chance.
MAX_SECOND_TRIES = 3


def run_pytest(stage: str, *arguments: str) -> Tally:
    report = BUILD / f"{stage}.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}"]
    done = subprocess.run(
        [*command, *arguments],
        cwd=SOURCE,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    print(done.stdout, flush=True)
    status = done.returncode

    tally = Tally()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        name = f"tests/{case.get('classname', '').replace('.', '/')}.py::{case.get('name')}"
        if case.find("failure") is not None or case.find("error") is not None:
            tally.failures.append(name)
        elif (skip := case.find("skipped")) is not None:
            tally.skips.append(f"{name}: {skip.get('message')}")
        else:
            tally.passed += 1
    if status != 0 and not tally.failures:
        tally.failures.append(f"pytest exited with {status} in the stage {stage}")
    return tally


def run_with_second_try(stage: str, *arguments: str) -> Tally:
    """These tests sample real programs, so among a thousand one is often unlucky."""
    first = run_pytest(stage, *arguments)
    names = first.failures
    if not 0 < len(names) <= MAX_SECOND_TRIES or not all(".py::" in name for name in names):
        return first
    if run_pytest(f"{stage}-again", *names) != Tally(passed=len(names)):
        return first
    return Tally(first.passed + len(names), skips=first.skips, unsteady=names)


def prepare_guest() -> None:
    """Builds the image early. If that fails, the guest's tests try again and report it."""
    capture("tests/guest/guest.sh", "--image")


def system() -> Tally:
    # The tests spend about half their time waiting for slots.
    n_workers = min(len(os.sched_getaffinity(0)) + 1, 8)
    workers = f"--numprocesses={n_workers}", "--dist=loadfile"
    return run_with_second_try("system", "tests/system", "-m", "not alone", *workers)


def alone() -> Tally:
    return run_with_second_try("alone", "tests/system", "-m", "alone")


def guest() -> Tally:
    return run_with_second_try("guest", "tests/guest")
