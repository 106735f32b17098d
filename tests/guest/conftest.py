"""One guest for all the tests of this folder, with profd installed from its Debian package."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, TESTS
from harness.guest.boot import GUEST_CASES, SECOND_CPU, Guest
from harness.guest.package import build_package, write_later_version
from harness.profctl import run
from harness.workloads import build_workload


def add_unit(root, name, service):
    path = root / f"etc/systemd/system/{name}.service"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"[Service]\n{service}\n")


def fill_payload(payload, package):
    """Nothing is compiled in the guest. What lies under root/ is copied to its /."""
    root = payload / "root"
    (root / "usr/local/bin").mkdir(parents=True)
    shutil.copy(package, payload / "profd.deb")
    write_later_version(package, payload / "later.deb")
    shutil.copy(SOURCE / "config/profd.yaml", payload)
    for name in ("myservice", "neighbour"):
        shutil.copy(build_workload("busy", f"-DHOT={name}_hot"), root / "usr/local/bin" / name)
        # They rest two thirds of the time, which leaves the slow guest room for the tests.
        add_unit(root, name, f"ExecStart=/usr/local/bin/{name} 1000 20\nDynamicUser=yes")
    shutil.copy(build_workload("services/tenant", "-g"), root / "usr/local/bin")
    shutil.copy(build_workload("names/late_bpf"), root / "usr/local/bin")
    shutil.copy(build_workload("services/needy"), root / "usr/local/bin")
    shutil.copy(build_workload("waits/reasons"), root / "usr/local/bin")
    shutil.copy(build_workload("calls/counted", "-DN_EACH=1"), root / "usr/local/bin")
    for case in GUEST_CASES:
        shutil.copytree(TESTS / "cases" / case, payload / "cases" / case)
        run(TESTS / "cases" / case / "run", payload / "work", 0)
        add_unit(root, case, f"Type=oneshot\nExecStart=/test/cases/{case}/run /test/work 6")


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def booted(package):
    image = run(TESTS / "guest/guest.sh", "--image", status=None, timeout=1800)
    if image.returncode != 0 and os.geteuid() != 0:
        pytest.skip("needs root, to build the guest's image")
    assert image.returncode == 0, image.stderr

    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        fill_payload(Path(name, "payload"), package)
        with Guest(Path(name, "payload"), Path(name)) as guest:
            # Emulating one CPU is a quarter faster. A test that wants the second turns it on.
            guest.sh(f"echo 0 >{SECOND_CPU}; cp -r root/. /; dpkg -i profd.deb")
            yield guest


@pytest.fixture
def guest(booted):
    """The guest with profd started. After the test it is as if just installed."""
    try:
        booted.sh("systemctl start profd")
        yield booted
    finally:
        journal = booted.sh(
            f"""
            echo 0 >{SECOND_CPU}
            systemctl stop profd.socket profd myservice neighbour
            systemctl reset-failed
            journalctl -u profd -u profd.socket --cursor-file=/run/test.cursor
            rm -rf /var/lib/profd
            cp profd.yaml /etc/profd/
            """
        )
        print(journal.stdout)
