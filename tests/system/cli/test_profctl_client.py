"""profctl against a scripted daemon, for the answers that a real one gives only now and then."""

import json
import socket

import pytest

from harness import BUILD
from harness.daemon import varlink_message, varlink_replies
from harness.profctl import profctl
from harness.terminal import Terminal, without_codes
from harness.waiting import TIMEOUT_S

pytestmark = pytest.mark.unprivileged

COLUMNS = [{"key": "slot", "title": "Slot", "type": "count"}]
TARGET = {
    "name": "app",
    "state": "recording",
    "first_slot": 3,
    "last_slot": 20,
    "samples": 1800,
    "lost": 2,
    "truncated": 1,
    "disk_bytes": 3 << 20,
    "selector": {"kind": "comm", "value": "\x1b[2Jx"},
    "frequency": 99,
    "unwind": "fp",
    "threads": ["io-*"],
    "remaining_s": 90.0,
    "notes": ["Start node with --perf-basic-prof."],
}
STATUS = {
    "version": "0.0.1",
    "daemon": {"pid": 7, "cpu_s": 1.5, "uptime_s": 600, "enabled": False, "slot_duration_s": 0.1},
    "targets": [TARGET],
}


class Script:
    def __init__(self, path):
        self.path = path
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(TIMEOUT_S)
        self.listener.bind(str(path))
        self.listener.listen()

    def start(self, *arguments, **options):
        return Terminal("--socket", self.path, *arguments, **options)

    def accept(self):
        """The next connection, and the parameters of its call."""
        connection = self.listener.accept()[0]
        return connection, varlink_replies(connection, 1)[0]["parameters"]

    def answer(self, *replies):
        connection, parameters = self.accept()
        with connection:
            connection.sendall(b"".join(replies))
        return parameters


def part(**parameters):
    return varlink_message(parameters=parameters, continues=True)


def last(**parameters):
    return varlink_message(parameters=parameters)


def slots(*numbers):
    rows = [{"cells": {"slot": number}} for number in numbers]
    return part(table=COLUMNS) + part(rows=rows) + last(target="app", last_slot=numbers[-1])


@pytest.fixture
def script(folder):
    script = Script(folder / "scripted.sock")
    with script.listener:
        yield script


def test_enable_sends_what_was_typed_and_says_what_matched(script):
    options = ["--frequency", "1kHz", "--unwind", "fp", "--thread", "a", "--thread", "b"]
    with script.start("enable", "app", "--exe", "sh", "--for", "1.5m", *options) as terminal:
        assert script.answer(last(target=TARGET, matched="2 processes")) == {
            "name": "app",
            "selector": {"kind": "exe", "value": "/bin/sh"},
            "frequency": 1000,
            "unwind": "fp",
            "threads": ["a", "b"],
            "duration_s": 90,
        }
        text = " ".join(terminal.finish().split())
    assert all(said in text for said in ("2 processes", "1m 30s", "--perf-basic-prof"))


def test_a_star_brings_back_all_threads(script):
    with script.start("enable", "app", "--thread", "*") as terminal:
        assert script.answer(last(target=TARGET, matched="1 process"))["threads"] == []
        terminal.finish()


def test_status_shows_all_that_needs_attention(script):
    with script.start("status", NO_COLOR="1") as terminal:
        script.answer(last(**STATUS))
        text = " ".join(terminal.finish().split())
    assert "app recording 3-20 1800 2 1 3.0 MiB 99 comm ?[2Jx" in text
    wanted = ("0.25% of a core", "enable_profiler", "restart profd", "io-*", "--perf-basic-prof")
    assert [said for said in wanted if said not in text] == []


def test_progress_is_shown_during_the_work_and_erased_after_it(script):
    with script.start("timeline", NO_COLOR="1") as terminal, script.accept()[0] as connection:
        connection.sendall(part(progress={"what": "Reading slots", "done": 1, "total": 4}))
        terminal.read_until(lambda: "Reading slots: 25%" in terminal.text)
        connection.sendall(slots(7))
        assert terminal.finish().endswith("\r\x1b[KSlot\n   7\n")


def test_progress_stays_out_of_a_pipe(script, spawn, folder):
    with (folder / "out").open("w") as out:
        process = spawn(
            BUILD / "profctl", "--socket", script.path, "timeline", stdout=out, stderr=out
        )
    script.answer(part(progress={"what": "Reading slots", "done": 1, "total": 4}), slots(7))
    process.wait()
    assert (folder / "out").read_text() == "Slot\n   7\n"


@pytest.mark.parametrize(
    "reply, message",
    [
        (part(line=[{"text": "Half"}]), "journalctl -u profd"),
        (b"HTTP/1.1 400\0", "not Varlink"),
        (varlink_message(error="org.varlink.service.PermissionDenied"), "sudo"),
        (varlink_message(error="org.varlink.service.MethodNotFound"), "restart"),
        (varlink_message(error="a.Failed", parameters={"message": "a\x1b[2Jb"}), "a?[2Jb"),
    ],
    ids=["hangup", "noise", "refusal", "older", "escape"],
)
def test_a_failed_answer_gives_one_line_with_its_cause(script, reply, message):
    with script.start("dump") as terminal:
        script.answer(reply)
        (line,) = terminal.finish(1).splitlines()
    assert message in line


def test_a_socket_that_nothing_listens_on_says_how_to_start_the_daemon(script):
    script.listener.close()
    assert "systemctl start profd" in profctl("--socket", script.path, "dump", status=1).stderr


@pytest.mark.parametrize("form", ["text", "json"])
def test_following_waits_for_history_and_outlasts_the_daemon(script, form):
    no_history = {"error": "io.profd.Profiler.NoSuchTarget", "parameters": {"message": "None yet."}}
    with script.start("timeline", "--follow", "--format", form) as terminal:
        script.answer(last(**STATUS))
        script.answer(varlink_message(**no_history))
        assert script.answer(slots(0, 1))["range"] == {"newest": 60}
        script.answer()
        asked = script.answer(slots(2))
        assert (asked["target"], asked["range"]) == ("app", {"after_slot": 1})
        script.answer(varlink_message(error="a.Failed", parameters={"message": "The end."}))
        lines = without_codes(terminal.finish(1)).splitlines()

    rows = [line.strip() for line in lines if not line.startswith("profctl: ")]
    assert len(lines) - len(rows) == 3
    if form == "json":
        assert list(map(json.loads, rows)) == [{"slot": n} for n in range(3)]
    else:
        assert rows == ["Slot", "0", "1", "2"]


def test_a_source_line_is_shown_if_the_user_can_read_it(script, folder):
    (folder / "db.c").write_text("int lookup(void)\n\treturn scan(table);\n")
    columns = [*COLUMNS, {"key": "source", "type": "source"}]
    files = [folder / "db.c", "/nonexistent/db.c", "/nonexistent/other.c"]
    rows = [{"cells": {"slot": 1, "source": {"file": str(f), "line": 2}}} for f in files]
    for options, n_shown in [([], 1), (["--source-dir", folder], 2)]:
        with script.start("functions", *options) as terminal:
            script.answer(part(table=columns), part(rows=rows), last())
            assert terminal.finish().count("   1  return scan(table);\n") == n_shown
