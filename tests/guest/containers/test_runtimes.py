"""`profctl enable host --all` under systemd and the installed unit, beside the real runtimes."""

import base64
import io
import json
import secrets
import subprocess
import tarfile

import pytest

from harness.guest.node import NODE, add_pod, remove_pods, shop_spec
from harness.guest.tenants import (
    PATIENCE_S,
    assert_shares,
    run_tenants,
    services,
    wait_for_tenants,
    wait_until_stored,
)
from harness.waiting import wait_until

pytestmark = pytest.mark.matrix

N_ROUNDS = 60
SECRET = secrets.token_hex(16)
RUN = f"run --network none -e PASSWORD={SECRET}"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@pytest.fixture(scope="module")
def host(machine):
    machine.sh("systemctl stop profd.socket profd; rm -rf /var/lib/profd")
    machine.sh("podman load -i images.tar; systemctl start profd; profctl enable host --all")
    yield machine
    n_restarts = machine.unit_property("profd", "NRestarts")
    print(machine.sh("systemctl stop profd.socket profd; journalctl -u profd").stdout)
    assert n_restarts == "0"


def by_container(host):
    wait_until_stored(host, host)
    return services(host, "--by", "container")


def only(rows, **labels):
    found = [row for row in rows if labels.items() <= row.items()]
    assert len(found) == 1, (labels, rows)
    return found[0]


def assert_secret_is_kept(host):
    """It is not in the log, in a file under the root, or in a zstd frame of such a file."""
    packed = host.sh("tar -C /var/lib/profd --ignore-failed-read -c . | base64").stdout
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as root:
        files = [root.extractfile(entry).read() for entry in root if entry.isfile()]
    frames = [ZSTD_MAGIC + rest for file in files for rest in file.split(ZSTD_MAGIC)[1:]]
    # zstd inflates a frame, and then complains of what follows it.
    inflated = [
        subprocess.run(["zstd", "-dq"], input=f, capture_output=True).stdout for f in frames
    ]
    assert b"weight_" in b"".join(inflated)
    assert SECRET.encode() not in b"".join(files + inflated)
    assert SECRET not in host.sh("journalctl -u profd").stdout


def test_a_unit_docker_podman_and_ctr_have_their_names_and_shares_when_they_are_gone(host):
    host.sh(
        f"""
        ctr images import images.tar
        systemd-run --unit billing /test/tenant 1 {N_ROUNDS}
        docker {RUN} -d --name web localhost/shop:1 /tenant 2 {N_ROUNDS}
        podman {RUN} -d --name cache localhost/shop:2 /tenant 3 {N_ROUNDS}
        ctr run -d --null-io localhost/shop:1 batch /tenant 4 {N_ROUNDS}
        grep -q {SECRET} /var/lib/docker/containers/*/config.v2.json
        """
    )
    kernel_cpu_s = run_tenants(host, [1, 2, 3, 4])
    done_slot = wait_until_stored(host, host)
    host.sh(
        """
        systemctl stop billing; docker rm -f web; podman rm -f cache
        ctr tasks rm -f batch; ctr containers rm batch
        """
    )
    found = by_container(host)
    rows = {
        1: only(found, service="billing"),
        2: only(found, service="web", container="web", image="localhost/shop:1"),
        3: only(found, service="cache", container="cache", image="localhost/shop:2"),
        4: only(found, service="batch", container="batch"),
    }
    assert not rows[1].get("container")
    assert_shares(host, rows, kernel_cpu_s, N_ROUNDS, done_slot)
    assert {"docker", "containerd", "profd", "kernel"} <= {row["service"] for row in found}
    assert_secret_is_kept(host)


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_a_container_that_lives_for_two_seconds_has_its_name(host, runtime):
    name = f"brief-{runtime}"
    host.sh(f"{runtime} {RUN} --rm --name {name} localhost/shop:1 /tenant 2 20 100 at-once")
    assert only(by_container(host), service=name, image="localhost/shop:1")["samples"] > 0


def test_a_container_is_followed_through_a_restart_and_its_new_image_is_a_deploy(host):
    def wait_for_more(function, then):
        def count():
            return host.folded("app").count(function)

        wait_until_stored(host, host, "app")
        before = count()
        host.sh(then)
        wait_until(lambda: count() > before + 20, f"{function} after `{then}`", PATIENCE_S)

    def deploys(name):
        events = [event for slot in host.timeline(name) for event in slot["events"]]
        return [event for event in events if event["kind"] == "deploy"]

    start = f"docker {RUN} -d --name shop localhost/shop:{{}} /busy 60 20"
    host.ctl("enable", "app", "--container", "shop")
    wait_for_more("version_1", then=start.format(1))
    host.sh("docker kill shop")
    wait_for_more("version_1", then="docker start shop")
    host.sh("docker rm -f shop")
    assert deploys("app") == []
    wait_for_more("version_2", then=start.format(2))
    host.sh("docker rm -f shop")

    wait_until_stored(host, host)
    host.ctl("disable", "app")
    for name in ("app", "shop"):
        (deploy,) = deploys(name)
        assert "localhost/shop:2" in json.dumps(deploy)
    answer = host.ctl("services", "app", "--slots", "0-", "--format", "json").stdout
    assert [row["service"] for row in json.loads(answer)] == ["shop"]


def test_two_pods_of_a_workload_are_one_service_and_two_containers(host, kubelet):
    # These two are named as a Deployment's pods are in the middle of a rollout.
    pods = {1: "cart-5d8f7c9b4d", 3: "cart-7c6b5d4f98", 4: "etcd"}
    for weight, name in pods.items():
        spec = shop_spec("/tenant", weight, N_ROUNDS, env=[{"name": "PASSWORD", "value": SECRET}])
        add_pod(host, "shop", name, spec, is_static=name == "etcd")
    wait_for_tenants(host, "ready", list(pods))
    host.sh(f"grep -q {SECRET} /run/containerd/*/k8s.io/*/config.json")
    kernel_cpu_s = run_tenants(host, list(pods))
    done_slot = wait_until_stored(host, host)
    remove_pods(host)

    found = by_container(host)
    labels = {"namespace": "shop", "image": "localhost/shop:1"}
    rows = {weight: only(found, pod=f"{name}-{NODE}", **labels) for weight, name in pods.items()}
    assert [row["service"] for row in rows.values()] == 2 * ["shop/cart/app"] + ["shop/etcd/app"]
    assert rows[1]["container"] == f"{pods[1]}-{NODE}/app"
    assert_shares(host, rows, kernel_cpu_s, N_ROUNDS, done_slot)
    # The runtime ends each pod's sandbox with SIGKILL, and that is no incident.
    assert [row for row in found if row["namespace"] and row["signals"]] == []
    cart = only(services(host), service="shop/cart/app")
    assert cart["samples"] == rows[1]["samples"] + rows[3]["samples"]
    assert cart["containers"] == 2
    assert_secret_is_kept(host)
