"""The reference for Python's frames: the interpreter's own traceback, which faulthandler writes
from a signal handler in the stopped thread."""

import os
import re
import signal
from functools import cache
from pathlib import Path
from types import CodeType

from judge.arch import cpu
from judge.native import RETURN_S
from judge.space import Space
from judge.stacks import Line, NoTruth, Truth
from judge.tracer import Tracer

SIGNAL = signal.SIGRTMAX
DESCRIPTOR = 200
SITE_HOOK = f"""
import faulthandler, os
os.dup2(os.memfd_create("traceback"), {DESCRIPTOR}, inheritable=False)
faulthandler.register({int(SIGNAL)}, {DESCRIPTOR}, all_threads=False)
"""


def python_environment(folder: Path) -> dict[str, str]:
    """For an interpreter whose stops are to be judged."""
    (folder / "sitecustomize.py").write_text(SITE_HOOK)
    return {**os.environ, "PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def takes_signal(tid: int) -> bool:
    status = Path(f"/proc/{tid}/status").read_text()
    blocked, caught = (int(mask, 16) for mask in re.findall(r"Sig(?:Blk|Cgt):\s*(\w+)", status))
    return bool((caught & ~blocked) >> SIGNAL - 1 & 1)


@cache
def first_lines(path: str) -> set[tuple[int, str]] | None:
    """Where each function of a file begins. None for code that has no file."""
    if not os.path.isfile(path):
        return None
    codes = [compile(Path(path).read_bytes(), path, "exec")]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return {(code.co_firstlineno, code.co_name) for code in codes}


def may_be_entering(frame: Line) -> bool:
    """faulthandler lists a frame that has not begun to run, at its first line or at none. Python's
    other tracebacks leave it out."""
    starts = first_lines(frame.file)
    return starts is None or not frame.line or (frame.line, frame.function) in starts


def python_stack(tracer: Tracer, space: Space, _: cpu.State, truth: Truth) -> None:
    if not takes_signal(space.tid):
        raise NoTruth("the interpreter cannot be asked for its traceback")
    with open(f"/proc/{space.tid}/fd/{DESCRIPTOR}", "rb") as file:
        file.seek(0, os.SEEK_END)
        tracer.run_handler(space.tid, space.process_id(), SIGNAL, RETURN_S)
        text = file.read().decode()
    if "\n  ...\n" in text:
        raise NoTruth("the traceback is cut")
    for path, line, function in re.findall(r'(?m)^  File "(.*)", line (\S+) in (.*)', text):
        truth.lines.append(Line(path, int(line) if line.isdigit() else 0, function))
    truth.may_be_entering = any(map(may_be_entering, truth.lines[:1]))
