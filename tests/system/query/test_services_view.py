"""`services`, and the timeline's vitals and events, as profctl shows them."""

import json
import shlex

import pytest

from harness.history import SECOND, History, labels_of
from harness.profctl import profctl
from harness.terminal import Terminal, on_terminal, without_codes
from harness.waiting import wait_until
from harness.workloads import build_workload

ODD = "it's $(odd) *"
API = labels_of(
    service="payments-production/checkout-api/server",
    container="server",
    pod="checkout-api-7d9f8b6c5-x2x7q",
    namespace="payments-production",
    image="shop:42",
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    history = History("host")
    odd, api = history.thread("odd", labels_of(service=ODD)), history.thread("api", API, pid=200)
    for number in range(3):
        history.slot()
        history.samples(history.stack("main", "spin"), range(0, 900, 10), odd)
        history.samples(history.stack("main", "serve"), range(0, 300, 10), api)
        history.vital(API, "rss", 1200 << 20)
        history.vital(API, "throttled", SECOND * 4 // 10)
        history.vital(API, "memory_pressure", SECOND // 4)
        history.vital(API, "disk_written", 40 << 20)
        if number == 1:
            history.event(API, "deploy", image="shop:42", previous="shop:41")
            history.event(API, "oom_kill", process="server")
    return history.write(tmp_path_factory.mktemp("services") / "host.profile")


def test_services_fit_80_columns_and_suggest_a_command_that_works(saved):
    *table, command = without_codes(on_terminal("--dir", saved, "services")).splitlines()
    assert max(map(len, table)) <= 80
    row = next(line for line in table if line.startswith("payments"))
    assert " ".join(row.split()[1:]) == "30.0% 1.2G 40.0% mem 25% 40M OOM kill +1"
    lines = json.loads(profctl(*shlex.split(command)[1:], "--format", "json").stdout)
    assert [(line["function"], line["self_samples"]) for line in lines[:1]] == [("spin", 270)]
    assert "serve" not in {line["function"] for line in lines}


def test_the_timeline_marks_vitals_and_events(saved):
    text = without_codes(on_terminal("--dir", saved, "timeline", "server"))
    assert max(map(len, text.splitlines())) <= 80
    assert "throttled 40%, mem stall 25%" in text
    assert text.count("-- OOM kill in payments") == 1

    rows = json.loads(profctl("--dir", saved, "timeline", "server", "--format", "json").stdout)
    assert [len(row["events"]) for row in rows] == [0, 2, 0]
    deploy = rows[1]["events"][0]
    assert deploy["details"] == {"image": "shop:42", "previous": "shop:41"}
    assert (deploy["kind"], deploy["time"]) == ("deploy", rows[1]["start"])
    assert (rows[0]["rss_bytes"], rows[0]["throttled_percent"]) == (1200 << 20, 40)
    assert rows[0]["io_pressure_percent"] is None

    tsv = profctl("--dir", saved, "timeline", "server", "--format", "tsv").stdout.splitlines()
    assert json.loads(tsv[2].split("\t")[tsv[0].split("\t").index("events")]) == rows[1]["events"]


@pytest.mark.parametrize("options", [["--step", "soon"], ["--step", "1m", "--follow"]])
def test_a_wrong_step_is_wrong_usage(saved, options):
    assert "--step" in profctl("--dir", saved, "timeline", *options, status=2).stderr


def test_two_commands_lead_from_the_host_to_a_hot_line(profd, cgroup, spawn):
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    for name, cpu_s in (("web", 0.6), ("db", 0.1)):
        unit = cgroup.child(f"{name}.service")
        spawn(*unit.wrapper(), build_workload("busy"), cpu_s).go().wait()

    def cpu_times():
        rows = json.loads(profd.ctl("services", "--slots", "0-", "--format", "json").stdout)
        return {row["service"]: row["cpu_s"] for row in rows}

    wait_until(lambda: cpu_times().get("db", 0) > 0.08, "the slots of both services")
    assert list(cpu_times()) == ["web", "db"]
    assert cpu_times()["web"] == pytest.approx(0.6, abs=0.1)
    command = shlex.split(profd.ctl("services", "--slots", "0-").stdout.splitlines()[-1])
    assert command[-6:-1] == ["lines", "host", "--service", "web", "--slots"]
    lines = json.loads(profd.ctl(*command[-6:], "--format", "json").stdout)
    assert lines[0]["function"] == "hot"


def test_a_followed_timeline_names_a_column_that_appears_late(profd, cgroup, spawn):
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    profd.wait_more_slots("host", 1)
    with Terminal("--socket", profd.socket, "timeline", "--follow") as terminal:
        terminal.read_until(lambda: "waiting" in terminal.text)
        assert "Memory" not in terminal.text
        spawn(*cgroup.child("web.service").wrapper(), build_workload("busy"), 0.4).go().wait()
        terminal.read_until(lambda: "exit of web" in terminal.text)
        assert terminal.text.count("Memory") == 1
