"""profd with only a part of root's powers, or in namespaces of its own, says what it lacks."""

import json
import shlex

from harness import BUILD
from harness.profctl import run


def remedies(*wrapper, status=0):
    done = run(*wrapper, BUILD / "profctl", "doctor", "--format", "json", status=status)
    return " ".join(f"{c['detail']}. {c['remedy']}" for c in json.loads(done.stdout) if c["remedy"])


def without(capability):
    return "setpriv", f"--bounding-set=-{capability.lower()}", "--inh-caps=-all"


def start_under(daemon, *wrapper):
    script = daemon.config.with_name("wrapped")
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*wrapper, daemon.program]))} "$@"\n')
    script.chmod(0o755)
    daemon.program = script
    return daemon.start()


def test_a_missing_capability_is_named(daemon):
    assert "CAP_SYS_PTRACE is missing" in remedies(*without("SYS_PTRACE"))
    done = run(*without("SETUID"), BUILD / "profd", "--config", daemon.config, status=1)
    assert "CAP_SETUID is missing" in done.stderr


def test_a_pid_namespace_is_noted():
    text = run("unshare", "--pid", "--fork", "--mount-proc", BUILD / "profctl", "doctor").stdout
    assert "hostPID" in text and "Only a part of this host" in text


def test_the_hosts_cgroups_are_found_from_a_cgroup_namespace(cgroup, daemon, busy, folder):
    own, other = cgroup.child("own"), cgroup.child("other")
    other.add(busy)
    hosts = folder / "hosts"
    hosts.mkdir()
    # As under a runtime, the container's own cgroup comes first in the list of mounts.
    mounts = f"""mount --bind {cgroup.mount} {hosts}; umount -l /sys/fs/cgroup
        mount -t cgroup2 none /sys/fs/cgroup"""
    enter = [*own.wrapper(), "unshare", "--mount", "--cgroup", "sh", "-ec"]
    blind = f'{mounts}; umount {hosts}; exec "$@"'
    assert "Mount the host's /sys/fs/cgroup" in remedies(*enter, blind, "-")

    seeing = f'{mounts}; mount --bind {hosts} {hosts}; exec "$@"'
    start_under(daemon, *enter, seeing, "-").ctl("enable", "app", "--cgroup", other.path)
    daemon.wait_for_frame("app", "hot")
    assert "cgroups:" not in daemon.log()


def test_the_environment_names_the_node(daemon, busy):
    start_under(daemon, "env", "PROFD_HOST_NAME=node-7").ctl("enable", "app", "--pid", busy.pid)
    daemon.wait_for_frame("app", "hot")
    assert json.loads(daemon.ctl("dump", "--format", "json").stdout)["host"] == "node-7"
