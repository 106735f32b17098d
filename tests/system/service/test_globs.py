"""Selectors whose set of cgroups changes: containers by name, and globs of units and cgroups."""

import json
import os
import secrets
import signal
import uuid
from pathlib import Path

import pytest

from harness.results.waits import wait_until_asleep
from harness.waiting import wait_until
from harness.workloads import build_workload


class Runtimes:
    """Makes the cgroups and the files that Docker and containerd make."""

    def __init__(self, cgroup, folder):
        self.cgroup, self.folder = cgroup, folder
        self.settings = {key: [str(folder)] for key in ("docker_dirs", "containerd_dirs")}

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True)
        (self.folder / path).write_text(json.dumps(content))

    def docker(self, name):
        digits = secrets.token_hex(32)
        record = {"Name": f"/{name}", "Config": {"Image": "app:1"}}
        self.write(f"containers/{digits}/config.v2.json", record)
        return self.cgroup.child(f"docker-{digits}.scope")

    def pod(self, namespace, pod, name):
        digits = secrets.token_hex(32)
        keys = {"container-name": name, "sandbox-name": pod, "sandbox-namespace": namespace}
        record = {"annotations": {f"io.kubernetes.cri.{k}": v for k, v in keys.items()}}
        self.write(f"io.containerd.runtime.v2.task/k8s.io/{digits}/config.json", record)
        pod = self.cgroup.child(f"kubepods-pod{str(uuid.uuid4()).replace('-', '_')}.slice")
        return pod.child(f"cri-containerd-{digits}.scope")


@pytest.fixture
def runtimes(daemon, cgroup, folder):
    runtimes = Runtimes(cgroup, folder)
    daemon.start(containers=runtimes.settings)
    return runtimes


@pytest.fixture
def tag():
    """A unit glob matches anywhere on the host, so the units have names of their own."""
    return f"t{secrets.token_hex(4)}"


def busy(spawn, cgroup, hot, *arguments):
    """Starts a process in the cgroup, where it waits for go()."""
    return cgroup.add(spawn(build_workload("busy", f"-DHOT={hot}"), *arguments))


def wait_matched(daemon, n_cgroups):
    wait_until(lambda: daemon.target("app")["cgroups_matched"] == n_cgroups, "the matches")


def recorded_cpu_s(daemon):
    return sum(s["cpu_percent"] * s["duration_s"] / 100 for s in daemon.timeline("app"))


def test_a_container_is_followed_across_a_redeploy(daemon, runtimes, spawn):
    busy(spawn, runtimes.docker("db"), "neighbour", 120, 20).go()
    first = runtimes.docker("web-1")
    old = busy(spawn, first.child("deeper"), "v1", 0.15)
    said = daemon.ctl("enable", "app", "--container", "web-*", "--frequency", 999).stdout
    assert "app is recording: container web-* (which matches web-1)" in said
    old.go().wait()
    cpu_s = first.cpu_s()
    first.remove()
    daemon.wait_state("app", "waiting")

    second = runtimes.docker("web-2")
    new = busy(spawn, second, "v2", 0.15)
    wait_matched(daemon, 1)
    new.go().wait()
    stacks = daemon.finish("app")
    assert [stacks.count("v1"), stacks.count("v2")] == pytest.approx([150, 150], rel=0.35)
    assert stacks.count("neighbour") == 0
    assert recorded_cpu_s(daemon) == pytest.approx(cpu_s + second.cpu_s(), abs=0.02)


