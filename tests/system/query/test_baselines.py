"""`diff` on one host against a time, a deploy or a saved file. Histories begin at 03:12:00 UTC."""

import json
import os

import pytest

from harness.history import History, labels_of
from harness.profctl import profctl

WEB, DB = labels_of(service="web"), labels_of(service="db")


def at(seconds):
    return f"2026-03-01T03:{12 + seconds // 60}:{seconds % 60:02}Z"


def levels(done):
    """Each function's own percent of a core, before and after."""
    rows = json.loads(done.stdout)
    pairs = {r["function"]: (r["self_before_percent"], r["self_after_percent"]) for r in rows}
    return {function: pair for function, pair in pairs.items() if any(pair)}


def diff(path, *arguments, **options):
    return profctl("--dir", path, "diff", "--format=json", "--limit=0", *arguments, **options)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """web has a new version in slots 40 and 100, and db in slot 70. Then 20 minutes pass."""
    h = History("host")
    web, db = h.thread("web", WEB, 100), h.thread("db", DB, 200)
    for n in range(1300):
        h.slot()
        version = 1 + (n >= 40) + (n >= 100)
        h.samples(h.stack(f"web{version}"), range(0, 100 * version, 10), web)
        h.samples(h.stack("db1" if n < 70 else "db2"), range(500, 550, 10), db)
        if n in (40, 100):
            h.event(WEB, "deploy", image=f"web:{version}", previous=f"web:{version - 1}")
        if n == 70:
            h.event(DB, "deploy", executable="/usr/bin/db")
    return h.write(tmp_path_factory.mktemp("baselines") / "host.profd")


def test_a_baseline_of_time_ends_where_the_range_starts(host):
    for span in (["--slots=100-"], [f"--since={at(100)}"], [f"--at={at(100)}"]):
        found = levels(diff(host, "web", *span, f"--baseline-since={at(40)}"))
        assert found == {"web2": (20, 0), "web3": (0, 30)}
    assert "slots 40-1239" in diff(host, "web", f"--baseline-since={at(40)}").stderr
    error = diff(host, "--slots=10-20", f"--baseline-since={at(15)}", status=1).stderr
    assert "an earlier time, or --baseline-until" in error


def test_without_a_range_a_baseline_with_an_end_is_compared_with_what_follows(host):
    done = diff(host, "web", f"--baseline-since={at(40)}", f"--baseline-until={at(100)}")
    assert levels(done) == {"web2": (20, 0), "web3": (0, 30)}


def test_the_baseline_of_a_deploy_does_not_reach_past_the_one_before(host):
    done = diff(host, "web", "--baseline=deploy")
    assert levels(done) == {"web2": (20, 0), "web3": (0, 30)}
    assert "web was deployed" in done.stderr and ": web:3, after web:2." in done.stderr
    assert "slots 41-99" in done.stderr
    earlier = diff(host, "web", "--baseline=deploy", "--slots=30-90")
    assert levels(earlier) == {"web1": (10, 0), "web2": (0, 20)}
    assert levels(diff(host, "db", "--baseline=deploy")) == {"db1": (5, 0), "db2": (0, 5)}


def test_over_a_host_the_service_that_was_deployed_is_compared(host):
    done = diff(host, "--baseline=deploy")
    assert levels(done) == {"web2": (20, 0), "web3": (0, 30)}
    assert "only this service is compared" in done.stderr
    done = diff(host, "host", "--baseline=deploy", "--slots=60-90")
    assert levels(done) == {"db1": (5, 0), "db2": (0, 5)}


def test_without_a_deploy_or_a_slot_after_it_the_error_says_so(host):
    error = diff(host, "web", "--baseline=deploy", "--slots=50-90", status=1).stderr
    assert "web has no deploy in that range" in error
    assert "last slot" in diff(host, "--baseline=deploy", "--slots=90-100", status=1).stderr


def test_the_time_in_which_a_service_was_not_running_is_no_part_of_its_baseline(folder):
    h = History("host")
    web, db = h.thread("web", WEB, 100), h.thread("db", DB, 200)
    events = {20: "start", 39: "exit", 60: "deploy", 79: "exit"}
    for n in range(100):
        h.slot()
        h.samples(h.stack("db"), range(500, 550, 10), db)
        if 20 <= n < 40 or 60 <= n < 80:
            h.samples(h.stack("old" if n < 50 else "new"), range(0, 200, 10), web)
        if n in events:
            h.event(WEB, events[n])
    done = diff(h.write(folder / "host.profd"), "web", "--baseline=deploy")
    assert levels(done) == {"old": (20, 0), "new": (0, 20)}


def test_a_file_may_be_of_another_target_and_host(host, folder):
    h = History("canary", host="elsewhere")
    h.slot(hz=200)
    h.samples(h.stack("web0"), range(0, 400, 5), h.thread("web"))
    done = diff(host, "web", "--slots=100-", "--baseline", h.write(folder / "canary.profd"))
    assert levels(done) == {"web0": (40, 0), "web3": (0, 30)}
    assert "Baseline: canary, slot 0 on elsewhere" in done.stderr


def test_a_service_is_never_compared_with_a_whole_host(host, folder):
    profctl("--dir", host, "save", "--slots=0-9", "-o", folder / "host.profd")
    profctl("--dir", host, "save", "web", "--slots=0-9", "-o", folder / "web.profd")
    for name, file in [(["web"], "host.profd"), (["web"], "web.profd"), ([], "web.profd")]:
        done = diff(host, *name, "--slots=100-", "--baseline", file, cwd=folder)
        assert levels(done) == {"web1": (10, 0), "web3": (0, 30)}
    assert len(levels(diff(host, "--slots=100-", "--baseline", folder / "host.profd"))) == 4


def test_through_the_socket_a_file_is_read_with_the_users_own_rights(recording, folder):
    h = History("before")
    h.slot()
    h.samples(h.stack("gone"), range(0, 500, 10), h.thread("app"))
    file = h.write(folder / "before.profd")
    file.chmod(0o600)  # profd's own profd-query could not open it.
    found = levels(recording.ctl("diff", "app", "--baseline", file, "--format=json"))
    assert found["gone"] == (50, 0) and found["hot"][0] == 0 < found["hot"][1]
    os.mkfifo(folder / "pipe")
    for name, words in [("absent.profd", "Cannot read"), ("pipe", "not one of profd's files")]:
        assert words in recording.ctl("diff", "--baseline", folder / name, status=1).stderr


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "words, advice",
    [
        ("--baseline 03:12", "give --baseline-since"),
        ("--baseline deplo", "the word deploy"),
        ("--baseline 0-9 --baseline-since -1h", "not both"),
        ("--baseline-until -1h", "needs --baseline-since"),
    ],
)
def test_what_is_no_baseline_is_wrong_usage(words, advice):
    assert advice in profctl("diff", *words.split(), status=2).stderr
