"""Services as NAME, in a real recording of a cgroup subtree beside a unit's own target."""

import json
import re
import shlex
import subprocess

import pytest

from harness import BUILD
from harness.host.cgroups import new_cgroup
from harness.outside.readers import pprof
from harness.profctl import profctl
from harness.results.folded import Folded
from harness.waiting import wait_until
from harness.workloads import Process, build_workload

ODD = r"my-db\x2d1@a:b"


@pytest.fixture(scope="module")
def host(module_daemon):
    """`host` has web and ODD, which have ended. `own` has web alone, at another frequency."""
    top = new_cgroup()
    if not top:
        pytest.skip("needs a writable cgroup2 file system")
    daemon = module_daemon.start()
    try:
        web, odd = top.child("web.service"), top.child(f"{ODD}.service")
        daemon.ctl("enable", "host", "--cgroup", top.path, "--frequency", 499)
        daemon.ctl("enable", "own", "--cgroup", web.path, "--frequency", 997)
        wait_until(lambda: daemon.last_slot("own") >= 1, "both targets to have begun")
        busy, split = build_workload("busy"), build_workload("split")
        loads = [Process(*web.wrapper(), busy, 0.6), Process(*odd.wrapper(), split, 0.3)]
        for load in [load.go() for load in loads]:
            load.wait()
        last = daemon.last_slot("host")
        wait_until(lambda: daemon.last_slot("host") >= last + 3, "the last samples")
        daemon.cpu_s_of = {"web": web.cpu_s(), ODD: odd.cpu_s()}
        yield daemon
    finally:
        top.remove()


def rows(done):
    return json.loads(done.stdout)


def test_a_service_has_its_own_figures_through_the_socket_and_from_folders(host):
    for place in ([], ["--dir", host.root], ["--dir", host.root / "profile-host"]):
        dump = rows(host.ctl("dump", f"{ODD}.service", "--last", "1h", "--format", "json", *place))
        assert (dump["target"], dump["service"]) == ("host", ODD)
        assert {thread["service"] for thread in dump["threads"]} == {ODD}
        assert dump["cpu_s"] == pytest.approx(host.cpu_s_of[ODD], rel=0.1)


def test_targets_that_overlap_count_a_sample_once(host):
    alone = rows(host.ctl("top", "host", "--last", "1h", "--format", "json"))
    assert rows(host.ctl("top", "--last", "1h", "--format", "json")) == alone
    assert {(row["target"], row["service"]) for row in alone} == {("host", "web"), ("host", ODD)}
    assert "Time by service" in host.ctl("dump", "--last", "1h").stdout
    web = rows(host.ctl("dump", "web", "--last", "1h", "--format", "json"))
    own = rows(host.ctl("dump", "own", "--last", "1h", "--format", "json"))
    assert (web["target"], web["total_samples"]) == ("own", own["total_samples"])


def test_a_saved_service_has_nothing_of_the_others(host, folder):
    file = folder / "odd.profd"
    host.ctl("save", ODD, "--last", "1h", "-o", file)
    assert b"service=web" not in file.read_bytes()
    assert b"busy" not in file.read_bytes()
    live = host.ctl("dump", ODD, "--last", "1h", "--format", "folded").stdout
    assert Folded(live).total > 0
    for name in ([], [ODD]):
        assert profctl("dump", *name, "--dir", file, "--format", "folded").stdout == live
    assert profctl("dump", "--dir", file).stdout.startswith(f"{ODD}, slots")
    saved = rows(profctl("dump", "--dir", file, "--format", "json"))
    assert saved["cpu_s"] == pytest.approx(host.cpu_s_of[ODD], rel=0.1)
    profctl("dump", "web", "--dir", file, status=1)

    # Beside the history that it came from, it adds nothing.
    whole = host.root / "profile-host"
    for option in ([ODD], ["host", "--service", "my*"]):
        host.ctl("save", *option, "--last", "1h", "-o", file)
        both = profctl("dump", "--dir", file, "--dir", whole, "--format", "folded").stdout
        assert both == profctl("dump", "--dir", whole, "--format", "folded").stdout


def test_exports_carry_the_service(host, folder):
    def export(name):
        host.ctl("dump", "host", "--last", "1h", "--format", name, "-o", folder / name)
        return folder / name

    tags = pprof("-tags", export("pprof"))
    assert re.search(r"service: Total.*\n.*: web\n.*: my-db", tags)
    profiles = json.loads(export("speedscope").read_text())["profiles"]
    assert [profile["name"] for profile in profiles] == [ODD, "web"]
    threads = json.loads(export("firefox").read_text())["threads"]
    assert {"busy in web", f"split in {ODD}"} <= {thread["processName"] for thread in threads}


def test_a_file_that_is_named_after_a_service_is_plain(host, folder):
    host.ctl("dump", ODD, "--format", "svg", "-o", folder)
    assert re.fullmatch(r"my-db_x2d1@a:b-\d+-\d+\.svg", next(folder.glob("*.svg")).name)


def test_a_suggested_name_can_be_pasted(host):
    error = host.ctl("dump", "my-db", status=1).stderr
    assert shlex.split(re.search(r"Did you mean (.*)\? ", error)[1]) == [ODD]


def test_commands_on_targets_say_which_one_has_the_service(host):
    for command in (["disable"], ["pause"], ["reset", "--yes"], ["unpin", "--all"]):
        assert "The target host records it" in host.ctl(*command, ODD, status=1).stderr
    assert "target host" in host.ctl("calls", ODD, "--function", "main", status=1).stderr
    assert host.state("host") not in ("disabled", "paused")
    status = rows(host.ctl("status", ODD, "--format", "json"))
    assert [target["name"] for target in status["targets"]] == ["host"]
    assert "slots 1-2 of host" in host.ctl("pin", ODD, "--slots", "1-2").stdout
    assert "slots of host again" in host.ctl("unpin", ODD, "--slots", "1-2").stdout


@pytest.mark.parametrize("name", [[], ["web"], [ODD]])
def test_the_timeline_is_followed(host, name):
    command = [BUILD / "profctl", "--socket", host.socket, "timeline", *name, "--follow"]
    command += ["--last", "1s", "--format", "tsv"]
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE, text=True) as follow:
        column = follow.stdout.readline().split("\t").index("slot")
        numbers = [int(follow.stdout.readline().split("\t")[column]) for _ in range(7)]
        follow.terminate()
    assert numbers == list(range(numbers[0], numbers[0] + 7))


def test_a_followed_timeline_goes_on_while_its_first_target_is_paused(profd, cgroup, spawn):
    web, db = cgroup.child("web.service"), cgroup.child("db.service")
    for unit in (web, db):
        spawn(*unit.wrapper(), build_workload("busy"), 20).go()
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    profd.ctl("enable", "own", "--cgroup", web.path)
    wait_until(lambda: profd.last_slot("own") >= 2, "both targets to have begun")
    command = [BUILD / "profctl", "--socket", profd.socket, "timeline", "-f", "--format", "json"]
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE, text=True) as follow:
        follow.stdout.readline()
        profd.ctl("pause", "host")
        later = (row for row in map(json.loads, follow.stdout) if row.get("target") == "own")
        numbers = [next(later)["slot"] for _ in range(4)]
        follow.terminate()
    assert numbers == sorted(set(numbers))
