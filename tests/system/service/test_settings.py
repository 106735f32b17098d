"""The settings file: --check, enable_profiler, reloading and retention."""

import json

import pytest
import yaml

from harness import BUILD, SOURCE
from harness.profctl import run
from harness.waiting import wait_until


@pytest.fixture
def check(folder):
    def check_text(text, status=0):
        (folder / "check.yaml").write_bytes(text.encode())
        return run(BUILD / "profd", "--config", folder / "check.yaml", "--check", status=status)

    return check_text


@pytest.mark.unprivileged
def test_check_prints_the_defaults_and_the_shipped_file_changes_none(check):
    printed = check("").stdout
    defaults = {
        "enable_profiler": True,
        "root_path": "/var/lib/profd",
        "socket": "/run/profd/profd.sock",
        "frequency": 99,
        "unwind": "auto",
    }
    assert {key: yaml.safe_load(printed)[key] for key in defaults} == defaults
    assert check(printed).stdout == printed
    assert check((SOURCE / "config/profd.yaml").read_text()).stdout == printed


@pytest.mark.unprivileged
def test_a_file_as_people_type_it_equals_a_clean_one(check):
    clean = "enable_profiler: true\nslot_duration: 2s\nretention: {max_size: 3GiB}\n"
    typed = "\ufeffenable_profiler: Yes\r\nslot_duration: 2 s\r\ntargets:\r\nfleet:\r\n"
    typed += "retention:\r\n  max_size: 3 GiB\r\n"
    assert check(typed).stdout == check(clean).stdout != check("").stdout


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "line, words",
    [
        ("frequncy: 99", ["frequncy", "frequency"]),
        ("unwind: atuo", ["unwind", "auto"]),
        ("frequency: 0", ["frequency"]),
        ("retention: {max_size: -1GiB}", ["max_size"]),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_key(check, line, words):
    done = check(f"# A comment.\nslot_duration: 1s\n{line}\n", status=1)
    assert all(word in done.stderr for word in ["check.yaml:3", *words]), done.stderr
    assert done.stdout == ""


@pytest.mark.unprivileged
def test_a_missing_file_is_named(folder):
    done = run(BUILD / "profd", "--config", folder / "absent.yaml", status=1)
    assert "absent.yaml" in done.stderr


def test_with_the_profiler_off_history_answers_and_nothing_is_recorded(recording, busy):
    recording.stop()
    files = recording.slot_files("app")
    recording.start(enable_profiler=False, targets={"other": {"pid": busy.pid}})

    assert "enable_profiler" in recording.ctl("enable", "app", status=1).stderr
    assert recording.folded("app").share("serve", "hot") > 0.9
    assert {t["state"] for t in recording.status()["targets"]} == {"disabled"}
    recording.stop()
    assert recording.slot_files("app") == files
    assert recording.slot_files("other") == []


def test_enable_overrides_a_target_that_the_file_turns_off(daemon, busy):
    targets = {"off": {"pid": busy.pid, "enable_profiler": False}, "on": {"pid": busy.pid}}
    daemon.start(targets=targets)
    daemon.wait_slot("on", 2)
    assert daemon.state("off") == "disabled"
    assert daemon.slot_files("off") == []

    daemon.ctl("enable", "off")
    daemon.restart()
    daemon.wait_more_samples("off", 20)


def test_a_reload_adds_and_removes_targets(daemon, busy):
    daemon.start(targets={"old": {"pid": busy.pid}, "kept": {"pid": busy.pid}})
    daemon.wait_more_samples("old", 20)
    # The slots up to this one may have begun before profd had looked the process up.
    daemon.wait_more_samples("kept", 1)
    first_slot = daemon.last_slot("kept") + 1
    daemon.wait_slot("kept", first_slot)
    daemon.configure(targets={"new": {"pid": busy.pid}, "kept": {"pid": busy.pid}})
    daemon.reload()
    daemon.wait_state("old", "disabled")
    daemon.wait_more_samples("new", 20)

    assert daemon.folded("old").total >= 20
    daemon.wait_more_slots("kept", 1)
    slots = daemon.timeline("kept")[first_slot + 1 :]
    assert slots and all(s["active_s"] > 0.9 * s["duration_s"] for s in slots)


def test_a_reload_turns_the_profiler_off_and_on(recording):
    for enabled, state in [(False, "disabled"), (True, "recording")]:
        recording.configure(enable_profiler=enabled)
        recording.reload()
        recording.wait_state("app", state)
    recording.wait_more_samples("app", 50)


def test_a_bad_file_leaves_the_running_settings_alone(daemon, busy):
    daemon.start(targets={"app": {"pid": busy.pid}})
    daemon.configure(enable_profiler=False, frequncy=10)
    daemon.reload()
    wait_until(lambda: "frequncy" in daemon.log(), "the mistake to be logged")
    daemon.wait_more_samples("app", 50)
    assert daemon.state("app") == "recording"


def test_old_slots_are_deleted_and_the_rest_keep_their_names(daemon, busy):
    daemon.start(
        retention={"max_age": "2s", "min_free": "1MiB"}, targets={"app": {"pid": busy.pid}}
    )
    wait_until(lambda: (daemon.target("app")["first_slot"] or 0) >= 2, "slots to expire")
    target = daemon.target("app")

    assert not (daemon.root / "profile-app/slot-00000.profile").exists()
    assert target["last_slot"] - target["first_slot"] >= 4, "young slots went too"
    assert daemon.folded("app", slots=f"{target['last_slot'] - 1}-").share("serve", "hot") > 0.8
    assert "slot" in daemon.ctl("dump", "app", "--slots", "0-1", status=1).stderr


def test_the_oldest_slots_go_when_history_is_too_large(recording):
    recording.wait_slot("app", 8)
    recording.stop()
    limit = sum(file.stat().st_blocks * 512 for file in recording.root.rglob("*") if file.is_file())
    recording.start(slot_duration="100ms", retention={"max_size": limit, "min_free": "1MiB"})
    wait_until(lambda: (recording.target("app")["first_slot"] or 0) >= 3, "slots to be deleted")
    recording.ctl("disable", "app")

    wait_until(lambda: recording.target("app")["disk_bytes"] <= limit, "history to fit")
    newest = recording.last_slot("app")
    assert recording.folded("app", slots=f"{newest - 2}-").share("serve", "hot") > 0.8


def test_a_reload_takes_up_a_new_host_name(daemon, folder, busy):
    def host_of_next_slots():
        slot = daemon.wait_more_slots("app", 2)
        return json.loads(daemon.ctl("dump", "--slots", slot, "--format", "json").stdout)["host"]

    start = folder / "start"
    start.write_text(f'#!/bin/sh\nexec unshare --uts {daemon.program} "$@"\n')
    start.chmod(0o755)
    daemon.program = start
    daemon.start(slot_duration="100ms", targets={"app": {"pid": busy.pid}})
    run("nsenter", "--uts", "--target", daemon.process.pid, "hostname", "renamed")
    daemon.reload()
    wait_until(lambda: host_of_next_slots() == "renamed", "the new name", timeout_s=20)
