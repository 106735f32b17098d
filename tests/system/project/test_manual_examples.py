"""Runs each command line of the manual and of --help.

As it is written, with no daemon, it must not be wrong usage. Then the words that belong to the
reader's machine (names, times, slots, programs) are changed for this test's, and it must succeed.
"""

import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, SOURCE
from harness.daemon import Daemon
from harness.profctl import profctl, run
from harness.results.manual import PAGES, defined_commands, examples, typed_lines
from harness.terminal import Terminal
from harness.workloads import Process, build_workload

SELECTORS = {"--unit", "--cgroup", "--comm", "--exe", "--pid"}
# These end or change the recording that the others read, so they come last.
CONTROL = {"enable", "disable", "pause", "resume", "reset"}
# These need servers, which their own tests provide. Here only their options are checked.
NETWORK = {"serve", "fleet", "--fleet"}


def pytest_generate_tests(metafunc):
    helps = [profctl("--help").stdout, *defined_commands().values()]
    lines = [words for page in PAGES for words in examples(page)]
    lines += [words for text in helps for words in typed_lines(text.partition("\nExamples")[2])]
    assert len(lines) > 60
    unique = sorted(set(map(tuple, lines)), key=lambda w: (bool(CONTROL & set(w)), w))
    metafunc.parametrize("words", unique, ids=" ".join)


class Host(Daemon):
    """Has recorded "app" for a while, with waits and call counts, and goes on."""

    def __init__(self, folder, program):
        super().__init__(folder)
        self.pid, self.saved = program.pid, folder / "saved.profd"

    def record(self):
        self.start(slot_duration="100ms")
        self.ctl("enable", "app", "--pid", self.pid, "--wall", "--frequency", 499)
        self.wait_for_frame("app", "hot")
        self.ctl("calls", "app", "--function", "hot", "--for", "200ms")
        self.wait_slot("app", 20)
        self.ctl("save", "app", "--slots", "0-", "-o", self.saved)

    def stand_ins(self):
        return {
            "--slots": "0-20",
            "--baseline": "0-9",
            "--at": "now",
            "--since": "1h ago",
            "--baseline-since": "1h ago",
            "--until": "now",
            "--last": "1h",
            "--for": "200ms",
            "--function": "hot",
            "--focus": "hot",
            "--thread": "*",
            "--pid": self.pid,
            "--dir": self.saved,
            "--socket": self.socket,
        }

    def adapt(self, words):
        stand_ins, adapted = self.stand_ins(), []
        for previous, word in zip(words, words[1:], strict=False):
            if word == "--":
                return [*adapted, "--", build_workload("busy", "-g"), 0.1, 1]
            if previous in SELECTORS:
                adapted[-1:] = ["--pid", self.pid]
            elif word == "--all" and "enable" in words:
                adapted += ["--pid", self.pid]
            elif previous == "--slots" and "--baseline-since" in words:
                adapted.append("10-20")
            elif previous in stand_ins:
                adapted.append(stand_ins[previous])
            elif previous in ("-o", "--output"):
                adapted.append(Path(word).name)
            elif previous in defined_commands() and previous != "help" and word[0] != "-":
                adapted.append("app")
            else:
                adapted.append(word)
        return adapted


@pytest.fixture(scope="module")
def host():
    program = Process(build_workload("busy", "-g"), 120, 90).go()
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        Path(name).chmod(0o755)
        host = Host(Path(name), program)
        try:
            host.record()
            yield host
        finally:
            program.kill()
            host.stop()


def test_example(words, host, folder):
    if words[0] == "profd":
        run(BUILD / "profd", "--config", SOURCE / "config/profd.yaml", *words[1:], "--help")
        return
    if NETWORK & set(words):
        profctl("--help", *words[1:])
        return

    if "record" not in words:
        as_written = profctl(*words[1:], status=None, cwd=folder)
        assert as_written.returncode in (0, 1), as_written.stderr

    if CONTROL & set(words):
        host.ctl("enable", "app", "--pid", host.pid)
    elif "unpin" in words:
        host.ctl("pin", "app", "--slots", "0-20")
    if "--follow" in words or "-f" in words:
        with Terminal(*host.adapt(words), PROFD_SOCKET=str(host.socket)) as terminal:
            terminal.read_until(lambda: "%" in terminal.text)
            terminal.press("\x03")
            terminal.finish(-signal.SIGINT)
    else:
        host.ctl(*host.adapt(words), cwd=folder)
