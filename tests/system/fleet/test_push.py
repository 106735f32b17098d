"""fleet init and fleet push, against two real shards."""

import json
import os
import re
import shutil
import signal
import time
import urllib.request
from pathlib import Path

import pytest

from harness import BUILD, TESTS
from harness.history import SECOND, History
from harness.outside.clickhouse import PASSWORD
from harness.profctl import profctl, run
from harness.waiting import wait_until
from harness.workloads import build_workload

EVER = "--since=2020-01-01 00:00"
DAY = 86400 * SECOND


def history(function, n_slots=1, first_slot=0, start_ns=None, host="web-1"):
    h = History(host=host)
    h.next_number = first_slot
    h.next_start_ns = start_ns or h.next_start_ns + first_slot * SECOND
    h.thread("main")
    for _ in range(n_slots):
        h.slot()
        h.samples(h.stack("main", function), range(0, 100, 10))
    return h


@pytest.fixture
def start_pusher(spawn):
    def start(host):
        with host.log_path.with_name("push.log").open("ab") as log:
            return spawn(BUILD / "profctl", "fleet", "push", "--config", host.config, stderr=log)

    return start


def push_log(host):
    return host.log_path.with_name("push.log").read_text()


def lag(host):
    return host.status()["fleet"]["targets"][0]


def test_three_hosts_add_up_exactly_though_a_pusher_and_a_shard_die_in_mid_send(
    fleet, relay, spawn, start_pusher
):
    hosts = [
        fleet.host("web-1", push_interval="200ms"),
        fleet.host("web-3", push_interval="200ms", host_weight=3),
        fleet.host("web-2", {"url": relay.url}, push_interval="200ms"),
    ]
    script = "import time\ndef turn(): sum(range(10**5)); time.sleep(0.02)\nwhile True: turn()"
    programs = [
        [build_workload("busy"), 60, 50],
        ["/usr/bin/python3", "-c", script],
        [build_workload("busy", "-g", "-DHOT=other"), 60, 50],
    ]
    for host, program in zip(hosts, programs, strict=True):
        host.start().ctl("enable", "app", "--pid", spawn(*program).go().pid, "--frequency=500")
    pushers = [start_pusher(host) for host in hosts]
    wait_until(lambda: fleet.sql("SELECT uniqExact(host) FROM DB.slots") == "3", "three hosts")
    assert fleet.sql("SELECT DISTINCT host FROM DB.slots_local", shard=1) == "web-2"
    assert "Uid:\t0\t" not in Path(f"/proc/{pushers[0].pid}/status").read_text()

    # The shard dies between a batch's stacks and its slots.
    relay.before = fleet.shards[1].kill
    wait_until(lambda: "cannot reach a shard" in str(hosts[2].status()["fleet"]["error"]), "errors")
    relay.before = lambda: None
    wait_until(lambda: lag(hosts[2])["lag_s"] >= 1, "the lag to grow")
    assert "The push fails" in hosts[2].ctl("status").stdout
    fleet.shards[1].start()
    fleet.sql("SYSTEM STOP MERGES", shard=1)  # They would hide a read that counts copies.

    # The pusher dies when its slots have arrived, and before it has heard so.
    relay.after = lambda: bool(os.kill(pushers[2].pid, signal.SIGKILL))
    wait_until(lambda: pushers[2].popen.poll(), "the pusher to be killed")
    relay.after = lambda: True
    start_pusher(hosts[2])
    for host in hosts:
        host.wait_more_samples("app", 20)
        host.ctl("disable", "app")
    wait_until(lambda: not any(lag(host)["pending_slots"] for host in hosts), "the lag to end")

    n_rows = int(fleet.sql("SELECT count() FROM DB.slots"))
    assert n_rows > int(fleet.sql("SELECT count() FROM DB.slots FINAL"))
    fleet.sql("SYSTEM START MERGES", shard=1)
    merged = fleet.local_folded()
    assert merged.count("main", "serve", "hot") and merged.count("other") and merged.count("turn")
    assert fleet.folded(EVER).counts == merged.counts
    for options in (["--by=host"], ["--by=thread"], ["--native"], ["--python-only"]):
        assert fleet.folded(EVER, *options).counts == fleet.local_folded(*options).counts
    lines = ["lines", "--format=tsv", "--limit=0", "--focus=^other$"]
    assert "workload.h" in (table := fleet.ctl(*lines, EVER).stdout)
    assert sorted(table.split("\n")) == sorted(fleet.local(*lines).stdout.split("\n"))
    assert [lag(host)["missed_slots"] for host in hosts] == [0, 0, 0]


