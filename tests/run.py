#!/usr/bin/python3
"""Runs the named stages of the suite and ends with one line of totals. See docs/testing.md."""

import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness.host.keeper import keep
from runner import compiled, lint, progress, pytests
from runner.tally import Tally

Stage = Callable[[], Tally]
# These measure running programs, and get the CPU when they want it.
MEASURING = {"system": pytests.system, "guest": pytests.guest}
# These only need CPU time, and take what the others leave.
COMPUTING = {
    "unit": compiled.unit,
    "sanitize": compiled.sanitize,
    "fuzz": compiled.fuzz,
    "style": lint.style,
    "tidy": lint.tidy,
}
# The guest is one thread, and takes longest, so the system tests give way to it.
NICENESS = {"system": 5}


def run_stages(stages: dict[str, Stage], niceness: int = 0) -> Tally:
    os.nice(niceness)  # On Linux this affects only the calling thread and what it starts.
    total = Tally()
    for name, stage in stages.items():
        start = time.monotonic()
        with progress.stage(name):
            tally = stage()
        counts = "" if tally == Tally() else f": {tally}"
        progress.say(f"== {name} took {time.monotonic() - start:.0f} s{counts}")
        total += tally
    return total


def run_all(wanted: set[str], in_matrix: bool) -> Tally:
    measuring = {name: partial(MEASURING[name], in_matrix) for name in MEASURING if name in wanted}
    computing = {name: stage for name, stage in COMPUTING.items() if name in wanted}
    with ThreadPoolExecutor() as pool:
        if "guest" in wanted:
            pool.submit(run_stages, {"guest's image": partial(pytests.prepare_guest, in_matrix)})
        total = run_stages({"build": compiled.build_plain})
        if total.failures:
            return total
        computed = pool.submit(run_stages, computing, 19 if measuring else 0)
        running = [
            pool.submit(run_stages, {name: stage}, NICENESS.get(name, 0))
            for name, stage in measuring.items()
        ]
        total = sum((stage.result() for stage in [*running, computed]), total)
    if "system" in wanted:
        total += run_stages({"alone": partial(pytests.alone, in_matrix)})
    return total


def main(words: list[str]) -> int:
    wanted = set(words) - {"--matrix"}
    if not wanted or wanted - {*MEASURING, *COMPUTING}:
        print(f"usage: run.py [--matrix] {'|'.join([*COMPUTING, *MEASURING])}...", file=sys.stderr)
        return 2
    keep()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The keeper cleans up.
    progress.start()
    total = run_all(wanted, "--matrix" in words)

    for skip in total.skips:
        print(f"skipped: {skip}")
    for name in total.drew_again:
        print(f"drew again: {name}")
    for failure in total.failures:
        print(f"FAILED: {failure}")
    skips_fail = bool(total.skips and os.environ.get("PROFD_TEST_NO_SKIPS"))
    if skips_fail:
        print("FAILED: PROFD_TEST_NO_SKIPS is set, and tests were skipped")
    print(total)
    return 1 if total.failures or skips_fail else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
