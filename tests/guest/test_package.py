"""The Debian package: what lintian says of it, and its life on a machine."""

from harness import SOURCE
from harness.profctl import run

SETTINGS = "frequency: 49\n"


def test_lintian_finds_no_error(package):
    print(run("lintian", "--allow-root", "--fail-on", "error", package, timeout=600).stdout)


def test_every_unit_is_installed_and_only_the_daemon_is_enabled(guest):
    listed = guest.sh("systemctl list-unit-files --no-legend 'profd*'").stdout
    states = dict(line.split()[:2] for line in listed.splitlines())
    assert set(states) == {unit.stem for unit in SOURCE.glob("systemd/profd*.in")}
    enabled = {unit for unit, state in states.items() if state == "enabled"}
    assert enabled == {"profd.service", "profd.socket"}


def test_an_upgrade_keeps_everything_and_a_removal_keeps_history(guest):
    guest.sh(f"printf '{SETTINGS}' >/etc/profd/profd.yaml; systemctl reload profd")
    guest.sh("systemctl start myservice profd-serve; profctl enable myservice")
    guest.wait_for_frame("myservice", "myservice_hot")
    slots = f"0-{guest.last_slot('myservice')}"
    history = guest.folded("myservice", slots=slots).counts
    pid = guest.status()["daemon"]["pid"]
    server = guest.unit_property("profd-serve", "MainPID")

    try:
        guest.sh("dpkg -i later.deb")
        assert guest.status()["daemon"]["pid"] != pid
        assert guest.unit_property("profd-serve", "MainPID") not in ("0", server)
        assert guest.unit_property("profd-fleet", "ActiveState") == "inactive"
        assert guest.sh("cat /etc/profd/profd.yaml").stdout == SETTINGS
        assert guest.target("myservice")["frequency"] == 49
        guest.wait_more_samples("myservice", 5)
        assert guest.folded("myservice", slots=slots).counts == history

        guest.sh("systemctl stop myservice; dpkg --remove profd")
        guest.sh("grep -sq ^profd /proc/[0-9]*/comm || test -e /run/profd/profd.sock", status=1)
        assert guest.sh("cat /etc/profd/profd.yaml").stdout == SETTINGS

        assert "/var/lib/profd" in guest.sh("dpkg --purge profd").stdout
        assert guest.sh("find /etc -name 'profd*'").stdout == ""
    finally:
        guest.sh("dpkg -i profd.deb")
    assert guest.unit_property("profd", "ActiveState") == "active"
    assert guest.folded("myservice", slots=slots).counts == history