def test_a_batch_whose_reply_was_lost_counts_once_though_its_names_and_labels_change(fleet, relay):
    host = fleet.host("web-1", {"url": relay.url}, labels={"build": "1"})
    host.put(history("unknown.so", 3))
    relay.after = lambda: False
    assert "No answer from" in host.push(status=1).stderr
    assert fleet.folded().total == 30

    relay.after = lambda: True
    host.put(history("known", 3))
    host.configure(fleet={**host.fleet, "labels": {"build": "2"}})
    assert "Sent 3 slots" in host.push().stderr
    assert fleet.folded().counts == {"main;known": 30}
    assert "Sent 0 slots" in host.push().stderr


def test_a_backlog_keeps_the_labels_of_its_own_time(fleet, relay):
    host = fleet.host("web-1", {"url": relay.url}, labels={"build": "0"})
    host.put(history("f0"))
    relay.after = lambda: False
    for build in (1, 2):
        host.push(status=1)
        host.configure(fleet={**host.fleet, "labels": {"build": str(build)}})
        # The slot is recorded after the change, and before the pusher starts again.
        host.put(history(f"f{build}", 1, build, host.config.stat().st_ctime_ns), first_slot=build)
    relay.after = lambda: True
    for _ in range(2):
        assert "Sent 3 slots" in host.push().stderr
        for build in range(3):
            assert fleet.folded(EVER, f"--label=build={build}").counts == {f"main;f{build}": 10}
        (host.root / "fleet/cursor").unlink()

    noted = json.loads((host.root / "fleet/labels").read_text())
    noted["changes"][-1]["since_ns"] *= 2  # As by a clock that was ahead.
    (host.root / "fleet/labels").write_text(json.dumps(noted))
    host.put(history("f3", 1, 3, time.time_ns()), first_slot=3)
    host.push()
    assert fleet.folded(EVER, "--label=build=2").count("f3") == 10

    (host.root / "fleet/labels").write_text('{"seen_ns": 1, "changes": [{"labels": 3}]}')
    assert "labels is damaged" in host.push().stderr


def test_labels_that_were_noted_in_version_1_still_hold(fleet):
    host = fleet.host("web-1", labels={"build": "2"})
    host.put(history("f", n_slots=3))
    (host.root / "fleet").mkdir()
    shutil.copy(TESTS / "golden/fleet-labels-1.json", host.root / "fleet/labels")
    host.push()
    assert [fleet.folded(EVER, f"--label=build={build}").total for build in (1, 2)] == [10, 20]


def test_a_running_pusher_follows_the_labels(fleet, start_pusher):
    host = fleet.host("web-1", push_interval="100ms", labels={"build": "0"})
    host.put(history("f0"))
    start_pusher(host)
    wait_until(lambda: fleet.sql("SELECT count() FROM DB.slots") == "1", "the first slot")
    host.config.write_text("fleet: [")
    wait_until(lambda: "labels stay as they are" in push_log(host), "the warning")
    host.configure(fleet={**host.fleet, "labels": {"build": "1"}})
    pack = history("f1", 1, 1, time.time_ns()).write(fleet.folder / "pack")
    pack.rename(host.root / "profile-app/pack-00001-00001.profile")
    wait_until(lambda: fleet.sql("SELECT count() FROM DB.slots") == "2", "the second slot")
    for build in range(2):
        assert fleet.folded(EVER, f"--label=build={build}").counts == {f"main;f{build}": 10}


