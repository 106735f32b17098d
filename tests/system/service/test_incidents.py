"""The rules that pin the slots around an event."""

import json
import os
import resource
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness.host.keeper import new_cgroup_name
from harness.host.user_manager import SYSTEMD, UserManager
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("tsan")


def incidents(daemon, name="app"):
    daemon.wait_slot(name, 0)
    return json.loads(daemon.ctl("incidents", name, "--format", "json").stdout)


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def little_memory():
    """The cgroup.procs of a new cgroup that has 16 MiB and no swap."""
    for options, limits in [
        (["-t", "cgroup", "-O", "memory"], {"limit_in_bytes": 16 << 20, "swappiness": 0}),
        (["-t", "cgroup2"], {"max": 16 << 20, "swap.max": 0}),
    ]:
        mounts = run("findmnt", "-n", "-o", "TARGET", *options, status=None).stdout.split()
        if not mounts or not os.access(mounts[0], os.W_OK):
            continue
        group = Path(mounts[0], new_cgroup_name())
        group.mkdir()
        try:
            if all((group / f"memory.{key}").exists() for key in limits):
                for key, value in limits.items():
                    (group / f"memory.{key}").write_text(str(value))
                yield group / "cgroup.procs"
                return
        finally:
            group.rmdir()
    pytest.skip("needs the memory controller of a writable cgroup file system")


def test_a_crash_pins_the_slots_around_it_with_the_last_samples(daemon, spawn):
    daemon.start(
        slot_duration="100ms",
        pack_after="200ms",
        retention={"max_age": "1500ms", "min_free": "1MiB"},
        incidents={"window": "1s"},
    )
    process = spawn(build_workload("busy"), 120, preexec_fn=no_core).go()
    daemon.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    daemon.wait_slot("app", 7)
    before = datetime.now(UTC)
    os.kill(process.pid, signal.SIGSEGV)

    (incident,) = wait_until(lambda: incidents(daemon), "an incident")
    slot = incident["slot"]
    assert (incident["cause"], incident["events"]) == ("signal", 1)
    assert incident["detail"] == f"busy ({process.pid}) was killed by SIGSEGV"
    assert (incident["first_slot"], incident["last_slot"]) == (slot - 5, slot + 5)
    assert -0.03 < (datetime.fromisoformat(incident["time"]) - before).total_seconds() < 10
    wait_until(lambda: incident["detail"] in daemon.log(), "the incident to be logged")

    def kept():
        return [s["slot"] for s in daemon.timeline("app") if s["slot"] <= slot + 6]

    daemon.wait_slot("app", slot + 6)
    wait_until(lambda: kept() == list(range(slot - 5, slot + 6)), "the other slots to expire")
    assert daemon.folded("app", slots=f"{slot - 5}-{slot}").share("serve", "hot") > 0.8


def test_the_partial_slot_of_a_dying_process_is_kept(daemon, spawn):
    daemon.start(slot_duration="1h")
    shell = spawn("sh", "-c", 'read x; "$0" 0.2; kill -KILL $$', build_workload("busy"))
    daemon.ctl("enable", "app", "--pid", shell.pid, "--frequency", 1999)
    shell.go().popen.wait()
    assert daemon.finish("app").count("main", "serve", "hot") > 280
    assert [i["detail"] for i in incidents(daemon)] == [f"sh ({shell.pid}) was killed by SIGKILL"]


def test_only_fatal_signals_of_the_target_count_and_repeats_share_a_pin(daemon, spawn, cgroup):
    selector = {"cgroup": cgroup.path}
    daemon.start(targets={"app": selector, "quiet": {**selector, "incidents": {"signal": False}}})
    daemon.wait_slot("quiet", 0)
    spawn("sh", "-c", "kill -KILL $$").popen.wait()
    for script in ("exit 3", "kill -TERM $$", "kill -PIPE $$", "kill -ABRT $$", "kill -KILL $$"):
        spawn(*cgroup.wrapper(), "sh", "-c", script, preexec_fn=no_core).popen.wait()
    for name in ("app", "quiet"):
        daemon.ctl("disable", name)

    (incident,) = incidents(daemon)
    assert incident["events"] == 2
    assert incident["detail"].endswith("was killed by SIGABRT")
    assert incident["last_slot"] == incident["slot"] + 120, "30 s of 250 ms slots"
    assert incidents(daemon, "quiet") == []


