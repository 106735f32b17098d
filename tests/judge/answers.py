"""Reads profd's answers from the slots that it stored."""

import json
import os
from functools import cache
from pathlib import Path

from harness import BUILD
from harness.profctl import Json, run
from judge.managed.hotspot import java_line
from judge.managed.scripts import as_ruby_backtrace
from judge.stacks import GENERATED, UNREAD, Answer, Line, Place

# A stop is known by the name of the thread that ended it: this, and the stop's number.
WAKER = "stop-"
STUB = "[stub]"
CUT_REASONS = {
    2: "too deep",
    3: "no unwind rule",
    4: "unreadable",
    5: "unknown code",
    6: "no table",
    7: "no frame pointer",
    8: "out of memory",
}


@cache
def real_path(file: str) -> str:
    """profd calls a program by the name under which it was started."""
    return os.path.realpath(file) if file.startswith("/") else file


def is_runtimes_own(frame: Json) -> bool:
    """A stub, or a built-in function of JavaScript. The runtime's traces have neither."""
    is_built_in = frame["language"] == "js" and not frame["file"]
    return frame["file"] == STUB or (is_built_in and frame["name"] != "")


def managed_line(frame: Json) -> Line:
    if not frame["name"]:
        return UNREAD
    make = java_line if frame["language"] == "java" else Line
    return make(frame["file"].removeprefix("file://"), frame["line"], frame["name"])


def answer_of(wait: Json) -> Answer:
    answer = Answer([], [], wait["cut"])
    for frame in wait["frames"]:
        if "offset" in frame:
            answer.places.append(Place(real_path(frame["file"]), frame["offset"]))
        elif is_runtimes_own(frame):
            continue
        elif frame["language"] in ("java", "js"):
            answer.n_inlined += frame["inlined"] and answer.n_inlined == len(answer.lines)
            answer.lines.append(managed_line(frame))
        elif frame["language"] in ("php", "ruby", "perl"):
            line = Line(frame["file"], frame["line"], frame["name"])
            answer.lines.append(line if frame["name"] else UNREAD)
        elif frame["language"]:
            # A runtime's traceback may leave out the class.
            line = Line(frame["file"], frame["line"], frame["name"].rpartition(".")[2])
            answer.lines.append(line if frame["file"] else UNREAD)
        elif frame["name"] == "[unknown]":
            answer.places.append(Place(frame["name"], 0))
        else:
            answer.places.append(GENERATED)
    if any(frame.get("language") == "ruby" for frame in wait["frames"]):
        answer.lines = as_ruby_backtrace(answer.lines)
    return answer


def read_answers(target_folder: Path) -> dict[tuple[int, int], Answer]:
    """By the number of the stop, and its thread."""
    files = sorted(target_folder.glob("*.profile"))
    lines = run(BUILD / "tests/tools/print-waits", WAKER, *files).stdout.splitlines()
    return {
        (int(wait["waker"].removeprefix(WAKER)), wait["tid"]): answer_of(wait)
        for wait in map(json.loads, lines)
    }
