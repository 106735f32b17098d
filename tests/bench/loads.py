"""The programs whose profiling is measured. Each is at work for as long as its context lasts."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import SOURCE
from harness.outside.redis import Redis
from harness.profctl import run
from harness.workloads import Process, build_workload

THREADED_PYTHON = """
import json, re, threading
def work():
    while True:
        text = json.dumps([{"id": i, "name": f"item {i}"} for i in range(200)], indent=1)
        sorted(re.findall(r"\\w+", text), key=lambda word: (len(word), word))
for _ in range(4):
    threading.Thread(target=work).start()
"""


@contextmanager
def running(*command: object) -> Iterator[int]:
    process = Process(*command, stdout=subprocess.DEVNULL, env={"PATH": os.environ["PATH"]})
    try:
        yield process.go().pid
    finally:
        process.kill()


@contextmanager
def redis(folder: Path) -> Iterator[int]:
    with Redis(folder) as server:
        server.load("-t", "get", "-l")
        yield server.server.pid


@contextmanager
def deep(folder: Path) -> Iterator[int]:
    with running(build_workload("deep"), folder / "cycles") as pid:
        yield pid


@contextmanager
def python(folder: Path) -> Iterator[int]:
    with running("/usr/bin/python3", "-c", THREADED_PYTHON) as pid:
        yield pid


@contextmanager
def build(folder: Path) -> Iterator[int]:
    """Each turn is short, since perf follows only the processes that start after it."""
    run("cmake", "-S", SOURCE, "-B", folder / "build", "-G", "Ninja")
    again = 'while ninja -C "$0" -j3 -t clean && ninja -C "$0" -j3 base; do :; done'
    with running("sh", "-c", again, folder / "build") as pid:
        yield pid


LOADS = {load.__name__: load for load in (redis, deep, python, build)}
