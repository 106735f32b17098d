"""Holds profd's stacks against independent ones, at random stops of Debian's programs:
PYTHONPATH=tests python3 -m judge"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness.host.keeper import keep
from harness.runtimes import installed
from judge.managed.programs import MANAGED, USUAL
from judge.programs import PROGRAMS
from judge.report import disagreements, print_table
from judge.trial import Stop, judge


def judge_one(name: str, n_stops: int, seed: int) -> list[Stop]:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="profd-") as folder:
        Path(folder).chmod(0o755)
        stops = judge(PROGRAMS[name], n_stops, f"{name} {seed}", Path(folder))
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return stops


def main() -> None:
    parser = argparse.ArgumentParser(prog="judge", description=__doc__)
    parser.add_argument("programs", nargs="*", help=f"of {', '.join(PROGRAMS)}; default: most")
    parser.add_argument("--managed", action="store_true", help="only Java, Node, PHP, Ruby, Perl")
    parser.add_argument("--stops", type=int, default=1000, help="for each program")
    parser.add_argument("--seed", type=int, default=1, help="of the times between stops")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="programs at a time")
    parser.add_argument("--examples", type=int, default=2, help="of each kind of disagreement")
    parser.add_argument("--check", action="store_true", help="fail if a goal is missed")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(unknown)}")

    keep()
    usual = [name for name in PROGRAMS if name not in MANAGED]
    if installed("node-apps"):
        usual += USUAL
    elif not options.programs:
        print("Most runtimes are left out: run this under tests/with-tools.", file=sys.stderr)
    stops_of, names = {}, options.programs or (USUAL if options.managed else usual)
    with ProcessPoolExecutor(options.jobs) as pool:
        jobs = {name: pool.submit(judge_one, name, options.stops, options.seed) for name in names}
        for name, job in jobs.items():
            if error := job.exception():
                print(f"{name} could not be judged: {error!r}", flush=True)
                continue
            stops_of[name] = job.result()
            for line in disagreements(name, stops_of[name], options.examples):
                print(line, flush=True)
    meets_goals = stops_of and print_table(stops_of)
    sys.exit(len(stops_of) < len(jobs) or (options.check and not meets_goals))


if __name__ == "__main__":
    main()
