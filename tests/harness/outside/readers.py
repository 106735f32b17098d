"""Reads each export with the program that it is meant for, and returns what that program saw."""

import base64
import contextlib
import csv
import json
import os
import pstats
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.outside.browser import Browser
from harness.profctl import Result, expect_status, run
from harness.waiting import wait_until

# Nanoseconds by stack. A stack is the names of its functions, outermost first.
Stacks = Counter[tuple[str, ...]]

# Keeps the file that speedscope saves, in place of the browser's download.
CATCH_DOWNLOAD = """
    URL.createObjectURL = blob => { blob.text().then(text => window.saved = text); return "#"; };
    HTMLAnchorElement.prototype.click = () => {};
"""
PRESS_SAVE = """
    dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
    return window.saved;
"""


def need(command: str) -> Path:
    found = shutil.which(command)
    if not found:
        pytest.skip(f"needs {command}, which Debian lacks; run it under tests/with-tools")
    return Path(found)


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def json_stacks(profile: Any) -> list[tuple[str, ...]]:
    """The stack of each node of the call tree."""
    stacks: list[tuple[str, ...]] = []
    for node in profile["call_tree"]:
        function = profile["functions"][node["function"]]
        name = function["name"] + "_[k]" * (function["kind"] == "kernel")
        stacks.append((*(() if node["parent"] is None else stacks[node["parent"]]), name))
    return stacks


def read_json(path: Path) -> Stacks:
    profile = json.loads(path.read_text())
    stacks = Stacks()
    for stack, node in zip(json_stacks(profile), profile["call_tree"], strict=True):
        stacks[stack] += round(node["self_s"] * 1e9)
    return +stacks


def pprof(*arguments: object) -> str:
    done = run("go", "tool", "pprof", *arguments)
    assert not done.stderr, done.stderr
    return done.stdout


def read_pprof(path: Path) -> Stacks:
    stacks = Stacks()
    for trace in re.split(r"(?m)^-+\+-+\n", pprof("-traces", "-unit=ns", path))[1:-1]:
        without_labels = re.sub(r"\A( *\w+:  .*\n)*", "", trace)
        ns, lines = without_labels.lstrip().split("ns", 1)
        names = [line.strip().removesuffix(" (inline)") for line in lines.splitlines()]
        stacks[tuple(reversed(names))] += int(ns)
    return stacks


def read_speedscope(path: Path, browser: Browser) -> dict[str, list[tuple[tuple[str, ...], int]]]:
    """Opens the file as the speedscope command does, and has the page save what it imported.
    Returns each profile's stacks with their nanoseconds, in the order of its Time Order view."""
    page = need("speedscope").resolve().parents[1] / "dist/release/index.html"
    loader = path.with_suffix(".js")
    content = base64.b64encode(path.read_bytes()).decode()
    loader.write_text(f'speedscope.loadFileFromBase64("{path.name}", "{content}")')
    browser.driver.get("about:blank")
    browser.driver.get(f"{page.as_uri()}#localProfilePath={loader}")
    browser.run(CATCH_DOWNLOAD)
    wait_until(lambda: bool(browser.run(PRESS_SAVE)), "speedscope to import the file")
    saved = json.loads(browser.run("return window.saved"))

    profiles = {}
    for profile in saved["profiles"]:
        assert profile["unit"] == "nanoseconds"
        spans: list[tuple[tuple[str, ...], int]] = []
        stack: tuple[str, ...] = ()
        before = 0
        for event in profile["events"]:
            if event["at"] > before:
                spans.append((stack, event["at"] - before))
            name = saved["shared"]["frames"][event["frame"]]["name"]
            stack, before = (*stack, name) if event["type"] == "O" else stack[:-1], event["at"]
        profiles[profile["name"]] = spans
    return profiles


@contextlib.contextmanager
def firefox_profiler(path: Path) -> Iterator[Callable[..., Any]]:
    """Loads the file into Firefox Profiler's command-line front, and yields a way to ask it."""
    program = [os.environ.get("PROFD_TEST_NODE", "node"), need("profiler-cli")]
    settings = {
        "PROFILER_CLI_SESSION_DIR": str(path.parent / "session"),
        "PROFILER_CLI_NO_SYMBOLICATE": "1",
    }

    def command(*words: object, status: int | None = 0) -> Result:
        env = {**os.environ, **settings}
        return run(*program, *words, "--session", "test", env=env, status=status)

    try:
        loading = command("load", path, status=None)
        # It waits only half a second for its own server, which on a busy machine comes up later.
        if "did not become ready" in loading.stderr:
            wait_until(lambda: not command("status", status=None).returncode, "the profile to load")
        else:
            expect_status(loading, 0)
        yield lambda *words: json.loads(command(*words, "--json").stdout)
    finally:
        command("stop", status=None)


def firefox_stacks(ask: Callable[..., Any], threads: list[Any], unit_ns: float) -> Stacks:
    """Thread by thread, since it drops the weights of samples when it merges threads itself."""
    stacks = Stacks()
    for thread in threads:
        options = ["--thread", thread["threadHandle"], "--max-lines", 100000]
        root = ask("thread", "samples-top-down", *options)["regularCallTree"]
        pending: list[tuple[tuple[str, ...], Any]] = [((), root)]
        while pending:
            stack, node = pending.pop()
            stacks[stack] += round(node["selfSamples"] * unit_ns)
            pending += [((*stack, child["name"]), child) for child in node["children"]]
    return +stacks


def read_pstats(path: Path) -> dict[str, Any]:
    """By name: (calls, self seconds, total seconds, {caller's name: total seconds})."""
    stats: Any = pstats.Stats(str(path))
    return {
        key[2]: (calls, self_s, total_s, {caller[2]: cost[3] for caller, cost in callers.items()})
        for key, (_, calls, self_s, total_s, callers) in stats.stats.items()
    }


def read_llvm(path: Path) -> dict[str, int]:
    """Samples by symbol, after a trip through LLVM's binary format."""
    binary = path.with_suffix(".profdata")
    assert not run("llvm-profdata", "merge", "--sample", path, "-o", binary).stderr
    shown = run("llvm-profdata", "show", "--sample", "--all-functions", binary).stdout
    functions = re.findall(r"(?m)^Function: (.*): (\d+), \d+, \d+ sampled lines$", shown)
    return {name: int(total) for name, total in functions}