def test_retries_back_off(fleet, relay, start_pusher):
    host = fleet.host("web-1", {"url": relay.url}, push_interval="100ms")
    host.put(history("work"))
    tries = []
    relay.after = lambda: tries.append(time.monotonic()) or len(tries) > 2
    start_pusher(host)
    wait_until(lambda: "being sent again" in push_log(host), "the third try")
    assert tries[1] - tries[0] >= 0.6 and tries[2] - tries[1] >= 1.2
    assert fleet.folded().total == 10
    assert "Another" in host.push(status=1).stderr


def test_what_retention_took_before_it_was_sent_is_counted(fleet, spawn):
    host = fleet.host("web-1")
    host.start().ctl("enable", "app", "--pid", spawn("sleep", 600).pid)
    host.wait_slot("app", 0)
    assert "nothing was pushed yet" in host.ctl("status").stdout
    host.push()
    n_sent = int(fleet.sql("SELECT count() FROM DB.slots FINAL"))

    host.configure(fleet=host.fleet, retention={"max_age": "1s", "min_free": "1MiB"})
    host.reload()
    wait_until(lambda: lag(host)["missed_slots"], "retention to overtake the cursor")
    host.configure(fleet=host.fleet)
    host.restart()
    host.wait_more_slots("app", 1)
    host.ctl("disable", "app")
    n_missed = host.target("app")["first_slot"] - n_sent
    assert f"{n_missed} slots of app were missed" in host.push().stderr
    assert lag(host) == {"name": "app", "lag_s": 0, "pending_slots": 0, "missed_slots": n_missed}
    n_rows = int(fleet.sql("SELECT count() FROM DB.slots FINAL"))
    assert n_rows + n_missed == host.last_slot("app") + 1
    assert f"could be pushed: {n_missed}." in host.ctl("status").stdout
    assert re.search(f"{n_missed} slots?, gone before", fleet.ctl("dump", EVER).stderr)


def test_metrics_show_the_lag(fleet, spawn, folder):
    host = fleet.host("web-1")
    host.start().ctl("enable", "app", "--pid", spawn("sleep", 600).pid)
    host.wait_slot("app", 1)
    host.ctl("disable", "app")
    with (folder / "serve.log").open("w") as log:
        spawn(BUILD / "profctl", "serve", "--config", host.config, "--listen=0", stderr=log)
    url = wait_until(
        lambda: re.search(r"http://[\d.:]+", (folder / "serve.log").read_text()), "serve to listen"
    )[0]

    def metrics():
        with urllib.request.urlopen(f"{url}/metrics") as answer:
            text = answer.read().decode()
        run("promtool", "check", "metrics", stdin=None, input=text)
        return {k: float(v) for k, v in re.findall(r"(?m)^profd_fleet_(\w+)\S* (\S+)", text)}

    n = host.last_slot("app") + 1
    assert metrics() == {"lag_seconds": n / 4, "pending_slots": n, "missed_slots_total": 0}
    host.push()
    after = metrics()
    assert after["lag_seconds"] == after["pending_slots"] == 0 < after["last_push_age_seconds"]


def test_a_damaged_pack_and_a_history_that_is_all_gone_are_counted_too(fleet):
    host = fleet.host("web-1")
    host.put(history("damaged", 2)).write_bytes(b"rubbish")
    pack = host.put(history("sound", 1, first_slot=2), first_slot=2)
    assert re.search("is damaged.*2 slots of app were missed", host.push().stderr, re.DOTALL)
    assert fleet.folded().counts == {"main;sound": 10}
    pack.with_name("last-slot-00006").touch()
    assert "4 slots of app were missed" in host.push().stderr


@pytest.mark.parametrize("n_slots", [2, 3, 5])
def test_slots_that_count_from_0_again_are_sent(fleet, n_slots):
    host = fleet.host("web-1")
    pack = host.put(history("before", 3))
    host.push()
    pack.unlink()
    host.put(history("after", n_slots, start_ns=History().next_start_ns + 10 * SECOND))
    assert "missed" not in host.push().stderr
    assert fleet.folded().counts == {"main;before": 30, "main;after": 10 * n_slots}


