"""Call counts under Linux 6.1's verifier and the installed unit's sandboxing."""


def test_calls_are_counted_in_a_unit(guest):
    def wait_for(condition):
        guest.sh(f"timeout 120 bash -c 'until {condition}; do sleep 0.2; done'")

    guest.ctl("enable", "counted", "--unit", "counted.service")
    try:
        guest.sh(
            """
            mkfifo /run/go
            systemd-run -q --unit counted -p PrivateTmp=yes \\
                sh -c 'cat /run/go | counted threads; touch /run/done; sleep 1000'
            """
        )
        wait_for("grep -sqx counted /proc/[0-9]*/comm")
        guest.sh("profctl calls counted --function shape_cloned --for 10m &>/run/said </dev/null &")
        wait_for("[ -s /run/said ]")
        assert "Counting for" in guest.sh("cat /run/said").stdout
        guest.sh("echo >/run/go")
        wait_for("[ -e /run/done ]")
        guest.ctl("disable", "counted")
        table = guest.ctl("calls", "counted", "--slots", "0-", "--format", "tsv").stdout
    finally:
        guest.sh("systemctl stop counted; rm -f /run/go /run/done /run/said")
    row = table.splitlines()[1].split("\t")
    assert (row[0], row[-1]) == ("200", "shape_cloned")
