"""A second guest, with Docker, Podman, containerd and a kubelet, and profd from its package."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, TESTS
from harness.guest.boot import Guest
from harness.guest.images import write_images
from harness.guest.node import CTR, NODE, remove_pods
from harness.profctl import run
from harness.workloads import build_workload


def fill_payload(payload, package, kubelet):
    shutil.copytree(Path(__file__).with_name("root"), payload / "root")
    shutil.copytree(
        SOURCE / "kubernetes", payload / "recipe", ignore=shutil.ignore_patterns("*.deb")
    )
    shutil.copy(package, payload / "recipe")
    shutil.copy(kubelet, payload)
    tenant = build_workload("services/tenant", "-static")
    shutil.copy(tenant, payload)
    pause = Path(shutil.copy(build_workload("busy", "-static"), payload / "pause"))
    images = {
        f"localhost/shop:{n}": [
            pause,
            tenant,
            build_workload("busy", "-static", f"-DHOT=version_{n}"),
        ]
        for n in (1, 2)
    }
    # By default an image only sleeps, which makes it a pod's sandbox too.
    write_images(payload / "images.tar", images, ["/pause", "1", "1000000"])


@pytest.fixture(scope="session")
def machine(package):
    kubelet = os.environ.get("PROFD_TEST_KUBELET")
    if not kubelet:
        pytest.skip("needs a kubelet, which Debian lacks; run it under tests/with-tools")
    command = ["env", "GUEST_CONTAINERS=1", TESTS / "guest/guest.sh", "--image"]
    image = run(*command, status=None, timeout=1800)
    if image.returncode != 0 and os.geteuid() != 0:
        pytest.skip("needs root, to build the guest's image")
    assert image.returncode == 0, image.stderr

    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        payload = Path(name, "payload")
        fill_payload(payload, package, kubelet)
        with Guest(payload, Path(name), GUEST_CONTAINERS="1", GUEST_CPUS="1") as guest:
            guest.sh(
                f"""
                hostname {NODE}
                cp -r root/. /
                dpkg -i recipe/*.deb
                systemctl start containerd docker
                docker load -i images.tar
                {CTR} images import images.tar
                """
            )
            yield guest


@pytest.fixture
def kubelet(machine):
    """The kubelet runs only while it is needed, since under emulation it is never idle."""
    machine.sh("systemctl start kubelet")
    try:
        yield
        remove_pods(machine)
    finally:
        log = "journalctl -u kubelet -u containerd -n 60; tail /var/log/pods/*/*/* || true"
        print(machine.sh(f"systemctl stop kubelet; {log}").stdout)
