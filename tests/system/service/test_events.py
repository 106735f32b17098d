"""Starts, exits, deaths and deploys in slots, and incidents by service. A cgroup of the test's own
stands in for the host."""

import json
import os
import resource
import secrets
import shutil
import signal
from datetime import UTC, datetime

import pytest

from harness.host.user_manager import SYSTEMD, UserManager
from harness.waiting import wait_until
from harness.workloads import build_workload


def events(daemon, name="host", *kinds):
    found = [e for slot in daemon.timeline(name) for e in slot["events"]]
    return [e for e in found if e["kind"] in kinds]


def named(daemon, name, *kinds):
    return [(e["kind"], e["service"]) for e in events(daemon, name, *kinds)]


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def known_programs(daemon):
    path = daemon.root / "versions.json"
    return json.loads(path.read_text())["services"] if path.exists() else {}


@pytest.fixture
def install(folder):
    """install(version, path) puts a build of a program that waits for its input at the path."""

    def install(version, path="app"):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build_workload("busy", f"-DHOT={version}"), folder / "new")
        return (folder / "new").replace(folder / path)

    return install


def wait_running(process, program):
    wait_until(lambda: os.path.samefile(f"/proc/{process.pid}/exe", program), "the exec")
    return process


def test_services_start_die_and_exit_and_each_has_its_own_incident(profd, spawn, cgroup):
    old = cgroup.child("old.service").add(spawn("cat"))
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    web = cgroup.child("web.slice").child("web.service").add(spawn("cat", preexec_fn=no_core))
    profd.ctl("enable", "one", "--pid", web.pid)
    spawn("sh", "-c", "kill -KILL $$").popen.wait()
    with profd.frozen():
        for process, how in ((web, signal.SIGSEGV), (old, signal.SIGKILL)):
            os.kill(process.pid, how)
            process.popen.wait()
    for name in ("host", "one"):
        profd.ctl("disable", name)

    assert sorted(named(profd, "host", "start", "exit", "signal", "deploy")) == [
        ("exit", "old"),
        ("exit", "web"),
        ("signal", "old"),
        ("signal", "web"),
        ("start", "web"),
    ]
    assert named(profd, "one", "start", "exit") == [("exit", "web")]
    (death,) = events(profd, "web", "signal")
    assert (death["pid"], death["details"]) == (web.pid, {"process": "cat", "signal": "SIGSEGV"})

    def incidents(*arguments):
        rows = json.loads(profd.ctl("incidents", *arguments, "--format", "json").stdout)
        return sorted((row["target"], row["service"], row["events"]) for row in rows)

    of_old, of_web = [("host", "old", 1)], [("host", "web", 1), ("one", "web", 1)]
    assert incidents() == incidents("--last", "1h") == of_old + of_web
    assert incidents("host") == of_old + of_web[:1]
    assert incidents("old.service") == incidents("host", "--service", "o*") == of_old
    assert incidents("web") == of_web
    assert "Service" in profd.ctl("incidents").stdout
    assert "no incidents" in profd.ctl("incidents", "--service", "other").stdout


def test_a_storm_of_deaths_is_bounded_and_counted(daemon, spawn, cgroup):
    daemon.start(slot_duration="1h").ctl("enable", "host", "--cgroup", cgroup.path)
    loop = "for i in $(seq 50); do sh -c 'kill -KILL $$'; done 2>/dev/null"
    spawn(*cgroup.child("storm.service").wrapper(), "sh", "-c", loop).popen.wait()
    spawn(*cgroup.child("calm.service").wrapper(), "sh", "-c", "kill -KILL $$").popen.wait()
    daemon.ctl("disable", "host")

    slots = daemon.timeline("host")
    kept = [service for _, service in named(daemon, "host", "signal")]
    assert kept.count("calm") == 1
    assert kept.count("storm") <= 8 * len(slots)
    n_dropped = sum(int(e["details"]["events"]) for e in events(daemon, "host", "dropped"))
    assert kept.count("storm") + n_dropped == 50
    rows = json.loads(daemon.ctl("incidents", "storm", "--format", "json").stdout)
    assert sum(row["events"] for row in rows) == 50
    assert "events left out" in daemon.ctl("timeline", "host").stdout


