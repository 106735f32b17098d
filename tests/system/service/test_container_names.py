"""Containers get their names from files that are laid out as each runtime does it."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from harness.waiting import wait_until
from harness.workloads import build_workload

SECRET = "hunter2-do-not-keep"
TASKS = "containerd/io.containerd.runtime.v2.task"
USER = 54340
ROOTLESS = f"user.slice/user-{USER}.slice/user@{USER}.service/user.slice"


def id_of(word):
    return hashlib.sha256(word.encode()).hexdigest()


def pod_cgroup(pod, driver):
    uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, pod))
    if driver == "systemd":
        return f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice"
    return f"kubepods/burstable/pod{uid.replace('-', '') if driver == 'static' else uid}"


def plain(name, image=None):
    return {"service": name, "container": name, **({"image": image} if image else {})}


def in_pod(service, pod, image=None):
    namespace, _, name = service.split("/")
    return {**plain(name, image), "service": service, "pod": pod, "namespace": namespace}


class Host:
    """A cgroup subtree that is recorded, and the runtimes' folders."""

    def __init__(self, daemon, cgroup, spawn, folder):
        self.daemon, self.cgroup, self.spawn, self.folder = daemon, cgroup, spawn, folder

    def start(self):
        places = {
            "containerd_dirs": ["absent", "containerd"],
            "docker_dirs": ["docker"],
            "docker_configs": ["daemon.json"],
            "storage_dirs": ["storage"],
            "log_dirs": ["logs"],
        }
        places = {key: [str(self.folder / n) for n in names] for key, names in places.items()}
        self.daemon.start(containers=places)
        self.daemon.ctl("enable", "host", "--cgroup", self.cgroup.path, "--frequency", 997)
        return self

    def write(self, path, content, owner=0):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))
        file.chmod(0o600)
        os.chown(file, owner, owner)
        return file

    def docker(self, word, name, root="docker", owner=0, labels=None):
        config = {"Env": [f"KEY={SECRET}"], "Image": "shop:1", "Labels": labels or {"k": SECRET}}
        record = {"ID": id_of(word), "Name": f"/{name}", "Image": "sha256:0", "Config": config}
        return self.write(f"{root}/containers/{id_of(word)}/config.v2.json", record, owner)

    def podman(self, path, names, owner=0):
        metadata = json.dumps({"image-name": "shop:2", "mountlabel": SECRET})
        entries = [{"id": id_of(n), "names": [n], "metadata": metadata} for n in names]
        self.write(path, entries, owner)

    def spec(self, folder, annotations):
        spec = {"process": {"env": [SECRET]}, "annotations": {**annotations, "token": SECRET}}
        self.write(f"{folder}/config.json", spec)

    def cri(self, word, pod, name):
        keys = {"sandbox-name": pod, "sandbox-namespace": "shop", "container-type": "sandbox"}
        if name:
            keys |= {"container-name": name, "image-name": "shop:3", "container-type": "container"}
        annotations = {f"io.kubernetes.cri.{key}": value for key, value in keys.items()}
        self.spec(f"{TASKS}/k8s.io/{id_of(word)}", annotations)

    def run(self, path):
        """Runs a program for a moment in a new cgroup, which is gone afterwards."""
        (self.cgroup.folder / path).parent.mkdir(parents=True, exist_ok=True)
        home = self.cgroup.child(path)
        home.add(self.spawn(build_workload("busy"), 0.03)).go().wait()
        home.remove()

    def stored(self):
        files = (file for file in self.daemon.root.rglob("[!.]*") if file.is_file())
        return b"".join(file.read_bytes() for file in files)

    def labels(self):
        """Each set that is in the slots' values, which are not compressed."""
        found = set(re.findall(rb"(?:container|service)=[^\0]*", self.stored()))
        return sorted((dict(parse_qsl(text.decode())) for text in found), key=by_items)

    def assert_labels(self, sampled, unsampled=()):
        expected = [*sampled, *unsampled]
        wait_until(lambda: len(self.labels()) >= len(expected), "all the services to be stored")
        self.daemon.ctl("disable", "host")
        assert self.labels() == sorted(expected, key=by_items)
        stacks = self.daemon.ctl("dump", "host", "--by", "service", "--format", "folded").stdout
        assert all(each["service"] in stacks for each in sampled) and "\x1b" not in stacks
        self.daemon.stop()
        assert SECRET.encode() not in self.stored() and SECRET not in self.daemon.log()


