"""--fleet, on made-up hosts. What ClickHouse merges must equal what --dir does."""

import json
import re
import shutil

import pytest

from harness import TESTS
from harness.history import KINDS, SECOND, START_NS, WAKER_UNKNOWN, History, encode
from harness.outside.clickhouse import PASSWORD
from harness.profctl import profctl
from harness.results.folded import Folded
from harness.workloads import build_folded

EVER = "--since=2020-01-01 00:00"
LABELS = {"web-1": "eu", "web-2": "eu", "web-3": "us"}


def moment(seconds):
    return f"2026-03-01T03:{12 + seconds // 60}:{seconds % 60:02}Z"


@pytest.fixture
def web(fleet):
    """Four minutes, across the border of two blocks. web-2 stands for 3 hosts; web-3 is sampled
    twice as often, and compresses. All get slower after two minutes."""
    for name, region in LABELS.items():
        h = History(host=name, weight=3 if name == "web-2" else 1)
        main, io = h.thread("main"), h.thread("io-1")
        hz = 200 if name == "web-3" else 100
        for second in range(240):
            h.slot(hz, lost=int(second == 200))
            period_ms = 1000 // hz
            h.samples(h.stack("main", "serve"), range(0, 100, period_ms), main)
            h.samples(h.stack("main", "serve", "write_[k]"), range(100, 120, period_ms), io)
            waker = WAKER_UNKNOWN if second % 10 else ("holder", 9)
            lock = h.woken(h.stack("main"), "lock", *waker)
            h.samples(lock, range(500, 501), io, wait_ns=SECOND // 4)
            if name == "web-3":
                h.samples(h.stack("main", "compress", "z.so"), range(200, 400, period_ms), main)
            if second >= 120:
                h.samples(h.stack("main", "slow"), range(400, 450, period_ms), main)
        host = fleet.host(name, labels={"region": region, "tier": "web"})
        host.put(h)
        host.push()
    return fleet


def rows(done):
    return sorted(done.stdout.split("\n"))


def test_reports_equal_those_of_the_merged_folders(web):
    for options in [
        [EVER],
        [f"--since={moment(110)}", f"--until={moment(185)}"],
        [f"--until={moment(180)}", "--last=3s"],
        [f"--since={moment(130)}", f"--until={moment(130)}"],
        [EVER, "--by=host", "--no-kernel"],
        [EVER, "--by=process", "--thread=io-*"],
        [EVER, "--focus=serve", "--ignore=write"],
        [EVER, "--measure=wait"],
        [EVER, "--measure=wall", "--pid=100"],
    ]:
        assert web.folded(*options).counts == web.local_folded(*options).counts, options
    assert web.folded().counts == web.local_folded("--slots=180-").counts
    for command in ["functions", "lines", "hotpath", "threads", "top", "dump", "callers"]:
        options = [command, EVER, "--format=tsv", *["--function=serve"] * (command == "callers")]
        assert rows(web.ctl(*options)) == rows(web.local(*options)), command
    assert rows(web.ctl("waits", EVER, "--format=tsv")) == rows(web.local("waits", "--format=tsv"))
    [wait] = json.loads(web.ctl("waits", EVER, "--format=json").stdout)
    assert (wait["waker"], wait["wakers"], wait["waker_unknown_samples"]) == ("holder", 1, 3 * 216)

    text, local = web.ctl("dump", EVER).stdout, web.local("dump").stdout
    assert text.startswith("app, fleet on 3 hosts\n") and "Lost 3 samples" in text
    assert text.split("\n")[1:] == local.split("\n")[1:]
    for name in ("svg", "html", "dot", "json", "pprof", "speedscope", "pstats", "llvm"):
        web.ctl("dump", "--format", name, "-o", web.folder / name)
    assert "compress" in (web.folder / "svg").read_text()
    speedscope = json.loads((web.folder / "speedscope").read_text())["profiles"][0]
    assert sum(speedscope["weights"]) == web.folded().total * SECOND // 200


def test_hosts_and_labels_choose_and_compare(web):
    _, one, two, three = web.hosts
    for options, hosts in [
        (["--host=web-2"], [two]),
        (["--host=web-1", "--host=*3"], [one, three]),
        (["--label=region=eu", "--label=tier=web"], [one, two]),
        (["--label=region=eu", "--label=region=us"], [one, two, three]),
        (["--label=region=eu", "--host=w?b-1"], [one]),
    ]:
        assert web.folded(EVER, *options).counts == web.local_folded(hosts=hosts).counts
    assert web.folded("--host=web-2").total == 3 * web.folded("--host=web-1").total

    def changes(*options):
        table = json.loads(web.ctl("diff", "--format=json", *options).stdout)
        return {
            row["function"]: (row["self_before_percent"], row["self_after_percent"])
            for row in table
            if row["self_verdict"] != "noise"
        }

    assert changes("--host=web-3", "--baseline-host=web-2") == {"[z.so+0x0]": (0, 20)}
    assert changes("--baseline-host=web-3") == {"[z.so+0x0]": (20, 0)}
    assert changes("--label=region=us", "--baseline-label=region=eu") == {"[z.so+0x0]": (0, 20)}
    assert changes("--baseline-label=region=eu") == {"[z.so+0x0]": (0, 20)}
    assert changes(f"--since={moment(120)}", f"--baseline-since={moment(0)}") == {"slow": (0, 5)}
    assert "Baseline: fleet (web-1) on 1 host" in web.ctl("diff", "--baseline-host=web-1").stdout

    steps = json.loads(web.ctl("timeline", EVER, "--format=json").stdout)
    assert len(steps) == 120 and {step["hosts"] for step in steps} == {3}
    assert (steps[0]["cpu_percent"], steps[-1]["cpu_percent"]) == (16, 21)
    steps = json.loads(web.ctl("timeline", "--by=host", "--focus=compress", "--format=json").stdout)
    assert {(s["host"], s["cpu_percent"]) for s in steps} == {
        ("web-1", 0),
        ("web-2", 0),
        ("web-3", 20),
    }

    for options, advice in [
        (["ap"], "Did you mean app?"),
        (["--host=db-*"], "No host that records app matches db-*"),
        (["--last=1m"], "app has slots from 2026-0"),
    ]:
        assert advice in web.ctl("dump", *options, status=1).stderr


def test_an_answer_without_a_shard_or_a_host_says_so(web):
    assert web.ctl("dump").stderr == ""
    late = History(host="web-1")
    late.next_number, late.next_start_ns = 240, START_NS + 600 * SECOND
    late.slot()
    web.hosts[1].put(late, first_slot=240)
    web.hosts[1].push()
    assert "the end, on 2 hosts (web-2, ...)" in web.ctl("dump", EVER).stderr

    left = web.sql("SELECT DISTINCT host FROM DB.slots_local").split()
    web.shards[1].kill()
    done = web.ctl("dump", EVER, status=3)
    assert "This answer is partial" in done.stderr and "PARTIAL" in done.stdout
    web.ctl("dump", "-o", web.folder / "x.svg", status=3)
    assert "partial" in (web.folder / "x.svg").read_text()
    assert json.loads(web.ctl("dump", "--format=json", status=3).stdout)["partial"] is True
    hosts = [host for host in web.hosts if host.fleet["host"] in left]
    assert 0 < len(hosts) < 3
    partial = web.ctl("dump", EVER, "--format=folded", status=3).stdout
    assert Folded(partial).counts == web.local_folded(hosts=hosts).counts


def test_a_function_that_moved_is_one_and_its_namesakes_stay_apart(fleet):
    for name, moved in (("web-1", 0), ("web-2", 9)):
        h = History(host=name)
        h.thread("main")
        h.slot()
        h.add("node", 0, KINDS[".py"], encode("main"), encode("m.py"), 2, 1)
        for i, (function, line) in enumerate([("price", 3), ("<lambda>", 10), ("<lambda>", 20)]):
            place = (encode("api.py"), line + moved, line + moved)
            h.add("node", 1, KINDS[".py"], encode(function), *place)
            h.samples(i + 2, range(10 * (i + 1)))
        host = fleet.host(name)
        host.put(h)
        host.push()
    table = fleet.ctl("diff", "--baseline-host=web-1", "--limit=0", "--format=json").stdout
    assert {
        (r["function"], r["line"], r["self_before_percent"], r["self_after_percent"])
        for r in json.loads(table)
    } == {
        ("main", 1, 0, 0),
        ("price", 12, 10, 10),
        ("<lambda>", 19, 20, 20),
        ("<lambda>", 29, 30, 30),
    }
    for options in ([], ["--by=thread", "--measure=wall"]):
        table = fleet.ctl("functions", "--focus=lambda", "--format=json", *options).stdout
        assert [r["self_samples"] for r in json.loads(table) if r["self_samples"]] == [60, 40]


def test_history_that_is_sent_again_after_a_change_of_shards_counts_once(web):
    for shard in range(2):
        for table in ("slots", "stacks", "frames"):
            web.sql(f"DROP TABLE DB.{table}", shard)
    web.host("new", {"cluster": "reversed"}).init()
    (web.hosts[2].root / "fleet/cursor").unlink()
    web.hosts[2].push()
    assert web.sql("SELECT count() FROM DB.slots FINAL") == str(4 * 240)

    for options in (["--by=host"], ["--measure=wall", "--by=thread"]):
        assert web.folded(EVER, *options).counts == web.local_folded(EVER, *options).counts
    assert rows(web.ctl("waits", EVER, "--format=tsv")) == rows(web.local("waits", "--format=tsv"))
    text, local = web.ctl("dump", EVER).stdout, web.local("dump").stdout
    assert text.split("\n")[1:] == local.split("\n")[1:]
    steps = json.loads(web.ctl("timeline", EVER, "--format=json").stdout)
    assert (steps[0]["cpu_percent"], steps[-1]["cpu_percent"]) == (16, 21)


def test_names_and_labels_are_data(fleet):
    odd = ["x' OR '1'='1", "a\\", "a\\'; DROP TABLE slots; --", "(a|b)+ %_", 'é{id}`\t"$']
    for i, name in enumerate(odd):
        h = History(host=name)
        h.slot()
        h.samples(h.stack(name, "bad\udcff\x1b[2J"), range(i + 1), h.thread(name))
        host = fleet.host(f"host{i}", labels={name.replace("=", ""): name})
        host.put(h)
        host.push()
    assert fleet.folded("--by=host").counts == fleet.local_folded("--by=host").counts
    for i, name in enumerate(odd):
        label = f"--label={name.replace('=', '')}={name}"
        for option in (f"--host={name}", f"--host=*{name}", label):
            assert fleet.folded(option).total == i + 1, option


def test_samples_whose_stacks_are_missing_still_count(web):
    total = web.folded().total
    web.sql("ALTER TABLE DB.stacks_local DROP PARTITION 20260301")
    assert web.folded().total == total and web.folded().count("[not in ClickHouse]")
    assert "Some stacks are not in ClickHouse" in web.ctl("dump").stderr


def test_an_error_in_the_middle_of_a_query_is_not_taken_for_its_answer(web, relay):
    (web.folder / "secret").write_text(f"limited:{PASSWORD}")
    relay.has_late_errors = True
    for server in (web.shards[0].url, relay.url):
        options = [
            f"--fleet={server}?database={web.database}",
            "--credentials",
            web.folder / "secret",
        ]
        assert "GROUP BY exceeded" in profctl("dump", EVER, *options, status=1).stderr


def test_a_range_within_the_longest_slot_finds_it(fleet):
    h = History()
    h.slot(ns=3600 * SECOND)
    h.samples(h.stack("main"), range(3), h.thread("main"))
    h.next_start_ns += 600 * SECOND
    h.slot()
    host = fleet.host("web-1")
    host.put(h)
    host.push()
    assert fleet.folded(f"--since={moment(1)}", f"--until={moment(2)}").counts == {"main": 3}
    gap = fleet.ctl("dump", "--at=2026-03-01T04:15Z", status=1).stderr
    assert re.search(r"nearest end at \S+ \d\d:\d2:00 and begin at \S+ \d\d:\d2:00", gap)


@pytest.fixture
def first_format(fleet):
    """A host that pushes to tables of the first format, in the database `golden`."""
    fleet.sql("CREATE DATABASE golden")
    for statement in (TESTS / "golden/fleet-tables-1.sql").read_text().splitlines():
        fleet.sql(statement)
    yield fleet.host("web-1", {"database": "golden", "cluster": None, "nodes": None})
    fleet.sql("DROP DATABASE golden")


def test_tables_and_a_cursor_of_the_first_format_are_carried_on(fleet, first_format):
    url, host = fleet.shards[0].url, first_format
    (host.root / "fleet").mkdir(parents=True)
    cursor = (TESTS / "golden/fleet-cursor-1").read_text()
    (host.root / "fleet/cursor").write_text(cursor.replace("http://127.0.0.1:8123", url))
    h = History()
    h.thread("main")
    for _ in range(3):
        h.slot()
        h.samples(h.stack("main", "later"), range(5))
    host.put(h)
    assert "Sent 1 slot " in host.push().stderr
    options = ["--fleet", f"{url}?database=golden", "--format=folded", "--measure=wall"]
    assert sorted(profctl("dump", *options).stdout.splitlines()) == [
        "main 500000",
        "main;[z.so+0x0];read_[k] 60000",
        "main;later 50000",
    ]
    assert "later" not in profctl("dump", *options, "--label=region=eu").stdout


def test_init_adds_to_the_first_format_what_newer_slots_need(fleet, first_format):
    def dump(*options):
        return profctl("dump", "--format=folded", "--measure=wall", *options).stdout

    host, golden = first_format, ["--fleet", f"{fleet.shards[0].url}?database=golden", EVER]
    before = dump(*golden, "app")
    stored = host.root / "profile-web"
    stored.mkdir(parents=True)
    shutil.copy(TESTS / "golden/slot-format-2.profile", stored / "pack-00042-00045.profile")
    early = host.push().stderr
    assert "Sent 4 slots" in early and "once `profctl fleet init` has been run" in early
    assert "com.shop.Cart.price" in dump(*golden, "web")
    assert "`profctl fleet init` is run again" in profctl("dump", *golden, "shop", status=1).stderr
    host.init()
    assert "Sent 4 slots" in host.push().stderr and "Sent 0 slots" in host.push().stderr
    assert dump(*golden, "shop") == "[web+0x4a10];com.shop.Cart.price 150000\n"

    assert dump(*golden, "app") == before
    local = dump("--dir", stored)
    assert "com.shop.Cart.price" in local
    assert sorted(dump(*golden, "web").splitlines()) == sorted(local.splitlines())
    lines = ["lines", "--format=tsv", "--measure=wall", "--java-only"]
    for where in (["--dir", stored], [*golden, "web"]):
        assert re.search(r"Cart.price\t.*\t\(I\)J\t[1-9]", profctl(*lines, *where).stdout)
    columns = "value_names, value_amounts, event_kinds, thread_labels"
    assert fleet.sql(f"SELECT {columns} FROM golden.extras WHERE slot = 44").split("\t") == [
        "['java_unread','rss']",
        f"[1,{63 << 20}]",
        "['deploy']",
        "['container=shop-1&service=shop']",
    ]


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "words, advice",
    [
        ("explain --fleet URL", "explain does not read the fleet"),
        ("calls --fleet URL", "calls does not read the fleet"),
        ("incidents --fleet URL", "incidents does not read the fleet"),
        ("save -o x --fleet URL", "save does not read the fleet"),
        ("dump --fleet URL --slots 1-2", "--since or --last"),
        ("dump --fleet URL --dir .", "not both"),
        ("dump --fleet URL --format firefox", "each sample's time"),
        ("dump --fleet URL --label eu", "NAME=VALUE"),
        ("timeline --fleet URL --follow", "--follow does not go"),
        ("diff --fleet URL --baseline 1-2", "--baseline-host"),
        ("diff --baseline-host a", "needs --fleet"),
        ("dump --host a", "needs --fleet"),
        ("fleet", "fleet init or fleet push"),
    ],
)
def test_what_makes_no_sense_is_wrong_usage(words, advice):
    assert advice in profctl(*words.split(), status=2).stderr


def test_folded_functions_keep_the_names_that_their_callers_give_them(fleet, spawn):
    host = fleet.host("web-1").start()
    process = spawn(build_folded(), 1_000_000).go()
    host.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    host.wait_more_samples("app", 300)
    process.kill()
    local = host.finish("app")
    host.push()
    stacks = fleet.folded(EVER)
    assert stacks.counts == local.counts
    assert stacks.count("make_soup", "soak", "stir_beans") and stacks.count("peel | soak")