def test_without_its_cursor_or_with_a_new_database_all_is_sent_again(fleet):
    host = fleet.host("web-1")
    host.put(history("work", 3))
    host.push()
    (host.root / "fleet/cursor").write_bytes(b"\0" * 100)
    assert re.search("cursor is damaged.*Sent 3 slots", host.push().stderr, re.DOTALL)
    assert fleet.folded().total == 30

    single_node = {"url": fleet.shards[1].url, "database": f"{fleet.database}-2"}
    host.configure(fleet={**host.fleet, "clickhouse": single_node})
    assert "profctl fleet init" in host.push(status=1).stderr
    host.init()
    host.push()
    done = profctl(
        "dump", "--format=folded", "--fleet", single_node["url"], "--config", host.config
    )
    assert done.stdout == "main;work 30\n"


def test_days_past_the_age_that_init_set_are_dropped_on_every_shard(fleet):
    fleet.host("keeper", max_age="3d").init()
    now_ns = time.time_ns()
    for name in ("web-1", "web-2"):
        host = fleet.host(name, max_age="1h")
        host.put(history("old", start_ns=now_ns - 5 * DAY, host=name))
        host.put(history("young", 1, 1, now_ns - 3 * DAY + 600 * SECOND, name), first_slot=1)
        host.push()
    assert fleet.folded(EVER).counts == {"main;young": 20}
    assert fleet.sql("SELECT count() FROM DB.frames WHERE has(names, 'old')") == "0"
    assert fleet.sql("SELECT count() FROM DB.stacks") == "2"


def test_init_keeps_what_is_there_and_refuses_what_cannot_work(fleet):
    host = fleet.host("web-1")
    host.put(history("work"))
    host.push()
    host.init()
    assert fleet.folded().total == 10
    for i, (keys, advice) in enumerate(
        [
            ({"cluster": None, "nodes": None}, "has tables for a cluster"),
            ({"cluster": None}, "Several nodes need"),
            ({"cluster": "tset"}, "knows no cluster tset"),
            ({"nodes": None, "database": f"{fleet.database}_2"}, "fleet.clickhouse.nodes"),
        ]
    ):
        assert advice in fleet.host(f"wrong{i}", keys).init(status=1).stderr
    host.configure()
    assert "name no ClickHouse server" in host.push(status=1).stderr


def test_credentials_go_over_https_and_are_never_shown(fleet, folder):
    shard, secret = fleet.shards[0], folder / "clickhouse"
    secret.touch(0o600)
    keys = {"url": shard.https_url, "ca_file": str(shard.certificate)}
    host = fleet.host("web-1", {**keys, "credentials_file": str(secret)})
    host.put(history("work"))
    for text, advice in (("writer:wrong-s3cret", "refuses the user"), ("s3cret", "USER:PASSWORD")):
        secret.write_text(text)
        said = host.push(status=1).stderr
        assert advice in said and "s3cret" not in said + (host.root / "fleet/cursor").read_text()
    secret.write_text(f"\ufeffwriter:{PASSWORD}\r\n")
    host.push()

    secret.write_text(f"reader:{PASSWORD}\n")
    assert fleet.folded("--credentials", secret).total == 10
    from_systemd = fleet.host("web-2", keys)
    from_systemd.put(history("work"))
    said = from_systemd.push(status=1, env={**os.environ, "CREDENTIALS_DIRECTORY": folder}).stderr
    assert "readonly" in said and "s3cret" not in said

    # A password is for the server that the settings name, and for no other.
    secret.write_text("reader:wrong")
    fleet.ctl("dump", "--config", host.config, status=1)
    host.configure(fleet={"clickhouse": {**keys, "credentials_file": str(secret)}})
    fleet.ctl("dump", "--config", host.config)
    assert "certificate" in profctl("dump", "--fleet", shard.https_url, status=1).stderr
    url = shard.url.replace("//", "//writer:s3cret@")
    assert "s3cret" not in profctl("dump", "--fleet", url, status=1).stderr
