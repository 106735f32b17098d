"""The share of samples whose stack reaches its root, for profd and for perf, on Debian's programs:
PYTHONPATH=tests python3 -m bench.whole_stacks"""

import argparse
import ctypes
import re
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from bench.stock_programs import PROGRAMS, Stage
from harness.daemon import Daemon
from harness.profctl import run
from harness.results.stacks import Place, Recording
from harness.waiting import wait_until
from harness.workloads import Process

HZ = 199
PERF_MODES = ("fp", "dwarf")
KERNEL_START = 1 << 63
NO_USER_STACK = [(), (("[profd]", 0),)]
# An entry point makes its calls within this many bytes.
ENTRY_SIZE = 64

Stacks = Counter[tuple[Place, ...]]


def own_libc_roots() -> set[Place]:
    """The calls in libc under which this thread runs, as libc's own backtrace() finds them."""
    addresses = (ctypes.c_uint64 * 256)()
    n_frames = ctypes.CDLL(None).backtrace(addresses, len(addresses))
    maps = Path("/proc/self/maps").read_text()
    [(start, end, offset, path)] = re.findall(r"(\w+)-(\w+) r-xp (\w+) .* (\S+/libc\.so\.6)", maps)
    code = range(int(start, 16), int(end, 16))
    outermost = [a for a in addresses[n_frames - 3 : n_frames] if a in code]
    # Tools give either the return address or the byte before it.
    return {(path, a - code.start + int(offset, 16) - n) for a in outermost for n in (0, 1)}


@cache
def libc_roots() -> set[Place]:
    with ThreadPoolExecutor() as pool:
        return own_libc_roots() | pool.submit(own_libc_roots).result()


@cache
def entry_code(path: str) -> range:
    """The offsets of the code that a program or the loader begins with."""
    if not path.startswith("/"):
        return range(0)
    headers = run("readelf", "-lW", path, status=None).stdout
    for entry in re.findall(r"Entry point (\w+)", headers):
        for segment in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", headers):
            offset, address, size = (int(number, 16) for number in segment)
            if 0 < (into := int(entry, 16) - address) < size:
                return range(offset + into, offset + into + ENTRY_SIZE)
    return range(0)


def is_whole(stack: tuple[Place, ...]) -> bool:
    """A sample of a process in mid-exec or mid-exit has no user stack, and so lacks nothing."""
    return stack in NO_USER_STACK or any(
        (path, offset) in libc_roots() or offset in entry_code(path) for path, offset in stack
    )


def whole_percent(stacks: Stacks) -> float:
    return 100 * sum(n for stack, n in stacks.items() if is_whole(stack)) / stacks.total()


class Perf:
    def __init__(self, mode: str, pid: int, folder: Path) -> None:
        self.data = folder / f"perf-{mode}.data"
        options = ["-e", "cpu-clock", "-F", HZ, "--call-graph", mode, "-p", pid, "-m", "8M"]
        self.process = Process("perf", "record", *options, "-N", "-B", "-q", "-o", self.data)
        wait_until(lambda: self.data.exists() and self.data.stat().st_size, "perf to start")

    def stop(self) -> None:
        self.process.popen.send_signal(signal.SIGINT)
        self.process.popen.wait()

    def stacks(self) -> Stacks:
        fields = ["-F", "tid,ip,dso", "--no-inline", "--max-stack", 1024]
        text = run("perf", "script", "-i", self.data, *fields, timeout=3600).stdout
        stacks: Stacks = Counter()
        for sample in filter(str.strip, text.split("\n\n")):
            frames = [(f, int(a, 16)) for a, f in re.findall(r"(?m)^\t *(\w+) \((.*)\)$", sample)]
            user = tuple(frame for frame in frames if frame[1] < KERNEL_START)
            stacks[user if frames else (("[unknown]", 0),)] += 1
        return stacks


def measure(name: str, n_samples: int, folder: Path, with_perf: bool) -> tuple[str, list[str]]:
    """All the recorders watch one run. Returns a row of the table, and lines on what profd cut."""
    recordings: list[Recording] = []
    perfs: list[Perf] = []
    daemon = Daemon(folder).start(slot_duration="1s")
    try:
        with ExitStack() as exits:

            def on_held(process: Process) -> None:
                for mode in PERF_MODES if with_perf else ():
                    perfs.append(Perf(mode, process.pid, folder))
                    exits.callback(perfs[-1].process.kill)
                recordings.append(Recording(daemon, process.pid, HZ))

            PROGRAMS[name](Stage(folder, exits, on_held))
            [recording] = recordings
            while (target := daemon.target(recording.name))["state"] == "recording":
                if target["samples"] >= n_samples and name != "make":
                    break
                time.sleep(1)
            for perf in perfs:
                perf.stop()
            [folded] = recording.finish("--no-kernel")
        ours = recording.places()
        summary = daemon.ctl("dump", recording.name, "--slots", "0-", "--format", "folded").stderr
    finally:
        daemon.stop()
    percents = map(whole_percent, [ours, *(perf.stacks() for perf in perfs)])
    row = f"{name:10}{folded.total:9}{100 * folded.whole_share():15.2f}"
    cut = Counter({s: n for s, n in folded.counts.items() if s.startswith("[truncated]")})
    reasons = re.findall(r"(?m)^(?:Lost .*|.* cut short.*(?:\n .*)*)", summary)
    lines = [*reasons, *(f"  {n} {stack}" for stack, n in cut.most_common(10))]
    return row + "".join(f"{percent:12.2f}" for percent in percents), lines


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.whole_stacks", description=__doc__)
    parser.add_argument("programs", nargs="*", help=f"of {', '.join(PROGRAMS)}; default: all")
    parser.add_argument("--samples", type=int, default=2000, help="make runs to its end instead")
    parser.add_argument("--no-perf", action="store_true")
    parser.add_argument("--cut", action="store_true", help="show what profd cut, and why")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(unknown)}")

    print("Samples whose stack reaches its root, %. The goal is 99.5, and 99 for node and java.")
    print("Program     Samples  Not marked cut      profd     perf fp  perf dwarf")
    for name in options.programs or PROGRAMS:
        with tempfile.TemporaryDirectory(prefix="profd-") as folder:
            Path(folder).chmod(0o755)
            row, cut = measure(name, options.samples, Path(folder), not options.no_perf)
        print(row, *(cut if options.cut else []), sep="\n", flush=True)


if __name__ == "__main__":
    main()
