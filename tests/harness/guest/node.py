"""A guest as a Kubernetes node: a kubelet with no API server, which runs the pods of a folder."""

import json
import secrets
import shlex
import uuid

from harness.guest.boot import Guest
from harness.guest.tenants import PATIENCE_S
from harness.profctl import Client, Json, Result
from harness.waiting import wait_until

# The kubelet adds the node's name to that of a static pod. This one makes the result look like the
# name of a pod that a controller has made.
NODE = "x2k9p"
CTR = "ctr -n k8s.io"


def add_pod(guest: Guest, namespace: str, name: str, spec: Json, *, is_static: bool) -> None:
    """Unless it is to look static, the pod gets a UID like those of the API server."""
    metadata = {"namespace": namespace, "name": name}
    if not is_static:
        metadata["uid"] = str(uuid.uuid4())
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    guest.sh(f"echo {shlex.quote(pod)} >/run/pod; mv /run/pod /run/pods/{name}.json")


def shop_spec(*command: object, **more: object) -> Json:
    """A pod whose container "app" runs a program of the test image, and not as root."""
    container: Json = {
        "name": "app",
        "image": "localhost/shop:1",
        "imagePullPolicy": "Never",
        "command": list(map(str, command)),
        "securityContext": {"runAsUser": 1234},
        **more,
    }
    return {"terminationGracePeriodSeconds": 1, "containers": [container]}


def container_id(guest: Guest, name: str) -> str:
    """Waits for the container of a pod to have started."""
    links = f"sleep 1; ls /var/log/containers | grep '^{name}-{NODE}_' || true"
    link = wait_until(lambda: guest.sh(links).stdout.strip(), f"the pod {name}", PATIENCE_S)
    return link.removesuffix(".log")[-64:]


def remove_pods(guest: Guest, pattern: str = "*") -> None:
    """Waits until they have gone. Each pod that is left has a sandbox and one container."""
    guest.sh(f"rm -f /run/pods/{pattern}.json")
    is_done = """sleep 1; n_pods=$(ls /run/pods | wc -l)
        n_cgroups=$(find /sys/fs/cgroup/kubepods.slice -name 'cri-containerd-*' | wc -l)
        ((n_cgroups == 2 * n_pods))"""
    wait_until(lambda: guest.sh(is_done, None).returncode == 0, "the pods to end", PATIENCE_S)


class PodClient(Client):
    """Runs profctl in a container, with that container's user, capabilities and filters, as
    `kubectl exec` has containerd do."""

    def __init__(self, guest: Guest, container: str) -> None:
        self.guest, self.container = guest, container

    def ctl(self, *arguments: object, status: int | None = 0) -> Result:
        enter = f"{CTR} tasks exec --exec-id {secrets.token_hex(4)} {self.container}"
        return self.guest.sh(f"{enter} {shlex.join(['profctl', *map(str, arguments)])}", status)
