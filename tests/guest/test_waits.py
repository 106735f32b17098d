"""Waits under Debian's own kernel, whose verifier and scheduler differ from newer ones."""

from harness.results.waits import Waits
from harness.waiting import wait_until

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


def test_a_wake_up_that_no_hook_saw_still_ends_the_sleep(guest):
    def stop_and_read_runnable_s():
        """While the program is stopped, the scheduler's count stands still."""
        script = """
            pid=$(systemctl show -P MainPID load)
            until name=$(grep -lx sleeper /proc/$pid/task/*/comm); do sleep 0.1; done
            thread=$(dirname $name)
            kill -STOP $pid
            until grep -q stopped $thread/status; do sleep 0.1; done
            cat $thread/schedstat
            """
        return int(guest.sh(script).stdout.split()[1]) / 1e9

    try:
        guest.sh(
            """
            echo 'max_wakeups: 1' >/etc/profd/profd.yaml
            systemctl reload profd
            systemd-run --unit load -p CPUQuota=20% reasons /var/tmp/synced sleeper rival
            """
        )
        before_s = stop_and_read_runnable_s()
        guest.ctl("enable", "load", "--unit", "load.service", "--wall")
        guest.wait_slot("load", 1)
        guest.sh("systemctl kill -s CONT load")
        guest.wait_more_slots("load", 3)
        runnable_s = stop_and_read_runnable_s() - before_s
        guest.wait_more_slots("load", 2)
        # To end, the sleeper wakes and waits for a CPU again, after the count was read.
        guest.ctl("disable", "load")
    finally:
        guest.sh("systemctl stop load")

    waits = Waits(guest, "load", "--thread", "sleeper")
    assert waits.longest(reason="sleep")["waker_unknown_samples"], waits
    assert runnable_s > 0.5, "the quota must keep the sleeper waiting for a CPU"
    assert abs(waits.seconds(reason="runnable") / runnable_s - 1) < 0.05, waits
