"""Measures profd beside its peers. docs/performance.md has the method and the figures."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable

from bench import cost, floor, growth, large_host, latency, python

Section = Callable[[float, int], object]


def alone(module: str) -> Section:
    """A section that is a program, with options of its own."""
    return lambda *_: subprocess.run([sys.executable, "-m", module], check=True)


SECTIONS: dict[str, Section] = {
    "cost": cost.report,
    "floor": floor.report,
    "latency": latency.report,
    "growth": growth.report,
    "large-host": large_host.report,
    "python": lambda seconds, n_rounds: python.report(2 * seconds * n_rounds),
    "runtimes": alone("bench.runtimes.cost"),
    "peers": alone("bench.runtimes"),
    "host": alone("bench.host"),
    "waits": alone("bench.waits"),
    "queries": alone("bench.queries"),
    "storage": alone("bench.storage"),
    "page": alone("bench.page"),
    "stacks": alone("bench.whole_stacks"),
    "judge": alone("judge"),
    "fleet": alone("bench.fleet"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default, all")
    parser.add_argument("--seconds", type=int, default=5, help="the length of each measurement")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is made")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs, which needs root: sudo make bench")
    for name in options.sections or SECTIONS:
        SECTIONS[name](options.seconds, options.rounds)


main()
