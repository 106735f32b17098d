"""The stages that pytest runs."""

import json
import os
import subprocess
import sys

import pytest

from runner import progress
from runner.events import PREFIX
from runner.tally import BUILD, SOURCE, Tally, capture, failed

# The tests spend about half their time waiting for slots.
WORKERS = f"--numprocesses={min(len(os.sched_getaffinity(0)) + 2, 8)}", "--dist=loadfile"


def count(name: str, failure: str | None, skip: str | None, first_draw: str | None) -> Tally:
    tally = Tally(drew_again=[name] if first_draw else [])
    if first_draw:
        progress.say(f"{name} draws again, after:\n{first_draw}")
    if failure:
        return tally + failed(name, failure)
    return tally + (Tally(skips=[f"{name}: {skip}"]) if skip else Tally(passed=1))


def run_pytest(stage: str, *arguments: str) -> Tally:
    """What pytest itself prints, with the time of each slow test, is kept in build/STAGE.log."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "runner.events", "--durations=0"]
    log = BUILD / f"{stage}.log"
    tally, n_done, n_tests = Tally(), 0, 0
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--durations-min=0.5", *arguments],
            cwd=SOURCE,
            env={**os.environ, "PYTHONPATH": str(SOURCE / "tests")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process,
    ):
        for line in process.stdout or ():
            if not line.startswith(PREFIX):
                output.write(line)
            elif "total" in (event := json.loads(line.removeprefix(PREFIX))):
                n_tests = event["total"]
            else:
                tally += count(**event)
                n_done += 1
            progress.set_state(f"{n_done}/{n_tests}")

    expected = pytest.ExitCode.TESTS_FAILED if tally.failures else pytest.ExitCode.OK
    if process.returncode != expected or n_done != n_tests:
        summary = f"pytest ran {n_done} of {n_tests} tests and exited with {process.returncode}"
        tally += failed(f"{stage}: {summary}", log.read_text())
    return tally


def prepare_guest(in_matrix: bool) -> Tally:
    """Builds the images early. If that fails, the guest's tests try again and report it."""
    capture("tests/guest/guest.sh", "--image")
    if in_matrix:
        capture("env", "GUEST_CONTAINERS=1", "tests/guest/guest.sh", "--image")
    return Tally()


def run_part(stage: str, markers: str, in_matrix: bool, *arguments: str) -> Tally:
    if in_matrix:
        return run_pytest(f"{stage}-matrix", *arguments, "-m", f"{markers} and matrix")
    return run_pytest(stage, *arguments, "-m", f"{markers} and not matrix")


def system(in_matrix: bool) -> Tally:
    return run_part("system", "not alone", in_matrix, "tests/matrix", "tests/system", *WORKERS)


def alone(in_matrix: bool) -> Tally:
    return run_part("alone", "alone", in_matrix, "tests/system")


def guest(in_matrix: bool) -> Tally:
    return run_part("guest", "not alone", in_matrix, "tests/guest")