def test_a_new_build_is_a_deploy_at_its_start_also_after_profd_was_down(
    profd, spawn, cgroup, install
):
    web, copied = cgroup.child("web.service"), cgroup.child("copied.service")
    session = cgroup.child("session-1.scope")

    def run_in(group, program):
        return wait_running(spawn(*group.wrapper(), program, 0), program)

    first = install("v1", "releases/1/app")
    running = [run_in(group, first) for group in (web, copied, session)]
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    wait_until(lambda: len(known_programs(profd)) == 2, "the programs to be known")
    for process in running:
        process.kill()

    run_in(copied, install("v1", "copy/app"))
    second = install("v2", "releases/2/app")
    run_in(session, second)
    spawn(*web.wrapper(), "getconf", "PAGESIZE").popen.wait()
    before = datetime.now(UTC)
    wrapper = spawn(*web.wrapper(), "sh", "-c", '"$0" 0; true', second)
    (deploy,) = wait_until(lambda: events(profd, "host", "deploy"), "a deploy")
    assert (deploy["service"], deploy["details"]) == ("web", {"executable": str(second)})
    assert deploy["pid"] != wrapper.pid
    (start, *_) = reversed(events(profd, "web", "start"))
    when = datetime.fromisoformat(deploy["time"])
    assert (when - before).total_seconds() > -0.03
    assert when >= datetime.fromisoformat(start["time"])

    profd.stop()
    wrapper.go().wait()
    run_in(web, first)
    profd.start()
    wait_until(lambda: len(events(profd, "host", "deploy")) > 1, "the rollback")
    profd.ctl("disable", "host")
    deploys = events(profd, "host", "deploy")
    assert [(e["service"], e["details"]["executable"]) for e in deploys] == [
        ("web", str(second)),
        ("web", str(first)),
    ]


def test_an_exe_target_starts_exits_and_is_deployed(profd, spawn, install):
    program = install("v1")
    old = wait_running(spawn(program, 0), program)
    profd.ctl("enable", "app", "--exe", program)
    wait_until(lambda: known_programs(profd), "the program to be known")
    old.kill()
    new = spawn(install("v2"), 0)
    (deploy,) = wait_until(lambda: events(profd, "app", "deploy"), "a deploy")
    exit_, start = events(profd, "app", "start", "exit")
    assert (exit_["kind"], exit_["pid"]) == ("exit", old.pid)
    assert (start["kind"], start["pid"], deploy["pid"]) == ("start", new.pid, new.pid)
    apart = datetime.fromisoformat(deploy["time"]) - datetime.fromisoformat(start["time"])
    assert abs(apart.total_seconds()) < 0.2, "it is noticed 0.4 s later"


def test_a_container_with_another_image_is_a_deploy(daemon, spawn, cgroup, folder):
    def container(image, digit):
        digits = secrets.token_hex(32)
        record = folder / f"containers/{digits}/config.v2.json"
        record.parent.mkdir(parents=True)
        record.write_text(
            json.dumps(
                {"Name": "/shop", "Image": f"sha256:{digit * 64}", "Config": {"Image": image}}
            )
        )
        return cgroup.child(f"docker-{digits}.scope").add(spawn("cat"))

    old = container("shop:1", "a")
    daemon.start(containers={"docker_dirs": [str(folder)]})
    daemon.ctl("enable", "host", "--cgroup", cgroup.path)
    daemon.ctl("enable", "app", "--container", "shop")
    wait_until(lambda: len(known_programs(daemon)) == 2, "the image to be known")
    old.go().wait()
    new = container("shop:2", "b")
    for name in ("host", "app"):
        (deploy,) = wait_until(lambda name=name: events(daemon, name, "deploy"), "a deploy")
        assert deploy["details"] == {"image": "shop:2", "previous": "shop:1"}
        assert named(daemon, name, "start", "exit") == [("exit", "shop"), ("start", "shop")]

    new.go().wait()
    container("shop:2", "c")
    (deploy,) = wait_until(lambda: events(daemon, "host", "deploy")[1:], "the same tag's deploy")
    assert deploy["details"] == {"image": f"shop:2 {'c' * 12}", "previous": f"shop:2 {'b' * 12}"}


@pytest.mark.matrix
@pytest.mark.skipif(not SYSTEMD.exists(), reason="needs systemd to be installed")
def test_a_slow_exec_start_pre_is_no_deploy_and_any_covered_unit_may_fail(
    daemon, folder, cgroup, install, monkeypatch
):
    manager = UserManager(folder, cgroup.wrapper())
    migrate, app = install("v3", "migrate"), install("v1")
    steps = f"ExecStartPre={migrate} 0.04 800\nExecStart={app} 1 1000"
    manager.add("app.service", f"[Service]\n{steps}")
    manager.add("bad.service", "[Service]\nExecStart=false")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", manager.bus_address)

    with manager:
        manager.ctl("start", "app")
        daemon.start().ctl("enable", "host", "--cgroup", cgroup.path)
        wait_until(lambda: "host app" in known_programs(daemon), "the program to be known")
        manager.ctl("start", "bad")
        wait_until(lambda: events(daemon, "host", "unit_failed"), "the failure")
        # The state's fourth part says whether the program is still in doubt.
        wait_until(lambda: not known_programs(daemon)["host app"][3], "the program to settle")
        install("v2")
        manager.ctl("restart", "app")
        (deploy,) = wait_until(lambda: events(daemon, "host", "deploy"), "a deploy")
    assert deploy["details"] == {"executable": str(app)}
    assert named(daemon, "host", "unit_failed") == [("unit_failed", "bad")]
