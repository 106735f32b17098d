"""The shipped DaemonSet's pod, from the image that the shipped recipe builds."""

import json
import os

import pytest
import yaml

from harness import SOURCE
from harness.guest.node import (
    CTR,
    NODE,
    PodClient,
    add_pod,
    container_id,
    remove_pods,
    shop_spec,
)
from harness.guest.tenants import (
    PATIENCE_S,
    assert_shares,
    cgroup_cpu_s,
    run_tenants,
    services,
    wait_for_tenants,
    wait_until_stored,
)
from harness.outside.readers import need
from harness.profctl import run
from harness.waiting import wait_until

pytestmark = pytest.mark.matrix

N_ROUNDS = 60
IMAGE = "localhost/profd:test"


def daemonset():
    documents = yaml.safe_load_all((SOURCE / "kubernetes/daemonset.yaml").read_text())
    return next(document for document in documents if document["kind"] == "DaemonSet")


def start_profd(machine):
    spec = daemonset()["spec"]["template"]["spec"]
    spec["containers"][0]["image"] = IMAGE
    add_pod(machine, "profd", "profd", spec, is_static=False)
    wait_until(lambda: "is listening" in log_of_profd(machine), "profd's pod", PATIENCE_S)
    return PodClient(machine, container_id(machine, "profd"))


def log_of_profd(machine):
    return machine.sh("sleep 1; cat /var/log/containers/profd-* || true").stdout


def test_kubectl_knows_every_field(folder):
    """With --local, kubectl reads the object into its own types, which drops an unknown field."""
    shipped = daemonset()
    (folder / "daemonset.json").write_text(json.dumps(shipped))
    command = [
        "set",
        "image",
        "--local",
        "-f",
        folder / "daemonset.json",
        "-o",
        "json",
        "profd=new",
    ]
    env = {**os.environ, "KUBECONFIG": os.devnull, "HOME": str(folder)}
    read = json.loads(run(need("kubectl"), *command, env=env).stdout)
    pod = shipped["spec"]["template"]["spec"]
    pod["containers"][0]["image"] = "new"
    assert read["spec"]["template"]["spec"] == pod


@pytest.fixture
def image(machine):
    machine.sh("systemctl stop profd.socket profd; rm -rf /var/lib/profd; docker load -i /base.tar")
    machine.sh(f"docker build --network none --build-arg BASE=base -t {IMAGE} recipe")
    machine.sh(f"docker save {IMAGE} | {CTR} images import -")
    # This spares the slow guest the names of dockerd. Its socket starts it again.
    machine.sh("systemctl stop docker.service")


def test_the_pod_profiles_its_neighbour_and_the_node_and_keeps_the_history(machine, image, kubelet):
    # This pod is older than profd's, and the unit is younger.
    add_pod(machine, "shop", "cart-5d8f7c9b4d", shop_spec("/tenant", 3, N_ROUNDS), is_static=False)
    neighbour = container_id(machine, "cart-5d8f7c9b4d")
    before_profd_s = cgroup_cpu_s(machine, wait_for_tenants(machine, "ready", [3])[3])
    pod = start_profd(machine)
    machine.sh(f"systemd-run --unit billing -p User=nobody /test/tenant 1 {N_ROUNDS}")
    pids = wait_for_tenants(machine, "ready", [1, 3])
    wait_until_stored(machine, pod)
    kernel_cpu_s = run_tenants(machine, [1, 3])
    kernel_cpu_s[3] -= before_profd_s
    done_slot = wait_until_stored(machine, pod)
    machine.sh("systemctl stop billing")
    remove_pods(machine, "cart-*")
    wait_until_stored(machine, pod)

    found = {row["service"]: row for row in services(pod, "--by", "container")}
    rows = {1: found["billing"], 3: found["shop/cart/app"]}
    assert (rows[3]["pod"], rows[3]["image"]) == (f"cart-5d8f7c9b4d-{NODE}", "localhost/shop:1")
    assert {"kubelet", "kernel", "profd/profd/profd"} <= set(found)
    assert_shares(pod, rows, kernel_cpu_s, N_ROUNDS, done_slot)
    threads = pod.ctl("threads", "shop/cart/app", "--slots", "0-", "--format", "json").stdout
    assert json.loads(threads)[0]["pid"] == pids[3]
    assert "This host can be profiled" in pod.ctl("doctor").stdout

    # profd's view of the runtime's folder must not keep an ended container's files in use.
    mounts = f"/proc/{pod.status()['daemon']['pid']}/mountinfo"
    wait_until(lambda: neighbour not in machine.sh(f"cat {mounts}").stdout, "the mount to go")
    assert "warning" not in log_of_profd(machine)

    remove_pods(machine)
    dump = machine.ctl("--dir", "/var/lib/profd", "dump", "shop/cart/app").stdout
    assert "weight_3" in dump and f" on {NODE}\n" in dump
    # A profd that was killed leaves its reservation of slot numbers behind.
    assert "reserved-slot" not in machine.sh("ls /var/lib/profd/profile-host").stdout
