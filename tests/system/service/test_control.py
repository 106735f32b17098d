"""enable, disable, pause, resume, reset and --for, and what of them outlasts the daemon."""

import signal
import time

import pytest

from harness.profctl import read_dir
from harness.waiting import wait_until


def assert_numbered_from_zero(slots):
    assert [s["slot"] for s in slots] == list(range(len(slots)))


def wait_as_long_as_slots_take(daemon, busy):
    """Time has passed, for the daemon too, once another target has written slots."""
    daemon.ctl("enable", "clock", "--pid", busy.pid)
    daemon.wait_more_slots("clock", 3)


def test_status_has_the_documented_fields(recording):
    status = recording.status()
    assert status["daemon"]["pid"] == recording.process.pid
    assert all(status["daemon"][field] > 0 for field in ("cpu_s", "rss_bytes", "bpf_bytes"))
    assert status["version"] in recording.ctl("--version").stdout

    (target,) = status["targets"]
    expected = {"name": "app", "state": "recording", "first_slot": 0, "lost": 0}
    assert {field: target[field] for field in expected} == expected
    assert target["truncated"] <= 0.01 * target["samples"]
    assert target["disk_bytes"] > 0
    assert recording.slot_files("app")[0].name == "slot-00000.profile"


def test_paused_time_is_not_active_time(recording):
    for _ in range(2):
        recording.ctl("pause", "app")
    assert recording.state("app") == "paused"
    wait_until(lambda: recording.timeline("app")[-1]["active_s"] == 0, "a slot with no active time")
    paused = recording.last_slot("app")
    recording.wait_more_slots("app", 2)
    for _ in range(2):
        recording.ctl("resume", "app")
    recording.wait_more_samples("app", 200)
    assert recording.state("app") == "recording"

    slots = recording.timeline("app")
    assert_numbered_from_zero(slots)
    assert [(s["active_s"], s["samples"]) for s in slots[paused : paused + 3]] == [(0, 0)] * 3
    assert sum(s["samples"] for s in slots[paused + 3 :]) >= 100


def test_active_time_stays_within_its_slot_under_rapid_pauses(recording):
    for _ in range(40):
        recording.ctl("pause", "app")
        recording.ctl("resume", "app")
    recording.ctl("disable", "app")

    slots = recording.timeline("app")
    assert all(0 <= s["active_s"] <= s["duration_s"] + 0.001 for s in slots)
    assert any(0 < s["active_s"] < 0.9 * s["duration_s"] for s in slots[1:-1])


def test_a_disabled_target_writes_nothing_and_keeps_its_history(recording, busy):
    for _ in range(2):
        recording.ctl("disable", "app")
    files = recording.slot_files("app")
    wait_as_long_as_slots_take(recording, busy)
    assert recording.state("app") == "disabled"
    assert recording.slot_files("app") == files
    assert recording.folded("app").share("serve", "hot") > 0.9

    recording.ctl("enable", "app")
    recording.wait_more_samples("app", 50)
    assert_numbered_from_zero(recording.timeline("app"))


def test_enabling_again_changes_the_options(recording):
    recording.ctl("enable", "app", "--frequency", 49)
    first = recording.wait_more_slots("app", 4)
    recording.wait_more_slots("app", 4)
    slots = recording.timeline("app", f"{first}-")
    assert 0 < sum(s["samples"] for s in slots) < 2 * 49 * sum(s["active_s"] for s in slots)


def test_a_timed_recording_ends_by_itself(profd, busy):
    profd.ctl("enable", "app", "--pid", busy.pid, "--for", "1s")
    profd.wait_state("app", "disabled")
    profd.ctl("disable", "app")  # Returns once the last slot is on disk.
    assert 0.95 <= sum(s["active_s"] for s in profd.timeline("app")) < 2


@pytest.mark.parametrize("durations", [("1s", "2500ms"), ("2500ms", "1s")])
def test_overlapping_timed_requests_end_with_the_last(profd, busy, durations):
    start = time.monotonic()
    for duration in durations:
        profd.ctl("enable", "app", "--pid", busy.pid, "--for", duration)
    profd.wait_state("app", "disabled")
    assert time.monotonic() - start >= 2.5


def test_reset_needs_a_yes(recording):
    assert "--yes" in recording.ctl("reset", "app", status=2).stderr
    assert recording.folded("app", slots="0-2").total > 0


def test_reset_deletes_history_and_counts_from_zero(recording):
    recording.ctl("disable", "app")
    old_start = recording.timeline("app")[0]["start"]
    recording.ctl("reset", "app", "--yes")
    assert recording.slot_files("app") == []

    recording.ctl("enable", "app")
    recording.wait_more_samples("app", 50)
    recording.wait_slot("app", 0)
    assert recording.timeline("app")[0]["start"] > old_start
    assert_numbered_from_zero(recording.timeline("app"))


def test_names_survive_a_reset_during_a_recording(recording):
    recording.ctl("reset", "app", "--yes")
    recording.wait_more_samples("app", 100)
    assert recording.finish("app").share("main", "serve", "hot") > 0.9
    assert_numbered_from_zero(recording.timeline("app"))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_recording_and_numbering_go_on_after_a_restart(recording, how):
    recording.stop(how)
    old = {file: file.read_bytes() for file in recording.slot_files("app")}
    recording.start()
    recording.wait_more_samples("app", 100)
    recording.ctl("disable", "app")

    assert {file: file.read_bytes() for file in old} == old
    assert_numbered_from_zero(recording.timeline("app"))
    assert recording.folded("app", slots=f"{len(old)}-").share("serve", "hot") > 0.9


def test_stopping_the_daemon_writes_the_unfinished_slot(daemon, busy):
    daemon.start(slot_duration="60s")
    daemon.ctl("enable", "app", "--pid", busy.pid)
    start_s = busy.cpu_s()
    wait_until(lambda: busy.cpu_s() > start_s + 0.5, "the workload to run")
    daemon.stop()
    assert read_dir(daemon.root).count("serve", "hot") > 25


@pytest.mark.parametrize("command, state", [("disable", "disabled"), ("pause", "paused")])
def test_an_override_outlasts_a_restart_and_leaves_the_file_alone(daemon, busy, command, state):
    daemon.start(targets={"app": {"pid": busy.pid}})
    settings = daemon.config.read_text()
    daemon.wait_state("app", "recording")
    daemon.ctl(command, "app")
    daemon.restart()
    assert daemon.state("app") == state
    assert daemon.config.read_text() == settings


def test_a_time_limit_outlasts_a_restart(profd, busy):
    profd.ctl("enable", "app", "--pid", busy.pid, "--for", "2s")
    profd.restart()
    profd.wait_state("app", "disabled")


@pytest.mark.parametrize("command", ["disable", "pause", "resume", "status", "dump"])
def test_an_unknown_target_is_named_in_the_error(profd, command):
    assert "nosuch" in profd.ctl(command, "nosuch", status=1).stderr


@pytest.mark.parametrize("name", ["../up", "a/b", "", "x" * 300], ids=lambda name: name[:8])
def test_a_name_that_is_no_file_name_is_refused(profd, busy, name):
    assert profd.ctl("enable", name, "--pid", busy.pid, status=None).returncode in (1, 2)
    assert profd.status()["targets"] == []