def test_enable_says_which_containers_match_or_come_near(daemon, runtimes, spawn):
    database = runtimes.docker("postgres")
    for cgroup in (
        database,
        runtimes.pod("shop", "api-7d9f8b6c5d-x2x4z", "server"),
        runtimes.pod("shop", "api-7d9f8b6c5d-bb5kq", "server"),
        runtimes.pod("blog", "cms-0", "server"),
    ):
        cgroup.add(spawn("cat"))
    for typed, matches, n_cgroups in [
        ("shop/api/server", "shop/api/server", 2),
        ("shop/api", "shop/api/server", 2),
        ("blog/*", "blog/cms/server", 1),
        ("server", "blog/cms/server, shop/api/server", 3),
        ("/postgres", "postgres", 1),
        (database.folder.name.removeprefix("docker-")[:12], "postgres", 1),
        ("shop", "nothing yet", 0),
        ("postgers*", "nothing yet; nearest: postgres", 0),
    ]:
        said = daemon.ctl("enable", "app", "--container", typed).stdout
        assert f"(which matches {matches})" in said
        assert daemon.target("app")["cgroups_matched"] == n_cgroups, typed
    assert daemon.state("app") == "waiting"


def test_a_bare_name_finds_a_container_and_outlasts_a_restart(daemon, runtimes, spawn, tag):
    busy(spawn, runtimes.docker(tag), "hot", 120, 10).go()
    assert f"like it: {tag}." in daemon.ctl("enable", tag[:-1], status=1).stderr
    assert f"container {tag}" in daemon.ctl("enable", tag).stdout
    daemon.restart()
    daemon.wait_state(tag, "recording")
    daemon.wait_more_samples(tag, 1)
    assert daemon.target(tag)["selector"] == {"kind": "container", "value": tag}


def test_a_reload_changes_the_containers(daemon, runtimes, spawn):
    for name in ("web-1", "web-2", "db"):
        runtimes.docker(name).add(spawn("cat"))
    for glob, n_cgroups in [("web-?", 2), ("db", 1)]:
        daemon.configure(containers=runtimes.settings, targets={"app": {"container": glob}})
        daemon.reload()
        wait_matched(daemon, n_cgroups)


def test_nested_units_count_once_and_an_escape_is_no_glob_syntax(profd, cgroup, spawn, tag):
    outer = cgroup.child(f"{tag}\\x2da.service")
    inner = outer.child(f"{tag}\\x2db.scope")
    busy(spawn, cgroup.child(f"{tag}x2dc.service"), "neighbour", 120, 20).go()
    busy(spawn, cgroup.child(f"{tag}\\x2dd.slice"), "neighbour", 120, 20).go()
    profd.ctl("enable", "app", "--unit", f"{tag}\\x2d*", "--frequency", 999)
    for group in (outer, inner):
        busy(spawn, group, "hot", 0.1).go().wait()
    stacks = profd.finish("app")
    assert stacks.count("hot") == pytest.approx(200, rel=0.35)
    assert stacks.count("neighbour") == 0
    assert recorded_cpu_s(profd) == pytest.approx(outer.cpu_s(), abs=0.005)


@pytest.mark.parametrize("exists", [True, False])
def test_a_path_with_brackets_stays_that_one_cgroup(profd, cgroup, spawn, exists):
    literal = exists and cgroup.child("job[12]")
    profd.ctl("enable", "app", "--cgroup", f"{cgroup.path}/job[12]", "--frequency", 499)
    process = busy(spawn, literal or cgroup.child("job[12]"), "hot", 0.1)
    profd.wait_state("app", "recording")
    wait_matched(profd, 0)
    busy(spawn, cgroup.child("job1"), "neighbour", 0.05).go().wait()
    process.go().wait()
    stacks = profd.finish("app")
    assert stacks.count("hot") > 0 and stacks.count("neighbour") == 0


def test_brackets_that_offer_no_choice_are_no_glob(profd, cgroup, spawn):
    cgroup.child("job1").add(spawn("cat"))
    for path, state in [("job[1]", "waiting"), ("job[0-9]", "recording")]:
        profd.ctl("enable", "app", "--cgroup", f"{cgroup.path}/{path}")
        assert profd.state("app") == state


