"""profctl on a terminal and in a pipe: width, colour, and the live view."""

import os
import re
import signal
import subprocess
import unicodedata

import pytest

from harness import BUILD
from harness.history import History
from harness.profctl import profctl
from harness.terminal import Terminal, on_terminal, without_codes

pytestmark = pytest.mark.unprivileged

LONG_NAME = "start_" + "漢字_template<argument>, " * 20 + "_end"
REPORTS = [
    "timeline",
    "dump",
    "lines",
    "functions",
    "callers --function serve",
    "hotpath",
    "threads",
    "diff --baseline 0-1",
]


def write_history(path, leaves=(LONG_NAME, "\x1b]0;title\x07\x9b2J", "=cmd()")):
    history = History()
    thread = history.thread("\x1b[5mworker")
    for _ in range(4):
        history.slot()
        for i, leaf in enumerate(leaves):
            times = range(10 * i, 1000, 10 * len(leaves))
            history.samples(history.stack("main", "serve", leaf), times, thread)
    return history.write(path)


@pytest.fixture
def saved(folder):
    return write_history(folder / "saved.profd")


def width_of(line):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)


@pytest.mark.parametrize("report", REPORTS)
def test_a_report_fits_the_terminal_and_sends_it_only_colours(saved, report):
    for columns in (40, 80, 132):
        text = on_terminal("--dir", saved, *report.split(), columns=columns)
        plain = re.sub(r"\x1b\[\d+m", "", text)
        assert plain != text
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", plain)
        assert max(map(width_of, plain.splitlines())) <= columns


def test_a_name_keeps_both_ends_on_a_terminal_and_is_whole_in_a_pipe(saved):
    assert re.search("start_.*….*_end", on_terminal("--dir", saved, "lines"))
    assert LONG_NAME in profctl("--dir", saved, "lines", env={}).stdout
    narrow = profctl("--dir", saved, "lines", env={"COLUMNS": "60"}).stdout
    assert max(map(width_of, narrow.splitlines())) == 60


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=str)
def test_colour_can_be_turned_off(saved, variables):
    assert "\x1b" not in on_terminal("--dir", saved, "timeline", **variables)


def test_each_load_has_its_colour_and_a_bar_of_up_to_fifty_columns(folder):
    codes = {100: "91", 92: "91", 90: "35", 80: "33", 70: "1", 60: "", 10: "", 8: "32"}
    history = History()
    thread = history.thread("main")
    for percent in codes:
        history.slot()
        history.samples(history.stack("main"), range(0, 10 * percent, 10), thread)
    saved = history.write(folder / "saved.profd")

    for language, block in [("C.UTF-8", "█"), ("C", "#")]:
        text = on_terminal("--dir", saved, "timeline", LANG=language)
        rows = re.findall(rf"^(?:\x1b\[(\d+)m)? +\d+ +[\d:]+ +(\d+)\.0% +({block}+)", text, re.M)
        assert rows == [(code, str(p), block * (p // 2)) for p, code in codes.items()]


def test_times_are_local(saved):
    text = without_codes(on_terminal("--dir", saved, "timeline", TZ="XYZ+5"))
    assert re.search(r"2026-02-28.*\n +0 +22:12:00 ", text)


def test_a_binary_format_is_kept_off_the_terminal(saved):
    assert "-o out.pprof" in on_terminal("--dir", saved, "dump", "--format", "pprof", status=2)


@pytest.mark.parametrize("command", ["dump", "dump --format folded", "timeline --follow", "--help"])
def test_a_closed_pipe_is_no_error(saved, command):
    reader, writer = os.pipe()
    os.close(reader)
    words = [BUILD / "profctl", "--dir", saved, *command.split()]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_following_ends_with_its_reader_even_if_no_slot_comes(saved):
    script = 'set -o pipefail; "$0" --dir "$1" timeline --follow | head -n 1'
    words = ["bash", "-c", script, BUILD / "profctl", saved]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout.split()[0], done.stderr) == (0, "Slot", "")


def shows(terminal, part):
    """Whether the screen is drawn to its last row, and has that text."""
    rows = terminal.screen()
    return "q: quit" in rows[-1] and part in "\n".join(rows)


def test_top_redraws_to_fit_the_screen(folder):
    saved = write_history(folder / "saved.profd", [f"first_{i:02}" for i in range(50)])
    with Terminal("--dir", saved, "top", rows=20) as top:
        top.read_until(lambda: shows(top, "first_00"))
        assert len(top.screen()) == 20
        assert "400 samples" in top.screen()[-2]

        write_history(folder / "new", [f"later_{i:02}" for i in range(50)]).rename(saved)
        top.resize(30, 12)
        top.read_until(lambda: shows(top, "Self") and len(top.screen()) == 12)
        assert max(map(width_of, top.screen())) <= 30
        top.resize(80, 60)
        top.read_until(lambda: shows(top, "later_49"))
        top.press(" ")
        top.read_until(lambda: shows(top, "Held"))


@pytest.mark.parametrize("key, status", [("q", 0), ("\x03", -signal.SIGINT)], ids=["q", "Ctrl-C"])
def test_top_leaves_the_terminal_as_it_was(saved, key, status):
    with Terminal("--dir", saved, "top") as top:
        top.read_until(lambda: shows(top, "serve"))
        assert top.modes() != top.first_modes
        top.press(key)
        assert top.finish(status).endswith("\x1b[?25h\x1b[?1049l")
        assert top.modes() == top.first_modes


def test_an_error_of_top_is_left_on_the_first_screen(folder):
    text = on_terminal("--dir", folder / "absent", "top", status=1)
    assert "absent" in text.rpartition("\x1b[?1049l")[2]


def test_top_prints_once_in_a_pipe(saved):
    text = profctl("--dir", saved, "top").stdout
    assert text.count("=cmd()") == 1 and "\x1b" not in text