def test_an_oom_kill_is_told_from_another_sigkill(profd, spawn, little_memory):
    script = 'read x; echo $$ >"$0" && exec dd if=/dev/zero of=/dev/null bs=64M count=1'
    process = spawn("sh", "-c", script, little_memory)
    profd.ctl("enable", "app", "--pid", process.pid)
    assert process.go().popen.wait() == -signal.SIGKILL
    profd.ctl("disable", "app")
    assert [(i["cause"], i["detail"]) for i in incidents(profd)] == [
        ("oom_kill", f"dd ({process.pid}) was killed by the OOM killer")
    ]


def test_a_spell_of_high_cpu_is_one_incident(daemon, busy):
    daemon.start(
        incidents={"cpu_above": "1%", "cpu_for": "500ms", "window": "500ms"},
        targets={
            "app": {"pid": busy.pid},
            "calm": {"pid": busy.pid, "incidents": {"cpu_above": "150%"}},
            "patient": {"pid": busy.pid, "incidents": {"cpu_for": "1h"}},
        },
    )
    wait_until(lambda: incidents(daemon), "an incident")
    daemon.wait_more_slots("app", 5)
    (incident,) = incidents(daemon)
    assert (incident["cause"], incident["detail"]) == ("cpu", "CPU above 1% for 500ms")
    assert incident["first_slot"] <= incident["slot"] < incident["last_slot"] - 1
    assert incidents(daemon, "calm") == incidents(daemon, "patient") == []


@pytest.mark.skipif(not SYSTEMD.exists(), reason="needs systemd to be installed")
@pytest.mark.parametrize("ahead_s", [0, 86400], ids=["host", "systemd in a time namespace"])
def test_a_unit_that_fails_is_noticed_though_it_restarts_at_once(
    daemon, folder, cgroup, monkeypatch, ahead_s
):
    shifted = [build_workload("in_time_namespace"), *[ahead_s * 10**9] * 2] if ahead_s else []
    manager = UserManager(folder, [*cgroup.wrapper(), *shifted])
    os.mkfifo(folder / "status")
    exits_as_told = f"ExecStart=sh -c 'read n <{folder}/status; exit $$n'"
    manager.add("app.service", f"[Service]\n{exits_as_told}\nRestart=always\nRestartSec=10ms")
    manager.add("other.service", "[Service]\nExecStart=false")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", manager.bus_address)

    def exit_with(status, n_restarts):
        (folder / "status").write_text(f"{status}\n")
        wait_until(lambda: manager.ctl("show", "-P", "NRestarts", "app") == n_restarts, "a restart")
        daemon.wait_more_slots("app", 2)

    with manager:
        manager.ctl("start", "app")
        daemon.start(slot_duration="100ms").ctl("enable", "app")
        daemon.wait_slot("app", 2)
        manager.ctl("start", "other")
        exit_with(0, "1")
        assert incidents(daemon) == []
        exit_with(3, "2")
        exit_with(4, "3")
        wait_until(lambda: sum(i["events"] for i in incidents(daemon)) >= 2, "two failures")
        assert [(i["cause"], i["events"], i["detail"]) for i in incidents(daemon)] == [
            ("unit_failed", 2, "app.service failed with result exit-code")
        ]

        manager.ctl("restart", "dbus")
        manager.wait_for_bus()
        assert "other.service" in daemon.ctl("enable", "other", "--unit", "other").stdout


def test_filters_keep_the_pins_that_hold_a_matching_sample(recording, busy):
    recording.ctl("pin", "--slots", "0-2", "--note", "busy")
    recording.ctl("pause", "app")
    paused = wait_until(
        lambda: [s["slot"] for s in recording.timeline("app")[4:] if not s["active_s"]], "a pause"
    )
    recording.ctl("pin", "--slots", paused[0], "--note", "later")
    recording.ctl("disable", "app")

    def notes(*filters):
        listed = recording.ctl("incidents", "--format", "json", *filters).stdout
        return [pin["detail"] for pin in json.loads(listed)]

    assert notes("--no-kernel") == ["busy", "later"]
    assert notes("--focus", "^hot$", "--pid", busy.pid) == ["busy"]
    assert notes("--focus", "no_such_function") == []
