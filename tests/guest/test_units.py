"""Recording under real systemd, Debian's kernel and the installed unit's sandboxing."""

import pytest

from harness import TESTS
from harness.guest.boot import GUEST_CASES, SECOND_CPU
from harness.profctl import run
from harness.waiting import wait_until

HOT_PATH = ("main", "serve", "myservice_hot")


def assert_goes_on_recording(guest):
    first = guest.last_slot("myservice") + 2
    guest.wait_slot("myservice", first + 2)
    assert guest.folded("myservice", slots=f"{first}-").share(*HOT_PATH) > 0.6


def test_start_enable_dump_and_both_restarts(guest):
    assert guest.sh("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"
    guest.sh("systemctl start myservice neighbour")
    assert "myservice.service" in guest.sh("profctl enable myservice 2>&1").stdout
    guest.wait_slot("myservice", 20)
    assert "myservice_hot" in guest.sh("profctl dump --slots 10-20").stdout
    stacks = guest.folded("myservice", slots="10-20")
    assert stacks.share(*HOT_PATH) > 0.6
    assert stacks.whole_share() > 0.98

    guest.sh("systemctl restart myservice")
    assert_goes_on_recording(guest)
    guest.sh("systemctl restart profd")
    assert_goes_on_recording(guest)
    assert guest.folded("myservice").count("neighbour_hot") == 0
    numbers = [s["slot"] for s in guest.timeline("myservice")]
    assert numbers == list(range(len(numbers)))

    # Each service gets a CPU, and one of those comes online while profd is recording.
    guest.sh(
        f"""
        echo 1 >{SECOND_CPU}
        taskset -p -c 0 $(systemctl show --value -p MainPID myservice)
        taskset -p -c 1 $(systemctl show --value -p MainPID neighbour)
        profctl enable host --all | grep 'profctl services'
        profctl enable fp --unit myservice --unwind fp
        """
    )
    guest.wait_slot("host", 3)
    host = guest.finish("host")
    assert host.count(*HOT_PATH) > 10
    assert host.count("main", "serve", "neighbour_hot") > 10
    assert guest.finish("fp").count("myservice_hot") > 10


def test_a_unit_is_waited_for_while_it_is_down(guest):
    guest.ctl("enable", "app", "--unit", "myservice")
    guest.wait_slot("app", 0)
    assert guest.state("app") == "waiting"
    assert guest.timeline("app")[0]["active_s"] == 0

    guest.sh("systemctl start myservice")
    guest.wait_state("app", "recording")
    guest.wait_more_samples("app", 100)
    guest.sh("systemctl stop myservice")
    guest.wait_state("app", "waiting")
    assert guest.folded("app").count(*HOT_PATH) > 0


def load_common_tables(guest, case):
    """A sample waits 15 seconds for a table. On a busy host, emulation can take longer over those
    of systemd, bash and the C library, which come before the case's own."""
    guest.ctl("enable", "rehearsal", "--unit", "rehearsal", "--frequency", 199)
    guest.sh(f"systemd-run --wait --unit rehearsal /test/cases/{case}/run /test/work 1")
    guest.ctl("disable", "rehearsal")
    list_programs = "grep -sh . $(sed 's|.*|/proc/&/comm|' $CGROUP/cgroup.procs) || true"
    command = f"CGROUP=/sys/fs/cgroup/system.slice/profd.service; {list_programs}"
    wait_until(
        lambda: set(guest.sh(command).stdout.split()) - {"profd-files"} == {"profd"},
        "profd's helpers to end",
    )


@pytest.mark.matrix
@pytest.mark.parametrize("case", GUEST_CASES)
def test_case(guest, folder, case):
    guest.ctl("enable", case, "--unit", case, "--frequency", 199)
    load_common_tables(guest, case)
    guest.sh(f"systemctl start {case}")
    guest.ctl("disable", case)
    assert guest.folded(case).whole_share() > 0.98
    # Under emulation, starting programs takes longer than running them.
    starting = r"_\[k\]$|^\[(bash|ld-linux)"
    own = guest.ctl("dump", case, "--format", "folded", "--ignore", starting)
    (folder / "folded").write_text(own.stdout)
    run(TESTS / "cases/check-case", TESTS / "cases" / case, folder / "folded")


def test_a_unit_glob_follows_the_units_that_come_and_fail(guest):
    guest.sh("systemctl start neighbour; systemd-run --unit 'job\\x2d1' sleep 600")
    try:
        assert (
            "which matches job\\x2d1.service" in guest.ctl("enable", "app", "--unit", "job*").stdout
        )
        guest.sh("systemd-run --unit job-2 sh -c 'myservice 0.5; exit 3'")
        wait_until(
            lambda: "job-2.service failed" in guest.ctl("incidents", "app", status=None).stdout,
            "the failure",
        )
    finally:
        guest.sh("systemctl stop 'job*'")
    guest.wait_state("app", "waiting")
    stacks = guest.finish("app")
    assert stacks.count("myservice_hot") > 10 and stacks.count("neighbour_hot") == 0
