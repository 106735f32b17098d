"""profd as a systemd service: activation, access, reload and the watchdog."""

import pytest

from harness.waiting import wait_until

AS_NOBODY = "setpriv --reuid nobody --regid nogroup"


def test_the_units_are_valid_and_the_socket_starts_the_service(guest):
    verified = guest.sh("systemd-analyze verify profd.service profd.socket 2>&1")
    assert verified.stdout == ""
    guest.sh("systemctl stop profd.service")
    assert guest.unit_property("profd", "ActiveState") == "inactive"
    assert str(guest.status()["daemon"]["pid"]) == guest.unit_property("profd", "MainPID")
    assert "BTF" in guest.ctl("doctor").stdout


def test_the_group_profd_reads_and_others_do_not(guest):
    assert guest.sh("stat -c '%a %U:%G' /run/profd/profd.sock").stdout == "660 root:profd\n"
    guest.sh("systemctl start myservice; profctl enable myservice")
    guest.wait_more_samples("myservice", 20)

    member = f"{AS_NOBODY} --groups profd profctl"
    assert "myservice_hot" in guest.sh(f"{member} dump").stdout
    assert "root" in guest.sh(f"{member} disable myservice", status=1).stderr
    assert "group" in guest.sh(f"{AS_NOBODY} --clear-groups profctl status", status=1).stderr


def test_the_socket_makes_the_user_that_a_plain_install_lacks(guest):
    guest.sh("systemctl stop profd.socket profd; userdel profd")
    guest.sh("getent group profd", status=2)
    guest.sh("systemctl start profd; id profd")
    assert guest.sh("stat -c %G /run/profd/profd.sock").stdout == "profd\n"


def test_reload_takes_a_good_file_and_reports_a_bad_one(guest):
    pid = guest.unit_property("profd", "MainPID")
    guest.sh(
        """
        systemctl start myservice
        echo 'targets: {myservice: }' >/etc/profd/profd.yaml
        systemctl reload profd
        """
    )
    wait_until(lambda: guest.status()["targets"], "the new target")

    guest.sh("echo 'frequncy: 9' >/etc/profd/profd.yaml; systemctl reload profd", status=1)
    wait_until(
        lambda: "profd.yaml:1" in guest.sh("journalctl -t profd").stdout, "the journal to say why"
    )
    guest.wait_more_samples("myservice", 20)
    assert guest.unit_property("profd", "MainPID") == pid


@pytest.mark.matrix
def test_the_watchdog_is_fed_and_restarts_a_daemon_that_hangs(guest):
    def fed_at_s():
        return int(guest.unit_property("profd", "WatchdogTimestampMonotonic")) / 1e6

    assert guest.unit_property("profd", "WatchdogUSec") == "30s"
    drop_in = "/run/systemd/system/profd.service.d"
    try:
        guest.sh(
            f"""
            mkdir {drop_in}
            printf '[Service]\\nWatchdogSec=6s\\nLimitCORE=0\\n' >{drop_in}/short.conf
            systemctl daemon-reload
            systemctl restart profd
            """
        )
        pid, start_s = guest.unit_property("profd", "MainPID"), fed_at_s()
        wait_until(lambda: fed_at_s() > start_s + 6, "the watchdog to be fed")
        assert guest.unit_property("profd", "MainPID") == pid

        guest.sh(f"kill -STOP {pid}")
        wait_until(lambda: guest.unit_property("profd", "NRestarts") == "1", "a restart")
        assert str(guest.status()["daemon"]["pid"]) != pid
    finally:
        guest.sh(f"rm -r {drop_in}; systemctl daemon-reload")
