"""What a sample of each runtime costs, against one of Python at the same depth:
PYTHONPATH=tests python3 -m bench.runtimes.cost"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import loads
from bench.recorders import Cost, measure_profd
from bench.table import print_table
from harness.profctl import run
from harness.workloads import build_workload

FREQUENCY, GOAL, INTERPRETERS_GOAL = 999, 2, 1.5
LEAF_TURNS, MAX_RUN_S = 20_000, 600
NOTES = f"""
Each load is a chain of that many different functions, of which the last runs a loop. The compiled
ones have inlining switched off, so that each function is a frame to step over. The goal is at most
{GOAL} times Python's cost, or {INTERPRETERS_GOAL} for PHP, Ruby and Perl, and no walker for a
native program."""
Load = Callable[[Path, int], list[object]]


def python(folder: Path, depth: int) -> list[object]:
    chain = "".join(f"def f{i}(n): return f{i - 1}(n) + 1\n" for i in range(2, depth))
    source = f"""import time
def f1(n):
    for i in range({LEAF_TURNS}): n = n * 31 + i & 0xFFFF
    return n
{chain}end = time.monotonic() + {MAX_RUN_S}
while time.monotonic() < end: f{depth - 1}(1)
"""
    (folder / "chain.py").write_text(source)
    return ["/usr/bin/python3", folder / "chain.py"]


def java(*flags: str) -> Load:
    def load(folder: Path, depth: int) -> list[object]:
        chain = (f"static int f{i}(int n) {{ return f{i - 1}(n) + 1; }}" for i in range(2, depth))
        source = f"""public class Chain {{
static int sum;
static int f1(int n) {{ for (int i = 0; i < {LEAF_TURNS}; i++) n = n * 31 + i & 0xFFFF; return n; }}
{chr(10).join(chain)}
public static void main(String[] args) {{
    long end = System.nanoTime() + {MAX_RUN_S}_000_000_000L;
    while (System.nanoTime() < end) sum = f{depth - 1}(sum);
}} }}"""
        (folder / "Chain.java").write_text(source)
        run("javac", folder / "Chain.java")
        return ["java", *flags, "-cp", folder, "Chain"]

    return load


def node(*flags: str) -> Load:
    def load(folder: Path, depth: int) -> list[object]:
        chain = "".join(
            f"function f{i}(n) {{ return f{i - 1}(n) + 1; }}\n" for i in range(2, depth)
        )
        source = f"""let sum = 0;
function f1(n) {{ for (let i = 0; i < {LEAF_TURNS}; i++) n = n * 31 + i & 0xFFFF; return n; }}
{chain}setImmediate(() => {{
    for (const end = Date.now() + {MAX_RUN_S}_000; Date.now() < end; ) sum = f{depth - 1}(sum);
}});"""
        (folder / "chain.js").write_text(source)
        return ["node", *flags, folder / "chain.js"]

    return load


def php(folder: Path, depth: int) -> list[object]:
    chain = "".join(f"function f{i}($n) {{ return f{i - 1}($n) + 1; }}\n" for i in range(2, depth))
    source = f"""<?php
function f1($n) {{ for ($i = 0; $i < {LEAF_TURNS}; $i++) $n = $n * 31 + $i & 0xFFFF; return $n; }}
{chain}for ($end = time() + {MAX_RUN_S}; time() < $end;) f{depth - 1}(1);
"""
    (folder / "chain.php").write_text(source)
    return ["php", folder / "chain.php"]


def ruby(folder: Path, depth: int) -> list[object]:
    chain = "".join(f"def f{i}(n) = f{i - 1}(n) + 1\n" for i in range(2, depth))
    source = f"""def f1(n) = (i = 0; n = n * 31 + i & 0xFFFF while (i += 1) < {LEAF_TURNS}; n)
{chain}finish = Time.now + {MAX_RUN_S}
f{depth - 1}(1) while Time.now < finish
"""
    (folder / "chain.rb").write_text(source)
    return ["ruby", folder / "chain.rb"]


def perl(folder: Path, depth: int) -> list[object]:
    chain = "".join(f"sub f{i} {{ f{i - 1}($_[0]) + 1 }}\n" for i in range(2, depth))
    source = f"""sub f1 {{ my $n = shift; $n = $n * 31 + $_ & 0xFFFF for 1 .. {LEAF_TURNS}; $n }}
{chain}f{depth - 1}(1) while time < $^T + {MAX_RUN_S};
"""
    (folder / "chain.pl").write_text(source)
    return ["perl", folder / "chain.pl"]


INTERPRETERS: dict[str, Load] = {"PHP": php, "Ruby": ruby, "Perl": perl}
LOADS: dict[str, Load] = {
    "Python": python,
    "Java -Xint": java("-Xint"),
    "Java compiled": java("-XX:-Inline"),
    "Node interpreted": node("--no-opt", "--no-maglev", "--no-sparkplug"),
    "Node compiled": node("--no-turbo-inlining"),
    **INTERPRETERS,
}


def measure(load: Load, depth: int, seconds: float) -> Cost:
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        command = load(Path(name), depth)
        with loads.running(*command) as pid:
            return measure_profd(pid, FREQUENCY, seconds, Path(name))


def microseconds(cost: Cost) -> float:
    return (cost.user_cpu_s + (cost.bpf_cpu_s or 0)) / cost.samples * 1e6


def cells(cost: Cost) -> dict[str, str]:
    assert cost.stacks and cost.bpf_cpu_s
    depths = sum((stack.count(";") + 1) * n for stack, n in cost.stacks.counts.items())
    return {
        "Frames shown": f"{depths / cost.samples:.0f}",
        "Whole stacks, %": f"{100 * cost.stacks.whole_share():.1f}",
        "Walkers loaded": str(cost.n_walkers),
        "BPF, µs a sample": f"{cost.bpf_cpu_s / cost.samples * 1e6:.1f}",
        "Daemon, µs a sample": f"{cost.user_cpu_s / cost.samples * 1e6:.1f}",
        "Both, µs a sample": f"{microseconds(cost):.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.runtimes.cost", description=__doc__)
    parser.add_argument("depths", nargs="*", type=int, default=[30, 100])
    parser.add_argument("--seconds", type=int, default=4, help="the length of each measurement")
    parser.add_argument("--native-only", action="store_true", help="to compare with PROFD_BUILD")
    parser.add_argument("--interpreters", action="store_true", help="leave out Java and Node")
    options = parser.parse_args()
    chosen: dict[str, Load] = {"Python": python, **INTERPRETERS} if options.interpreters else LOADS
    native = measure(
        lambda folder, _: [build_workload("deep"), folder / "cycles"], 30, options.seconds
    )
    print_table("Depth 30", {"Native": cells(native)})
    worst = 0.0
    for depth in [] if options.native_only else options.depths:
        costs = {name: measure(load, depth, options.seconds) for name, load in chosen.items()}
        ratios = {
            name: microseconds(c) / microseconds(costs["Python"]) for name, c in costs.items()
        }
        columns = {n: {**cells(c), "Times Python's": f"{ratios[n]:.2f}"} for n, c in costs.items()}
        print_table(f"Depth {depth}", columns)
        goals = {name: INTERPRETERS_GOAL if name in INTERPRETERS else GOAL for name in ratios}
        worst = max(worst, *(ratios[name] / goals[name] for name in ratios))
    print(NOTES)
    if worst > 1 or native.n_walkers:
        print("The goal is missed.", file=sys.stderr)


if __name__ == "__main__":
    main()
