"""Services with --fleet, on made-up hosts that record the whole host."""

import json

import pytest

from harness.history import SECOND, START_NS, History, labels_of
from harness.workloads import build_workload

EVER = "--since=2020-01-01 00:00"
MIB = 1 << 20
DB = labels_of(service="db")
SHOP = "shop/web/nginx"
ODD = "x' OR '1'='1 \\ %_&=*"


def pod(name):
    return labels_of(service=SHOP, container="nginx", pod=name, namespace="shop")


def record(target, host, seconds, services, weight=1):
    """`services` maps labels to the function that runs, and its percent of a core."""
    h = History(target, host, weight)
    h.next_start_ns += seconds[0] * SECOND
    threads = {}
    for labels, (function, _) in services.items():
        h.n_threads = len(threads)
        threads[labels] = h.thread(function, labels, pid=sum(labels.encode()) - len(threads))
    for second in seconds:
        h.slot()
        for labels, (function, percent) in services.items():
            h.samples(h.stack("main", function), range(0, 10 * percent, 10), threads[labels])
            h.vital(labels, "cpu", percent * SECOND // 100)
            if second == seconds[0]:
                h.vital(labels, "rss", percent * MIB)
            if labels == DB:
                h.vital(labels, "throttled", SECOND // 4)
        if target == "db":
            h.vital("", "throttled", SECOND // 4)
            h.vital("", "rss", 20 * MIB)
        if second == 5 and DB in services:
            h.event(DB, "deploy", executable="/usr/bin/db")
    return h


@pytest.fixture
def hosts(fleet):
    """Ten seconds of three hosts. db runs on all: `a` records it twice, in `host` and in `slice`;
    on `b` a target of its own takes over from `host` for four seconds; `c` has only that target."""
    db, ten = {DB: ("query", 20)}, range(10)
    pods = {pod("web-1"): ("serve", 10), pod("web-2"): ("serve", 30)}
    histories = {
        "a": [record("host", "a", ten, db | pods), record("slice", "a", ten, db)],
        "b": [
            record("host", "b", ten, db | {labels_of(service=ODD): ("odd", 5)}),
            record("db", "b", range(3, 7), db),
        ],
        "c": [record("db", "c", ten, db)],
    }
    for name, targets in histories.items():
        host = fleet.host(name, labels={"region": "us" if name == "c" else "eu"})
        for history in targets:
            host.put(history)
        host.push()
    return fleet


def table(fleet, *arguments):
    return json.loads(fleet.ctl(*arguments, "--format=json").stdout)


def check_counts(hosts):
    assert hosts.folded("db", "--by=host").counts == {f"{name};main;query": 200 for name in "abc"}
    assert [row["cpu_percent"] for row in table(hosts, "timeline", "db")] == [20] * 10
    assert [row["samples"] for row in table(hosts, "services")] == [400, 600, 50]


def send_again(hosts):
    for host in hosts.hosts[1:4]:
        (host.root / "fleet/cursor").unlink()
        host.push()


def test_a_service_is_a_name_and_each_of_its_samples_counts_once(hosts):
    send_again(hosts)
    check_counts(hosts)
    assert hosts.folded(ODD).counts == {"main;odd": 50}
    assert hosts.folded("db.service", "--label=region=eu").total == 400
    assert hosts.folded("db", f"--at=@{START_NS // SECOND + 3}").total == 60
    heading = hosts.ctl("dump", "db", EVER).stdout
    assert "db, fleet on 3 hosts" in heading and "600 samples" in heading
    assert "30.0 s active" in heading and "counted 6.0 s of CPU time" in heading
    assert "Did you mean db?" in hosts.ctl("dump", "dbb", status=1).stderr


def test_a_service_has_its_waits_beside_a_target_that_records_none(fleet):
    host = fleet.host("a")
    waiting = record("host", "a", range(1), {DB: ("query", 20)})
    waiting.samples(waiting.stack("main", "lock_[w]"), range(1), wait_ns=SECOND // 2)
    host.put(waiting)
    host.put(record("part", "a", range(1), {DB: ("query", 21)}))
    host.push()
    assert [row["reason"] for row in table(fleet, "waits", "db")] == ["lock"]


@pytest.mark.matrix
def test_a_share_that_is_on_two_shards_counts_once(hosts):
    for shard in range(2):
        for name in ("slots", "shares", "extras", "stacks", "frames"):
            hosts.sql(f"DROP TABLE DB.{name}", shard)
    hosts.host("new", {"cluster": "reversed"}).init()
    send_again(hosts)
    rows = "DB.shares FINAL WHERE target = 'slice' AND service = 'db'"
    assert hosts.sql(f"SELECT count() FROM {rows}") == "20"
    check_counts(hosts)


@pytest.mark.matrix
def test_what_a_daemon_recorded_twice_is_what_its_host_reports(fleet, cgroup, spawn):
    host, web = fleet.host("a"), cgroup.child("web.service")
    for child in (web, cgroup.child("db.service")):
        child.add(spawn(build_workload("busy"), 30, 10)).go()
    host.start().ctl("enable", "host", "--cgroup", cgroup.path)
    host.wait_for_frame("host", "hot")
    host.ctl("enable", "part", "--cgroup", web.path)
    host.wait_slot("part", 4)
    host.ctl("disable", "part")
    host.wait_more_slots("host", 2)
    host.ctl("disable", "host")
    host.push()
    local = json.loads(host.ctl("services", "host", "--slots=0-", "--format=json").stdout)
    for row in local:
        assert fleet.folded(row["service"], EVER).total == row["samples"] > 0
    merged = {row["service"]: row["samples"] for row in table(fleet, "services", EVER)}
    assert merged == {row["service"]: row["samples"] for row in local} and len(merged) == 2


def test_services_filter_and_split_and_one_is_read_without_the_others(hosts, relay):
    hosts.url = f"{relay.url}?database={hosts.database}"
    assert hosts.folded(SHOP).counts == {"main;serve": 400}
    reads = [sql for sql in relay.statements if "cpu_stacks" in sql]
    assert reads and all("service = 'shop\\x2fweb\\x2fnginx'" in sql for sql in reads)
    assert not any("'host'" in sql for sql in reads)

    assert hosts.folded("host", "--service=shop/*").counts == {"main;serve": 400}
    assert "400 samples at 100 Hz" in hosts.ctl("dump", "host", "--service=shop/*").stdout
    steps = table(hosts, "timeline", "host", "--service=db")
    assert [(row["cpu_percent"], row["samples"]) for row in steps] == [(20, 40)] * 10
    assert hosts.folded("host", "--by=service", "--host=a").counts == {
        "db;main;query": 200,
        f"{SHOP};main;serve": 400,
    }
    assert hosts.folded(SHOP, "--by=container").counts == {
        "shop/web-1/nginx;main;serve": 100,
        "shop/web-2/nginx;main;serve": 300,
    }


def test_services_has_the_mean_over_each_ones_hosts(hosts):
    def listed(*arguments, keys=("hosts", "cpu_percent", "samples", "rss_bytes")):
        rows = table(hosts, "services", *arguments)
        return [(row["service"], *(row[key] for key in keys)) for row in rows]

    shop, odd = (SHOP, 1, 40, 400, 40 * MIB), (ODD, 1, 5, 50, 5 * MIB)
    assert listed() == [shop, ("db", 3, 20, 600, 20 * MIB), odd]
    assert listed("host", "--host=a", "--service=shop/*") == [shop]
    assert listed("db", keys=("throttled_percent", "deploys")) == [("db", 25, 3)]
    assert listed(SHOP, "--by=container", keys=("pod", "cpu_percent")) == [
        (SHOP, "web-2", 30),
        (SHOP, "web-1", 10),
    ]
    assert listed("db", "--by=host", keys=["host"]) == [("db", name) for name in "abc"]


def test_a_timeline_has_vitals_and_events_and_splits_by_service(hosts):
    steps = table(hosts, "timeline", "db", "--step=2s")
    assert [(row["rss_bytes"], row["throttled_percent"]) for row in steps] == [(20 * MIB, 25)] * 5
    assert [row["events"] for row in steps] == [[], [], [{"kind": "deploy", "count": 3}], [], []]
    steps = table(hosts, "timeline", "--by=service", "--host=a", "--step=5s")
    assert [(row["service"], row["cpu_percent"]) for row in steps] == [("db", 20), (SHOP, 40)] * 2