def by_items(labels):
    return sorted(labels.items())


@pytest.fixture
def host(daemon, cgroup, spawn, folder):
    return Host(daemon, cgroup, spawn, folder)


def test_each_runtimes_containers_have_their_names(host, folder):
    host.start()
    host.docker("a", "web")
    host.run(f"system.slice/docker-{id_of('a')}.scope/system.slice/inner.service")
    host.write("daemon.json", {"data-root": str(folder / "moved")})
    host.docker("b", "moved", root="moved")
    host.run(f"docker/{id_of('b')}")
    host.podman("storage/overlay-containers/containers.json", ["idle", "db"])
    host.run(f"machine.slice/libpod-{id_of('db')}.scope/container")
    host.podman("storage/vfs-containers/volatile-containers.json", ["once"])
    host.run(f"libpod_parent/libpod-{id_of('once')}")
    host.spec(f"{TASKS}/default/task", {})
    host.run("default/task")
    host.run("default/no-task")
    host.spec(f"{TASKS}/team/{id_of('c')}", {"nerdctl/name": "proxy"})
    host.run(f"system.slice/nerdctl-{id_of('c')}.scope")
    host.run("system.slice/nginx.service")
    host.assert_labels(
        [
            *(plain(name, "shop:1") for name in ("web", "moved")),
            *(plain(name, "shop:2") for name in ("db", "once")),
            *(plain(name) for name in ("task", "proxy")),
            *({"service": name} for name in ("nginx", f"{host.cgroup.path}/default/no-task")),
        ]
    )


def test_the_pods_of_a_workload_are_one_service(host, folder):
    host.start()
    old, new = "web-7d4b9c8f6d-x2x9z", "web-66b6c48dd5-q7w4z"
    static = f"etcd-{os.uname().nodename.lower()}"
    host.cri("a", old, "app")
    host.run(f"{pod_cgroup(old, 'systemd')}/cri-containerd-{id_of('a')}.scope")
    for word, pod, name, driver in [
        ("b", new, "app", "cgroupfs"),
        ("c", new, None, "cgroupfs"),
        ("d", static, "etcd", "static"),
    ]:
        host.cri(word, pod, name)
        host.run(f"{pod_cgroup(pod, driver)}/{id_of(word)}")

    def kubelet_keys(pod):
        keys = {"container.name": "pg", "pod.name": pod, "pod.namespace": "data"}
        keys["cri-o.ImageName"] = "pg:16"
        return {f"io.kubernetes.{key}": value for key, value in keys.items()}

    host.spec(f"storage/overlay-containers/{id_of('e')}/userdata", kubelet_keys("db-0"))
    host.run(f"{pod_cgroup('db-0', 'systemd')}/crio-{id_of('e')}.scope/container")
    host.docker("f", "k8s_pg_db-1_data_0_0", labels=kubelet_keys("db-1"))
    host.run(f"{pod_cgroup('db-1', 'systemd')}/docker-{id_of('f')}.scope")

    # The link to the log comes after the container has run.
    (folder / "logs").mkdir()
    host.run(f"{pod_cgroup('agent', 'cgroupfs')}/{id_of('g')}")
    (folder / f"logs/agent-8kq2w_ops_tail-{id_of('g')}.log").symlink_to("/nowhere/0.log")
    host.assert_labels(
        [
            in_pod("shop/web/app", old, "shop:3"),
            in_pod("shop/web/app", new, "shop:3"),
            in_pod("shop/web/POD", new),
            in_pod("shop/etcd/etcd", static, "shop:3"),
            in_pod("data/db/pg", "db-0", "pg:16"),
            in_pod("data/db/pg", "db-1", "shop:1"),
            in_pod("ops/agent/tail", "agent-8kq2w"),
        ]
    )


