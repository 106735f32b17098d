"""record and doctor, usage, and what profctl and profd say when they cannot work."""

import os
import re
import signal

import pytest

from harness import BUILD
from harness.profctl import profctl, record, run
from harness.results.folded import Folded
from harness.workloads import build_workload


def test_record_profiles_a_command_and_its_descendants_and_nothing_else(spawn):
    spawn(build_workload("busy", "-DHOT=neighbour"), 120, 10).go()
    stacks = record("sh", "-c", '"$0" 0.3; "$0" 0.3', build_workload("busy"), frequency=499)
    assert stacks.count("main", "serve", "hot") == pytest.approx(300, rel=0.25)
    assert stacks.count("neighbour") == 0


@pytest.mark.parametrize(
    "script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 128 + signal.SIGTERM)]
)
def test_record_exits_with_the_commands_status(script, status):
    profctl("record", "--", "sh", "-c", script, status=status)


def test_record_names_a_command_that_is_not_there():
    assert "/no/such/program" in profctl("record", "--", "/no/such/program", status=127).stderr


def test_record_leaves_the_command_its_streams_and_leaves_only_its_output(folder):
    (folder / "tmp").mkdir()
    script = 'cat; "$0" 0.2'
    done = profctl(
        *("record", "--format", "folded", "-o", folder / "out"),
        *("--", "sh", "-c", script, build_workload("busy")),
        stdin=None,
        input="typed\n",
        env={**os.environ, "TMPDIR": str(folder / "tmp")},
    )
    assert done.stdout == "typed\n"
    assert Folded((folder / "out").read_text()).count("serve", "hot") > 0
    assert list((folder / "tmp").iterdir()) == []


def test_doctor_passes_this_host(profd):
    assert "BTF" in profd.ctl("doctor").stdout


def test_without_privilege_the_message_asks_for_root(as_stranger, daemon, folder):
    assert "root" in as_stranger("record", "--", "true", status=1).stderr
    folder.chmod(0o777)
    assert "as root" in as_stranger("--config", daemon.config, program="profd", status=1).stderr


def test_a_second_daemon_on_the_same_root_is_refused(profd):
    done = run(BUILD / "profd", "--config", profd.config, status=1)
    assert str(profd.root) in done.stderr or str(profd.socket) in done.stderr
    assert profd.status()["daemon"]["pid"] == profd.process.pid


@pytest.mark.unprivileged
def test_with_no_daemon_the_message_names_the_socket_and_the_remedy(folder):
    done = profctl("status", env={"PROFD_SOCKET": str(folder / "absent.sock")}, status=1)
    assert "absent.sock" in done.stderr and "systemctl start profd" in done.stderr
    assert done.stdout == ""


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "arguments",
    [
        ["nosuch"],
        ["dump", "--nosuch"],
        ["enable"],
        ["enable", "app", "--pid", "1", "--comm", "x"],
        ["enable", "app", "--frequency", "0"],
        ["record"],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_with_two(arguments):
    done = profctl(*arguments, status=2)
    assert done.stderr != "" and done.stdout == ""


@pytest.mark.unprivileged
def test_help_has_examples_and_the_versions_agree():
    assert "profctl enable" in profctl("--help").stdout
    assert "--slots" in profctl("dump", "--help").stdout
    version = profctl("--version").stdout.split()[-1]
    assert run(BUILD / "profd", "--version").stdout.split() == ["profd", version]


def test_reading_right_after_enable_waits_for_the_first_slot_or_says_when_to_ask(daemon, busy):
    daemon.start(slot_duration="1s").ctl("enable", "app", "--pid", busy.pid)
    assert "app, slot" in daemon.ctl("dump").stdout
    early = daemon.ctl("dump", "--slots", "7000-7230", status=1).stderr
    assert re.search(r"app has slots? 0.* Slot 7230 will be there in about 2h\.", early)

    daemon.ctl("disable", "app")
    assert "will be" not in daemon.ctl("dump", "--slots", "7000", status=1).stderr


def test_a_time_is_taken_as_date_prints_it_and_a_target_by_its_units_name(profd, busy):
    profd.ctl("enable", "app", "--pid", busy.pid)
    profd.wait_slot("app", 1)
    profd.ctl("disable", "app")
    env = {"TZ": "Asia/Kathmandu", "LC_ALL": "C"}
    whole = profd.ctl("timeline", "app", "--slots", "0-", env=env).stdout
    for form in ["+%c", "+%b %d %T", "-R", "-u", "-Ins", "+%s%3N"]:
        since = run("/bin/date", "-d", "5 minutes ago", form, env=env).stdout
        assert profd.ctl("timeline", "app.service", "--since", since, env=env).stdout == whole
        profd.ctl("timeline", "app", "--until", since, env=env, status=1)
    assert profctl("timeline", "app.service", "--dir", profd.root, env=env).stdout == whole
    assert "app" in profd.ctl("top", "app.service").stdout

    profd.ctl("enable", "app.service", "--pid", busy.pid)
    profd.wait_slot("app.service", 0)
    assert "app.service, slot" in profd.ctl("dump", "app.service").stdout
