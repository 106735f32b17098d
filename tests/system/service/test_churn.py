"""Units and containers come and go while targets are changed. The sanitizer judges the daemon."""

import itertools
import json
import secrets
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

MAX_RUNS = 20000
SCRIPTS = ["exec getconf PAGESIZE", "kill -KILL $$", "for i in $(seq 5000); do :; done"]


def churn(cgroup, folder, stopped):
    """One container in five has no record."""
    for n in itertools.takewhile(lambda _: not stopped.is_set(), range(MAX_RUNS)):
        digits = secrets.token_hex(32)
        names = [f"docker-{digits}.scope", f"job-{n}.service", "web.service", f"plain{n}"]
        home = cgroup.folder / names[n % 4]
        if n % 4 == 0 and n % 5:
            (folder / f"containers/{digits}").mkdir(parents=True)
            record = {"Name": f"/c{n % 7}", "Config": {"Image": f"app:{n % 3}"}}
            (folder / f"containers/{digits}/config.v2.json").write_text(json.dumps(record))
        (home / "inner").mkdir(parents=True)
        script = f"echo $$ >{home}/inner/cgroup.procs; {SCRIPTS[n % 3]}"
        subprocess.run(["sh", "-c", script], stdout=subprocess.DEVNULL, check=False)
        (home / "inner").rmdir()
        home.rmdir()


@pytest.mark.matrix
def test_targets_change_while_services_come_and_go(daemon, cgroup, folder):
    selectors = {
        "host": ["--cgroup", cgroup.path],
        "jobs": ["--cgroup", f"{cgroup.path}/job-*", "--wall"],
        "boxes": ["--container", "c?"],
        "unit": ["--cgroup", f"{cgroup.path}/web.service"],
    }
    daemon.start(containers={"docker_dirs": [str(folder)]}, memory_limit="64MiB")
    stopped = threading.Event()
    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn, cgroup, folder, stopped)
        try:
            for commands in (["pause", "resume"], ["reset --yes"], ["disable"]):
                for name, selector in selectors.items():
                    daemon.ctl("enable", name, *selector)
                daemon.reload()
                daemon.wait_more_samples("host", 50)
                services = json.loads(daemon.ctl("services", "host", "--format", "json").stdout)
                assert "web" in [row["service"] for row in services]
                for name, command in itertools.product(selectors, commands):
                    daemon.ctl(*command.split(), name)
                daemon.restart()
        finally:
            stopped.set()
        churning.result()
