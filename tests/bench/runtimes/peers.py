"""Records a program with profd and with its runtime's own profiler at once: JFR, or --cpu-prof."""

import json
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.runtimes.applications import Application, Options
from bench.stock_programs import Stage
from harness.daemon import Daemon
from harness.profctl import Json, run
from harness.runtimes import Runtime
from harness.waiting import TIMEOUT_S, wait_until
from harness.workloads import Process

TARGET, FREQUENCY = "app", 997
WARM_UP_S = 3  # Of CPU time.
JFR_SETTINGS = """<?xml version="1.0" encoding="UTF-8"?>
<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting>
</event></configuration>"""
V8_COLLECTOR = "Heap::CollectGarbage|Heap::PerformGarbageCollection"

Stacks = Counter[tuple[str, ...]]  # Of the language's frames, root first.
Test = Callable[[list[Json]], bool]  # Of a stack's functions, root first.


class Profiles(NamedTuple):
    ours: Stacks  # Of every sample that has such frames.
    alike: Stacks  # Those of ours that are of a kind which the peer records.
    theirs: Stacks


@contextmanager
def at_work(
    application: Application, runtime: Runtime, folder: Path, options: Options = ()
) -> Iterator[Process]:
    """The application has been under load for a while, and is not recorded yet."""
    with ExitStack() as exits:
        process = application.start(Stage(folder, exits, lambda _: None), runtime, options)

        def is_warm() -> bool:
            assert process.popen.poll() is None, (folder / "errors").read_text()
            return process.cpu_s() > WARM_UP_S

        wait_until(is_warm, "the application to warm up", 3 * TIMEOUT_S)
        yield process


def record(daemon: Daemon, process: Process, n_samples: int) -> None:
    daemon.ctl("enable", TARGET, "--pid", process.pid, "--frequency", FREQUENCY)
    for _ in range(0, n_samples, FREQUENCY):
        daemon.wait_more_samples(TARGET, FREQUENCY)
    daemon.ctl("disable", TARGET)


def read_ours(daemon: Daemon, is_shown: Callable[[Json], bool], is_alike: Test) -> list[Stacks]:
    """The stacks of all samples, and of those that pass the test."""
    options = ["--slots", "0-", "--native", "--no-kernel", "--format", "json"]
    profile = json.loads(daemon.ctl("dump", TARGET, *options).stdout)
    paths: list[list[Json]] = []
    every, alike = Stacks(), Stacks()
    for node in profile["call_tree"]:
        callers = [] if node["parent"] is None else paths[node["parent"]]
        paths.append(path := [*callers, profile["functions"][node["function"]]])
        if node["self_samples"] and (names := tuple(f["name"] for f in path if is_shown(f))):
            every[names] += node["self_samples"]
            alike[names] += node["self_samples"] * is_alike(path)
    return [every, alike]


def is_method(function: Json) -> bool:
    return bool(function["kind"] == "java" and function["file"] != "[stub]")


def is_in_script(function: Json) -> bool:
    return function["kind"] == "js" and function["file"] not in (None, "", "[stub]")


def is_hidden_from_jfr(method: str) -> bool:
    return "$$Lambda" in method or bool(
        re.match(r"java\.lang\.invoke\.\w+\$(Holder|\w*MH)", method)
    )


def read_jfr(jvm: Runtime, path: Path) -> Stacks:
    options = ["--events", "jdk.ExecutionSample", "--stack-depth", 8]
    stacks = Stacks()
    for trace in re.findall(
        r"(?s)stackTrace = \[\n(.*?)\n  ]", run(jvm.tool("jfr"), "print", *options, path).stdout
    ):
        methods = re.findall(r"(?m)^ +([^\s(]+)\(", trace)
        if kept := tuple(m for m in reversed(methods) if not is_hidden_from_jfr(m)):
            stacks[kept] += 1
    return stacks


def with_jfr(app: Application, jvm: Runtime, daemon: Daemon, folder: Path, n: int) -> Profiles:
    (settings := folder / "samples.jfc").write_text(JFR_SETTINGS)
    with at_work(app, jvm, folder) as process:
        jcmd = [jvm.tool("jcmd"), process.pid]
        run(*jcmd, "JFR.start", "name=peer", f"settings={settings}")
        record(daemon, process, n)
        run(*jcmd, "JFR.stop", "name=peer", f"filename={folder}/peer.jfr")
    ours, alike = read_ours(
        daemon,
        lambda function: is_method(function) and not is_hidden_from_jfr(function["name"]),
        lambda path: is_method(path[-1]),
    )
    return Profiles(ours, alike, read_jfr(jvm, folder / "peer.jfr"))


def read_cpu_prof(path: Path, start_s: float, end_s: float) -> Stacks:
    """A built-in function's samples go to its caller."""
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    paths: dict[int, tuple[str, ...]] = {1: ()}
    waiting = [1]
    for parent in waiting:
        for child in nodes[parent].get("children", []):
            frame = nodes[child]["callFrame"]
            names = (frame["functionName"] or "(anonymous)",) if frame["url"] else ()
            paths[child] = paths[parent] + names
            waiting.append(child)
    stacks, now_us = Stacks(), profile["startTime"]
    for node, delta_us in zip(profile["samples"], profile["timeDeltas"], strict=True):
        now_us += delta_us
        if start_s <= now_us / 1e6 <= end_s and paths[node]:
            stacks[paths[node]] += 1
    return stacks


def with_cpu_prof(
    app: Application, node: Runtime, daemon: Daemon, folder: Path, n: int
) -> Profiles:
    with at_work(app, node, folder, ["--cpu-prof", "--cpu-prof-name=peer.json"]) as process:
        start_s = time.monotonic()
        record(daemon, process, n)
        end_s = time.monotonic()
        process.popen.send_signal(signal.SIGINT)
        process.wait()
    ours, alike = read_ours(
        daemon, is_in_script, lambda path: not any(re.search(V8_COLLECTOR, f["name"]) for f in path)
    )
    return Profiles(ours, alike, read_cpu_prof(folder / "peer.json", start_s, end_s))


def with_peer(app: Application, runtime: Runtime, daemon: Daemon, folder: Path, n: int) -> Profiles:
    """Goes on until profd has `n` samples."""
    return (with_jfr if app.language == "java" else with_cpu_prof)(app, runtime, daemon, folder, n)


def self_counts(stacks: Stacks) -> Counter[str]:
    counts = Counter[str]()
    for stack, n in stacks.items():
        counts[stack[-1]] += n
    return counts


def total_share(stacks: Stacks, function: str) -> float:
    return sum(n for stack, n in stacks.items() if function in stack) / stacks.total()


class Row(NamedTuple):
    function: str
    ours: float
    alike: float
    theirs: float
    deviation: float  # The standard deviation of alike - theirs, from sampling alone.


def top_ten(profiles: Profiles) -> list[Row]:
    """The functions that are among either profiler's ten with the most self time."""
    ours, alike, theirs = map(self_counts, profiles)
    rows = []
    for function, _ in (alike + theirs).most_common():
        if any(function in dict(counts.most_common(10)) for counts in (alike, theirs)):
            share = (alike[function] + theirs[function]) / (alike.total() + theirs.total())
            variance = share * (1 - share) * (1 / alike.total() + 1 / theirs.total())
            shares = [counts[function] / counts.total() for counts in (ours, alike, theirs)]
            rows.append(Row(function, shares[0], shares[1], shares[2], variance**0.5))
    return rows
