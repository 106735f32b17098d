"""Waits under Debian's own kernel, whose verifier and scheduler differ from newer ones."""

from harness.waiting import wait_until
from harness.waits import Waits

ROLES = "sleeper holder locker syncer toucher pager rival left_first right_first"
REASONS = {"sleeper": "sleep", "locker": "lock", "syncer": "disk", "toucher": "page_fault"}


def test_waits_have_their_reasons_and_throttling_is_runnable(guest):
    def has_all():
        waits = Waits(guest, "load")
        found = [waits.where(function=f, reason=reason) for f, reason in REASONS.items()]
        return all(found) and waits.where(function="left_first", state="stuck")

    try:
        guest.sh(f"systemd-run --unit load -p CPUQuota=20% reasons /var/tmp/synced {ROLES}")
        guest.ctl("enable", "load", "--unit", "load.service", "--wall")
        guest.wait_slot("load", 1)
        wait_until(has_all, "a wait of each kind")
        last = guest.wait_more_slots("load", 2)
        guest.ctl("disable", "load")
        assert (
            "nr_throttled 0"
            not in guest.sh("cat /sys/fs/cgroup/system.slice/load.service/cpu.stat").stdout
        )
    finally:
        guest.sh("systemctl stop load")

    slots = f"{last - 1}-{last}"
    waits = Waits(guest, "load", slots=slots)
    length_s = sum(slot["duration_s"] for slot in guest.timeline("load", slots))
    # Merely sharing a CPU, the two rivals would wait half of their time.
    assert waits.seconds(thread="rival", reason="runnable") > 0.75 * 2 * length_s, waits
    assert abs(waits.seconds(function="left_first") / length_s - 1) < 0.02, waits
    assert Waits(guest, "load").longest(function="locker", reason="lock")["waker"] == "holder"
    assert not waits.longest(function="sleeper", reason="sleep")["waker"]
    stacks = guest.folded("load", "--measure", "wait", slots=slots)
    assert stacks.whole_share() > 0.99, stacks
    assert stacks.matching(r";play;sleeper;.*;hrtimer_nanosleep_"), stacks
