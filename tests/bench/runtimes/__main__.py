"""Holds profd's profiles against those of JFR, --cpu-prof, Excimer and stackprof:
PYTHONPATH=tests tests/with-tools python3 -m bench.runtimes"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from bench.runtimes import interpreted
from bench.runtimes.applications import APPLICATIONS, KNOWN_SPLITS, QUARTERS
from bench.runtimes.peers import Profiles, top_ten, total_share, with_peer
from harness.daemon import Daemon
from harness.host.keeper import keep
from harness.runtimes import ON_PATH, installed

PROGRAMS = {**APPLICATIONS, **KNOWN_SPLITS}
NAMES = [*PROGRAMS, *interpreted.PEERS]
PEERS = {"java": "JFR", "js": "--cpu-prof", "mediawiki": "Excimer", "rails": "stackprof"}


def print_top_ten(profiles: Profiles, peer: str) -> None:
    print(f"| Self time, % | profd | profd, like {peer} | {peer} | Standard deviations |")
    print("|---" * 5 + "|")
    for function, ours, alike, theirs, deviation in top_ten(profiles):
        shares = " | ".join(f"{100 * share:.1f}" for share in (ours, alike, theirs))
        print(f"| `{function}` | {shares} | {(alike - theirs) / deviation:+.1f} |")


def print_split(profiles: Profiles, peer: str, functions: list[str]) -> None:
    print(f"| Total time, % | True | profd | profd, like {peer} | {peer} |")
    print("|---" * 5 + "|")
    for function in functions:
        shares = " | ".join(f"{100 * total_share(stacks, function):.1f}" for stacks in profiles)
        print(f"| `{function}` | 25 | {shares} |")


def compare_interpreter(name: str, n_samples: int) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="profd-") as folder,
        closing(Daemon(Path(folder))) as daemon,
    ):
        profiles = interpreted.PEERS[name](daemon.start(), Path(folder), n_samples)
    print(f"\n{name}. Samples in each column: {', '.join(str(s.total()) for s in profiles)}.\n")
    print_top_ten(profiles, PEERS[name])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.runtimes", description=__doc__)
    parser.add_argument("programs", nargs="*", help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--samples", type=int, default=15_000, help="of profd, for each program")
    parser.add_argument("--java", default=ON_PATH, help="a version that tests/with-tools installs")
    parser.add_argument("--js", default=ON_PATH, help="the same for Node")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(NAMES):
        parser.error(f"no such program: {', '.join(unknown)}")

    keep()
    for name in options.programs or NAMES:
        if name in interpreted.PEERS:
            compare_interpreter(name, options.samples)
            continue
        program = PROGRAMS[name]
        if name in ("express", "tsc") and not installed("node-apps"):
            print(f"\n{name} is left out: run this under tests/with-tools.")
            continue
        runtime = program.runtime(getattr(options, program.language))
        with tempfile.TemporaryDirectory(prefix="profd-") as folder:
            daemon = Daemon(Path(folder)).start()
            try:
                profiles = with_peer(program, runtime, daemon, Path(folder), options.samples)
            finally:
                daemon.stop()
        counts = ", ".join(str(stacks.total()) for stacks in profiles)
        print(f"\n{name} on version {runtime.major}. Samples in each column: {counts}.\n")
        if name in KNOWN_SPLITS:
            print_split(profiles, PEERS[program.language], QUARTERS[program.language])
        else:
            print_top_ten(profiles, PEERS[program.language])


main()