def test_a_users_files_are_not_trusted(host, folder):
    """The daemon runs where the user database has a user whose home is the test's."""
    passwd = shutil.copy("/etc/passwd", folder)
    with Path(passwd).open("a") as file:
        file.write(f"rootless:x:{USER}:{USER}::{folder}/home:/bin/sh\n")
    script = folder / "profd-with-user"
    inside = f"mount --bind {passwd} /etc/passwd && exec {host.daemon.program}"
    script.write_text(f'#!/bin/sh\nexec unshare --mount sh -c \'{inside} "$@"\' sh "$@"\n')
    script.chmod(0o755)
    host.daemon.program = script
    host.start()

    share = "home/.local/share"
    host.podman(f"{share}/containers/storage/overlay-containers/containers.json", ["own"], USER)
    host.run(f"{ROOTLESS}/libpod-{id_of('own')}.scope")

    def docker(word, name=SECRET, **options):
        return host.docker(word, name, f"{share}/docker", **{"owner": USER, **options})

    docker("hostile", "a&service=b\x1b[2J\n\u202e")
    docker("long", "é" * 5000)
    claim = {"container.name": "app", "pod.name": "web", "pod.namespace": "shop"}
    docker("claim", "no-pod", labels={f"io.kubernetes.{k}": v for k, v in claim.items()})
    host.run(f"{ROOTLESS}/{pod_cgroup('web', 'systemd')}/docker-{id_of('claim')}.scope")
    docker("of root", owner=0)
    docker("broken").write_text(f'{{"Name": {SECRET}')
    os.truncate(docker("huge"), 1 << 40)
    link, fifo = docker("link"), docker("fifo")
    link.symlink_to(link.rename(folder / "elsewhere"))
    fifo.unlink()
    os.mkfifo(fifo)
    nameless = ["of root", "broken", "huge", "link", "fifo", "absent"]
    for word in ["hostile", "long", *nameless]:
        host.run(f"{ROOTLESS}/docker-{id_of(word)}.scope")

    def cut_names():
        return [each["service"] for each in host.labels() if each["service"].startswith("é")]

    wait_until(cut_names, "the long name")
    assert len(cut_names()[0].encode()) <= 255
    host.assert_labels(
        [
            plain("own", "shop:2"),
            *(plain(name, "shop:1") for name in ("a&service=b?[2J??", "no-pod", *cut_names())),
            *(plain(id_of(word)[:12]) for word in nameless),
        ],
        unsampled=[{"service": f"user@{USER}"}],  # It starts and exits with its containers.
    )


@pytest.mark.matrix
def test_a_daemon_that_is_held_up_still_waits_for_a_name(host):
    host.start()
    home = host.cgroup.child(f"docker-{id_of('web')}.scope")
    home.add(host.spawn(build_workload("busy"), 120, 10)).go()
    host.daemon.status()  # This has it read its ring, and so begin the search.
    with host.daemon.frozen():
        time.sleep(3.5)
        host.docker("web", "web")
    host.assert_labels([plain("web", "shop:1")])


@pytest.mark.matrix
def test_a_name_that_comes_late_is_taken_and_only_a_recorded_container_is_warned_of(host):
    daemon, recorded = host.daemon, host.cgroup.child("recorded")
    daemon.start(containers={"docker_dirs": [str(host.folder / "docker")]})
    daemon.ctl("enable", "host", "--cgroup", recorded.path)
    host.cgroup.child(f"docker-{id_of('outside')}.scope").add(host.spawn("cat"))
    process = host.spawn(build_workload("busy"), 120, 10)
    recorded.child(f"docker-{id_of('late')}.scope").add(process).go()
    wait_until(lambda: "Found no name" in daemon.log(), "the warning")
    assert id_of("late") in daemon.log() and id_of("outside") not in daemon.log()
    wait_until(lambda: plain(id_of("late")[:12]) in host.labels(), "a slot with its id")

    daemon.ctl("enable", "app", "--container", "web")
    host.docker("late", "web")
    wait_until(lambda: plain("web", "shop:1") in host.labels(), "a slot with its name")
    daemon.wait_more_samples("app", 1)
