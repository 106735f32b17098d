"""The stages that pytest runs."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from runner.tally import BUILD, SOURCE, Tally, capture


def run_pytest(stage: str, folder: str, *options: str) -> Tally:
    report = BUILD / f"{stage}.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", f"tests/{folder}"]
    done = subprocess.run(
        [*command, *options],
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
        name = f"{case.get('classname')}.{case.get('name')}"
        if case.find("failure") is not None or case.find("error") is not None:
            tally.failures.append(name)
        elif (skip := case.find("skipped")) is not None:
            tally.skips.append(f"{name}: {skip.get('message')}")
        else:
            tally.passed += 1
    if status != 0 and not tally.failures:
        tally.failures.append(f"pytest tests/{folder} exited with {status}")
    return tally


def prepare_guest() -> None:
    """Builds the image early. If that fails, the guest's tests try again and report it."""
    capture("tests/guest/guest.sh", "--image")


def system() -> Tally:
    # The tests spend about half their time waiting for slots.
    n_workers = min(len(os.sched_getaffinity(0)) + 1, 8)
    workers = f"--numprocesses={n_workers}", "--dist=loadfile"
    return run_pytest("system", "system", "-m", "not alone", *workers)


def alone() -> Tally:
    return run_pytest("alone", "system", "-m", "alone")


def guest() -> Tally:
    return run_pytest("guest", "guest")
