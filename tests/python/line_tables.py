"""Prints, as JSON, the line tables of some large modules and what Python itself makes of them."""

import _pydecimal
import argparse
import asyncio.base_events
import dis
import json
import sys

# Steps that are too large for one entry, in both directions.
FAR = "def f(x):\n while x:\n" + "\n" * 5000 + "  x = [" + "x(), " * 400 + "]\n return x"


def walk(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from walk(constant)


def describe(code):
    if sys.version_info >= (3, 10):  # noqa: UP036
        table, runs = code.co_linetable, list(code.co_lines())
    else:
        starts = list(dis.findlinestarts(code))
        ends = [start for start, _ in starts[1:]] + [len(code.co_code)]
        table = code.co_lnotab
        runs = [(start, ends[i], line) for i, (start, line) in enumerate(starts)]
    return {"table": table.hex(), "first_line": code.co_firstlineno, "runs": runs}


modules = [
    m.__loader__.get_code(m.__spec__.name) for m in (argparse, asyncio.base_events, _pydecimal)
]
modules.append(compile(FAR, "far", "exec"))
json.dump([describe(code) for module in modules for code in walk(module)], sys.stdout)
