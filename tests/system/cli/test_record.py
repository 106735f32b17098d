"""record: signals, failures and what it leaves behind. test_commands.py has its main uses."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness.profctl import profctl, read_dir, run
from harness.results.folded import Folded
from harness.terminal import Terminal
from harness.waiting import wait_until
from harness.workloads import build_workload


@pytest.fixture
def tmp(folder):
    (folder / "tmp").mkdir()
    return folder / "tmp"


def start_recording(folder, tmp):
    """Returns once the command has done its work and is asleep."""
    script = '"$0" 0.2 </dev/null; echo ready; exec sleep 60'
    options = ("--frequency", 499, "-o", folder / "out.folded")
    command = ("sh", "-c", script, build_workload("busy"))
    terminal = Terminal("record", *options, "--", *command, TMPDIR=str(tmp))
    terminal.read_until(lambda: "ready" in terminal.text)
    return terminal


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_the_command_and_the_profile_is_still_written(folder, tmp, how):
    with start_recording(folder, tmp) as terminal:
        if how == signal.SIGINT:
            terminal.press("\x03")
        else:
            terminal.process.send_signal(how)
        terminal.finish(128 + how)
    assert Folded((folder / "out.folded").read_text()).count("serve", "hot") > 50
    assert list(tmp.iterdir()) == []


def test_the_private_daemon_ends_when_profctl_is_killed(folder, tmp):
    with start_recording(folder, tmp):
        (socket,) = tmp.glob("*/profd.sock")
        status = json.loads(profctl("--socket", socket, "status", "--format", "json").stdout)
    program = Path(f"/proc/{status['daemon']['pid']}/exe")
    wait_until(lambda: not program.exists(), "the daemon to end")


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "options, status",
    [("-o absent/a.svg", 1), ("-o a.pdf", 2), ("--focus (", 2), ("--frequency 0", 2)],
)
def test_a_wrong_option_is_refused_before_the_command_runs(folder, options, status):
    profctl("record", *options.split(), "--", "touch", "ran", cwd=folder, status=status)
    assert not (folder / "ran").exists()


def test_a_recording_that_cannot_be_written_is_kept(folder, tmp):
    (folder / "gone").mkdir()
    command = ("sh", "-c", '"$0" 0.2; rmdir gone', build_workload("busy"))
    environment = {"TMPDIR": str(tmp), "PATH": "/usr/bin:/bin"}
    done = profctl("record", "-o", "gone/a.svg", *command, cwd=folder, env=environment, status=1)
    kept = re.search(r"profctl --dir (\S+) dump", done.stderr)[1]
    assert read_dir(kept).count("serve", "hot") > 0


def test_a_recording_can_be_saved_as_one_file(folder):
    profctl("record", "-o", folder / "run.profd", "--", build_workload("busy"), 0.2)
    assert read_dir(folder / "run.profd").share("main", "serve", "hot") > 0.8


@pytest.mark.parametrize("options", [[], ["--wall"]], ids=["cpu", "wall"])
def test_nothing_that_profctl_does_before_the_exec_is_recorded(folder, options):
    """So long a PATH makes the search for the command take many samples. They are part of the
    workload's half second."""
    busy, saved = build_workload("busy"), folder / "run.profd"
    environment = {"PATH": "/no:" * 30_000 + str(busy.parent)}
    profctl("record", "--frequency", 999, *options, "-o", saved, "--", "busy", 0.5, env=environment)
    threads = profctl("--dir", saved, "threads", "--slots", "0-", "--format", "json").stdout
    assert [row["thread"] for row in json.loads(threads)] == ["busy"]
    for measure in ["cpu", *(["wall"] if options else [])]:
        stacks = read_dir(saved, "--measure", measure)
        assert stacks.count("main", "serve", "hot") > 20 and not stacks.count("child_fork"), stacks


@pytest.mark.parametrize("command", ["grep ^Sig[BI] /proc/self/status", "ls /proc/self/fd"])
def test_the_command_inherits_no_signal_state_and_no_descriptor(command):
    recorded = profctl("record", "-o", "/dev/null", "--", *command.split())
    assert recorded.stdout == run(*command.split()).stdout


def test_a_file_that_is_no_program_exits_as_in_a_shell(folder):
    (folder / "text").touch()
    assert "Permission denied" in profctl("record", "--", folder / "text", status=126).stderr
