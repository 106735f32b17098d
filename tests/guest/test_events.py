"""Events and incidents of real units, with only the host enabled."""

import json

from harness.waiting import wait_until

UNITS = """
    mkdir -p /opt; cp /usr/local/bin/myservice /opt/shop
    cat >/run/systemd/system/shop.service <<END
[Service]
ExecStartPre=/usr/local/bin/neighbour 0
ExecStart=/opt/shop 1000 5000
END
    systemctl daemon-reload
    systemctl start shop
"""


def test_a_failure_an_oom_kill_and_a_deploy_each_name_their_service(guest):
    def events(kind):
        found = [e for slot in guest.timeline("host") for e in slot["events"]]
        return {e["service"]: e["details"] for e in found if e["kind"] == kind}

    try:
        guest.sh(UNITS)
        guest.ctl("enable", "host", "--all", "--frequency", 19)
        known = "grep -q 'host shop' /var/lib/profd/versions.json"
        wait_until(lambda: guest.sh(known, status=None).returncode == 0, "shop to be known")
        guest.sh(
            """
            systemd-run --unit failing sh -c 'exit 3'
            systemd-run --unit greedy -p MemoryMax=16M -p MemorySwapMax=0 \
                dd if=/dev/zero of=/dev/null bs=64M count=1
            cp /usr/local/bin/neighbour /opt/new; mv /opt/new /opt/shop
            systemctl restart shop
            """
        )
        wait_until(lambda: events("deploy") and len(events("unit_failed")) > 1, "the events")
        guest.ctl("disable", "host")
    finally:
        guest.sh("systemctl stop shop; rm -f /run/systemd/system/shop.service /opt/shop")

    assert events("deploy") == {"shop": {"executable": "/opt/shop"}}
    assert events("oom_kill") == {"greedy": {"process": "dd"}}
    failures = events("unit_failed")
    assert failures.keys() == {"failing", "greedy"}
    assert failures["failing"] == {"result": "exit-code"}
    assert events("start").keys() & events("exit").keys() >= {"failing", "greedy", "shop"}
    rows = json.loads(guest.ctl("incidents", "--format", "json").stdout)
    assert sorted((row["service"], row["cause"]) for row in rows) == [
        ("failing", "unit_failed"),
        ("greedy", "oom_kill"),
        ("greedy", "unit_failed"),
    ]
