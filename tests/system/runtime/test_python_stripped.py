"""Interpreters that have no symbols, and are found by their content."""

import os
import re
import struct

import pytest

from harness import BUILD
from harness.outside.pythons import UNREAD
from harness.profctl import run

SCRIPT = """
def spin():
    while True: pass
def serve(): list(map(lambda _: spin(), [0]))
serve()"""


def hide_symbols(source, copy, keep_sections=True):
    """Strips a copy, and renames what it exports. A program still runs, but loads no extension."""
    run("strip", "-o", copy, source)
    found = re.search(r"\.dynstr +STRTAB +\w+ (\w+) (\w+)", run("readelf", "-SW", copy).stdout)
    start, size = (int(number, 16) for number in found.groups())
    data = bytearray(copy.read_bytes())
    data[start : start + size] = data[start : start + size].replace(b"Py", b"Qz")
    if not keep_sections:
        data[40:48], data[60:64] = bytes(8), bytes(4)
    copy.write_bytes(data)
    return copy


def examine(path, folder):
    """Returns the major and minor version in the file's struct python_facts, and the rest."""
    command = 'exec "$0" runtime 4096 <"$1" >"$2"'
    run("sh", "-c", command, BUILD / "profd-elf", path, folder / "facts")
    words = [word for (word,) in struct.iter_unpack("Q", (folder / "facts").read_bytes())]
    return words[1] >> 16, words[2:]


@pytest.mark.unprivileged
@pytest.mark.parametrize("keep_sections", [True, False])
def test_content_gives_the_same_facts_as_symbols(python, folder, keep_sections):
    libraries = [python.library] if python.library.exists() else []
    for path in (python.program, *libraries):
        version, facts = examine(path, folder)
        assert version == 0x300 + python.minor and facts[0] == 0
        if python.minor < (10 if keep_sections else 13):
            facts = [1] + [0] * (len(facts) - 1)
        hidden = hide_symbols(path, folder / "app", keep_sections)
        assert examine(hidden, folder) == (version, facts), path


def record(profd, spawn, python, program):
    process = spawn(program, "-S", "-c", SCRIPT, env={**os.environ, "PYTHONHOME": str(python.home)})
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    profd.wait_more_samples("app", 200)


def test_a_stripped_interpreter_has_frames_or_a_note(profd, spawn, python, folder):
    record(profd, spawn, python, hide_symbols(python.program, folder / "app"))
    if python.minor < 10:
        assert "its file is stripped" in profd.ctl("status").stdout
        return
    profd.wait_for_frame("app", "spin")
    slots = f"{profd.last_slot('app') + 1}-"
    profd.wait_more_samples("app", 100)
    stack = ["<module>", "serve", python.name("serve.<locals>.<lambda>"), "spin"]
    assert profd.folded("app", slots=slots).share(*stack) > 0.98


def test_one_that_cannot_be_read_is_named_in_the_report(profd, spawn, need_python, folder):
    python = need_python("debian")
    program = hide_symbols(python.program, folder / "app")
    program.write_bytes(program.read_bytes().replace(b"unknown opcode", b"unknown 0pcode"))
    record(profd, spawn, python, program)
    note = f"Python 3.{python.minor} has native stacks only: its file is stripped"
    assert note in profd.ctl("status").stdout
    assert note in " ".join(profd.ctl("dump", "app").stdout.split())
    assert not profd.folded("app").count(UNREAD)
