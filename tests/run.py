#!/usr/bin/python3
"""Runs the named stages of the suite and ends with one line of totals. See docs/testing.md."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from runner import compiled, lint, pytests
from runner.tally import Tally

# These measure running programs, and get the CPU when they want it.
MEASURING = {"system": pytests.system, "guest": pytests.guest}
# These only need CPU time, and take what the others leave.
COMPUTING = {
    "unit": compiled.unit,
    "sanitize": compiled.sanitize,
    "fuzz": compiled.fuzz,
    "lint": lint.lint,
}


def run_stages(stages: dict[str, Callable[[], Tally]], wanted: list[str], niceness: int) -> Tally:
    os.nice(niceness)  # On Linux this affects only the calling thread and what it starts.
    total = Tally()
    for name, stage in stages.items():
        if name in wanted:
            start = time.monotonic()
            tally = stage()
            print(f"== {name} took {time.monotonic() - start:.0f} s ({tally})", flush=True)
            total += tally
    return total


def main(wanted: list[str]) -> int:
    if not wanted or set(wanted) - {*MEASURING, *COMPUTING}:
        print(f"usage: run.py {'|'.join([*COMPUTING, *MEASURING])}...", file=sys.stderr)
        return 2

    with ThreadPoolExecutor() as pool:
        if "guest" in wanted:
            pool.submit(pytests.prepare_guest)
        total = compiled.build_plain()
        if not total.failures:
            niceness = 19 if MEASURING.keys() & wanted else 0
            computing = pool.submit(run_stages, COMPUTING, wanted, niceness)
            running = [pool.submit(run_stages, {n: s}, wanted, 0) for n, s in MEASURING.items()]
            total = sum((stage.result() for stage in running), total)
            if "system" in wanted:
                total += run_stages({"system, alone": pytests.alone}, ["system, alone"], 0)
            total += computing.result()

    for skip in total.skips:
        print(f"skipped: {skip}")
    for name in total.unsteady:
        print(f"UNSTEADY: {name} failed, and passed at the second try")
    for failure in total.failures:
        print(f"FAILED: {failure}")
    skips_fail = bool(total.skips and os.environ.get("PROFD_TEST_NO_SKIPS"))
    if skips_fail:
        print("FAILED: PROFD_TEST_NO_SKIPS is set, and tests were skipped")
    print(total)
    return 1 if total.failures or skips_fail else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