def test_what_a_stalled_daemon_misses_is_said_and_cpu_time_is_kept(profd, cgroup, spawn):
    known = cgroup.child("job-1")
    profd.ctl("enable", "app", "--cgroup", f"{cgroup.folder}/job-*", "--frequency", 999)
    with profd.frozen():
        late, missed = cgroup.child("job-2"), cgroup.child("job-3")
        for group, cpu_s in [(known, 0.2), (late, 0.06), (missed, 0.01)]:
            busy(spawn, group, "hot", cpu_s).go().wait()
        known.remove()
        missed.remove()
    n_samples = profd.finish("app").total
    assert n_samples == pytest.approx(200, rel=0.35)
    assert recorded_cpu_s(profd) == pytest.approx(n_samples / 999 + late.cpu_s(), abs=0.005)
    done = profd.ctl("dump", "app", "--slots", "0-")
    said = " ".join((done.stdout + done.stderr).split())
    assert "before they were recognized" in said and "gone before it could be followed" in said


def test_a_match_whose_announcement_found_the_ring_full_is_found(profd, cgroup, spawn):
    profd.ctl("enable", "app", "--cgroup", f"{cgroup.path}/job-*")
    profd.wait_more_slots("app", 1)
    with profd.frozen():
        for _ in range(os.cpu_count() * 1000):
            cgroup.child("other").folder.rmdir()
        cgroup.child("job-1").add(spawn("cat"))
    wait_matched(profd, 1)


def test_cpu_time_from_a_pause_is_not_counted_afterwards(profd, cgroup, spawn):
    groups = [cgroup.child(f"job-{i}") for i in range(20)]
    for group in groups:
        group.add(spawn("cat"))
    profd.ctl("enable", "app", "--cgroup", f"{cgroup.path}/job-*")
    profd.ctl("pause", "app")
    busy(spawn, groups[-1], "hot", 0.1).go().wait()
    profd.ctl("resume", "app")
    profd.ctl("disable", "app")
    assert recorded_cpu_s(profd) < 0.05


def test_waits_calls_and_crashes_of_a_later_match_are_recorded(
    daemon, runtimes, spawn, unique_copy
):
    daemon.ctl("enable", "app", "--container", "web", "--wall")
    process = spawn(unique_copy(build_workload("busy")), 120, 10)
    wait_until_asleep(process.pid, 1)
    runtimes.docker("web").add(process)
    wait_until(lambda: daemon.folded("app", "--measure", "wait").count("main"), "its wait")
    process.go()
    daemon.wait_for_frame("app", "hot")
    counted = daemon.ctl("calls", "app", "--function", "hot", "--for", "300ms", "--format", "tsv")
    assert int(counted.stdout.splitlines()[1].split("\t")[0]) > 0
    process.popen.send_signal(signal.SIGKILL)
    wait_until(lambda: "SIGKILL" in daemon.ctl("incidents", "app").stdout, "the incident")


def count_reads(daemon):
    """The read() calls of the event loop."""
    pid = daemon.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/io").read_text().split("syscr:")[1].split()[0])


@pytest.mark.matrix
def test_matches_past_the_limit_are_counted_and_idle_ones_are_not_read(profd, cgroup, spawn):
    groups = [cgroup.child(f"job-{i}") for i in range(1026)]
    profd.ctl("enable", "app", "--cgroup", f"{cgroup.path}/job-*")
    script = 'for procs; do cat <&3 & echo $! >"$procs"; done 3<&0; wait'
    spawn("sh", "-c", script, "-", *(group.folder / "cgroup.procs" for group in groups))
    wait_until(lambda: profd.target("app")["cgroups_refused"] == 2, "two refusals")
    assert profd.target("app")["cgroups_matched"] == 1024
    assert "left out: 2." in profd.ctl("status").stdout
    first = profd.wait_more_slots("app", 2)
    n_reads = count_reads(profd)
    n_slots = profd.wait_more_slots("app", 2) - first
    assert (count_reads(profd) - n_reads) / n_slots < 256

    for group in groups[:2]:
        group.remove()
    wait_until(lambda: profd.target("app")["cgroups_refused"] == 0, "the refused ones to join")
    assert profd.target("app")["cgroups_matched"] == 1024
