"""The references for PHP, Ruby and Perl: the runtime's own backtrace, from script_witness.c."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from harness.profctl import Json, run
from judge.arch import cpu
from judge.managed.witness import SIGNAL
from judge.native import RETURN_S
from judge.space import Space
from judge.stacks import UNREAD, Line, NoTruth, Truth
from judge.tracer import Tracer

PHP_FILES = ("include", "include_once", "require", "require_once", "eval", "unknown")


def php_lines(text: str) -> list[Line]:
    """An entry has a function, and the place in the next that has called it."""
    _, *entries = json.loads(text)
    place: Json = {}
    if entries and "class" not in entries[0] and entries[0]["function"] in PHP_FILES:
        place = entries.pop(0)  # The witness's own code.
    lines = []
    for entry in [*entries, {"function": "include"}]:
        name = re.sub(r".*\{closure.*", "{closure}", entry["function"])
        if "class" in entry:
            name = entry["class"].partition("\0")[0] + f"::{name}"
        elif name in PHP_FILES:
            name = "{main}" if "file" in place else ""
        lines += [Line(place.get("file", ""), place.get("line", 0), name)] * bool(name)
        place = entry
    return lines


def ruby_lines(text: str) -> list[Line]:
    found = re.findall(r"(?m)^(.*?)(?::(-?\d+))?:in [`'](.*)'$", text)
    return [ruby_line(file, max(int(line or 0), 0), label) for file, line, label in found]


def ruby_line(file: str, line: int, label: str) -> Line:
    """Before 3.4 a backtrace has no classes."""
    file = os.path.realpath(file) if file.startswith("/") else file
    return Line(file, line, re.sub(r"(^| in )[A-Z][\w:]*[#.]", r"\1", label))


def as_ruby_backtrace(lines: list[Line]) -> list[Line]:
    """That gives a function in C the place of its caller."""
    found: list[Line] = []
    for line in reversed(lines):
        if line != UNREAD:
            file, number, _ = line if line.file or not found else found[-1]
            line = ruby_line(file, number, line.function)  # noqa: PLW2901
        found.append(line)
    return [line for line in reversed(found) if line.function != "[garbage collection]"]


def perl_lines(text: str) -> list[Line]:
    """An entry has a sub, and the place in the next that has called it."""
    place, *entries = [line.split("\t") for line in text.splitlines() if line]
    lines = []
    for entry in [*entries, ["", "", "", "file"]]:
        name = "(top level)" if entry[3] == "file" else entry[2]
        if name != "(eval)" or entry[3]:
            lines.append(Line(re.sub(r"^\(eval .*", "(eval)", place[0]), int(place[1]), name))
            place = entry
    return lines


PARSERS: dict[str, Callable[[str], list[Line]]] = {
    "php": php_lines,
    "ruby": ruby_lines,
    "perl": perl_lines,
}


class ScriptStack:
    def __init__(self, language: str) -> None:
        self.language, self.folder = language, Path()

    def environment(self, folder: Path) -> dict[str, str]:
        self.folder, library = folder, folder / "witness.so"
        source = Path(__file__).with_name("script_witness.c")
        run("gcc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-z,now", "-o", library, source)
        # Perl drops the statement of a block that has just one, and `caller` then guesses its line.
        keep_statements = {"PERL5OPT": "-Mstrict();BEGIN{$^P=4}"}
        return {"LD_PRELOAD": str(library), "WITNESS_FOLDER": str(folder), **keep_statements}

    def __call__(self, tracer: Tracer, space: Space, _: cpu.State, truth: Truth) -> None:
        (self.folder / "answer").write_bytes(b"")
        tracer.run_handler(space.tid, space.process_id(), SIGNAL, RETURN_S)
        text = (self.folder / "answer").read_text(errors="replace")
        if not text.endswith("\nend\n") or not text.removesuffix("\nend\n"):
            raise NoTruth("the runtime cannot make a backtrace now")
        truth.lines = PARSERS[self.language](text.removesuffix("\nend\n"))
        # Perl counts a call before it has filled it in, and `caller` then shows an earlier one.
        truth.starts = [0, 1] if self.language == "perl" else [0]
