"""A daemon whose wall clock is set, and set right again."""

import json
import time
from datetime import datetime

import pytest

from harness.profctl import profctl, read_dir
from harness.results.stored import pack_root
from harness.waiting import wait_until
from harness.workloads import build_workload

# A sanitizer's runtime must be the first library that is loaded.
pytestmark = pytest.mark.daemon_build("plain")
YEAR_S = 365 * 86400


@pytest.fixture
def set_clock(daemon, busy, folder, monkeypatch):
    """set_clock(error_s) returns a slot that was recorded by that clock, for the target "app"."""
    link = folder / "clock-error"
    with monkeypatch.context() as env:
        env.setenv("LD_PRELOAD", str(build_workload("wrong_clock", "-shared", "-fPIC")))
        env.setenv("CLOCK_ERROR", str(link))
        daemon.start(slot_duration="100ms", targets={"app": {"pid": busy.pid}})

    def set_clock(error_s):
        (folder / "new").symlink_to(str(error_s))
        (folder / "new").rename(link)
        # This waits for the slots that began before the step.
        daemon.ctl("disable", "app")
        daemon.ctl("enable", "app")
        first = daemon.last_slot("app") + 2
        daemon.wait_slot("app", first + 1)
        return first

    return set_clock


def starts(slots):
    return {slot["slot"]: datetime.fromisoformat(slot["start"]).timestamp() for slot in slots}


def numbers(*arguments):
    return list(starts(json.loads(profctl(*arguments, "--format", "json").stdout)))


@pytest.mark.parametrize(
    "error_s", [YEAR_S, *(pytest.param(s, marks=pytest.mark.matrix) for s in (-YEAR_S, 30))]
)
def test_a_wrong_clock_upsets_neither_retention_nor_ranges(daemon, set_clock, folder, error_s):
    began = time.time()
    daemon.wait_slot("app", 2)
    false = set_clock(error_s)
    daemon.ctl("save", "app", "--slots", "0-", "-o", folder / "early.profd")
    set_clock(0)
    daemon.ctl("disable", "app")

    slots = daemon.timeline("app")
    times = starts(slots)
    assert list(times) == list(range(len(slots)))
    assert list(times.values()) == sorted(times.values())
    assert began - 20 < times[0] and max(times.values()) < time.time()
    assert "The clock was off by" in daemon.ctl("dump", "app", "--slots", false).stderr
    assert "clock" not in daemon.ctl("dump", "app", "--slots", "0-1").stderr

    daemon.ctl("save", "app", "--slots", "0-", "-o", folder / "saved.profd")
    daemon.stop()
    both = read_dir(folder / "early.profd", "--dir", folder / "saved.profd", "--slots", "0-")
    assert both.counts == read_dir(daemon.root, "--slots", "0-").counts
    for place in (daemon.root, folder / "saved.profd", daemon.root):
        for number in (1, false, len(slots) - 1):
            moment = datetime.fromtimestamp(times[number] + slots[number]["duration_s"] / 2)
            timeline = ["--dir", place, "timeline"]
            assert numbers(*timeline, "--since", moment.isoformat()) == list(times)[number:]
            assert numbers(*timeline, "--until", moment.isoformat()) == list(times)[: number + 1]
        pack_root(daemon.root)

    daemon.start(retention={"max_age": "100ms", "min_free": "1MiB"})
    wait_until(lambda: daemon.target("app")["first_slot"] is None, "every slot to expire")
