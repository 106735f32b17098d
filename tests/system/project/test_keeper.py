"""A run of the tests or the benchmark leaves nothing behind, however it ends."""

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import TESTS
from harness.host.keeper import SCRATCH
from harness.waiting import TIMEOUT_S, wait_until

# Its load leaves its session, loses its parent and ignores SIGTERM, if asked to.
RUN = """
import json, os, subprocess, sys, tempfile
import bench
from harness.host.keeper import new_cgroup_name
cgroup = f"{sys.argv[1]}/{new_cgroup_name()}"
os.makedirs(f"{cgroup}/child")
script = f"{sys.argv[2]}; setsid sleep 60 >/dev/null & echo $! | tee {cgroup}/child/cgroup.procs"
load = int(subprocess.check_output(["sh", "-c", script]))
print(json.dumps([os.getpid(), load, cgroup, tempfile.mkdtemp()]), flush=True)
sys.stdin.read()
sys.exit(7)
"""
ENDS = {
    "by itself": (lambda run, _: run.go(), 7),
    "SIGTERM": (lambda run, _: os.kill(run.pid, signal.SIGTERM), 128 + signal.SIGTERM),
    "SIGHUP to all": (lambda run, _: os.killpg(run.pid, signal.SIGHUP), 128 + signal.SIGHUP),
    "SIGKILL": (lambda run, _: os.kill(run.pid, signal.SIGKILL), -signal.SIGKILL),
    "SIGKILL to all": (lambda run, _: os.killpg(run.pid, signal.SIGKILL), -signal.SIGKILL),
    "out of memory": (lambda _, worker: os.kill(worker, signal.SIGKILL), 128 + signal.SIGKILL),
}


@pytest.mark.parametrize(
    ("end", "load_setup"), [*((end, ":") for end in ENDS), ("SIGTERM", "trap '' TERM")]
)
def test_nothing_is_left(spawn, cgroup, end, load_setup):
    env = {name: value for name, value in os.environ.items() if name != SCRATCH}
    command = [sys.executable, "-c", RUN, cgroup.mount, load_setup]
    run = spawn("env", "--default-signal", *command, cwd=TESTS, env=env, stdout=subprocess.PIPE)
    worker, load, *folders = json.loads(run.popen.stdout.readline())
    with open(os.pidfd_open(load)) as load_ended:
        assert not select.select([load_ended], [], [], 0)[0]
        assert all(Path(path).is_dir() for path in folders)

        stop, status = ENDS[end]
        stop(run, worker)
        assert run.popen.wait(TIMEOUT_S) == status
        assert select.select([load_ended], [], [], TIMEOUT_S)[0]
    wait_until(lambda: not any(Path(path).exists() for path in folders), "its folders to go")
