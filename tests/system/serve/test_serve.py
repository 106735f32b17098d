"""`profctl serve`, read by the real pprof and promtool."""

import base64
import ctypes
import http.client
import os
import pwd
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from harness import BUILD, SOURCE
from harness.host.network import own_network
from harness.outside.readers import pprof, read_pprof
from harness.profctl import profctl, run
from harness.waiting import TIMEOUT_S, wait_until
from harness.workloads import build_workload

PROFILE = "/debug/pprof/profile"
TOKEN = "0123456789abcdef-not-to-be-logged"
BEARER = {"Authorization": f"Bearer {TOKEN}"}

STRANGER = 54322


def socket_of(uid, ip):
    """A socket belongs to the file-system user of the thread that makes it."""
    setfsuid = ctypes.CDLL(None).setfsuid
    before = setfsuid(uid)
    try:
        return socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET)
    finally:
        setfsuid(before)


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        self.port = int(wait_until(self.announcement, "serve to listen")[1])

    def announcement(self):
        assert self.process.popen.poll() is None, self.log.read_text()
        return re.search(r"http://\S+:(\d+)/", self.log.read_text())

    def ask(self, path, method="GET", ip="127.0.0.1", uid=None, **headers):
        connection = http.client.HTTPConnection(ip, self.port, timeout=TIMEOUT_S)
        connection.sock = socket_of(uid or os.getuid(), ip)
        connection.sock.settimeout(TIMEOUT_S)
        connection.sock.connect((ip, self.port))
        connection.request(method, path, headers=headers)
        return connection

    def get(self, path, status=200, **options):
        with self.ask(path, **options).getresponse() as response:
            body = response.read()
        assert response.status == status, body
        self.headers = response.headers
        return body if status == 200 else body.decode()

    def metrics(self):
        lines = self.get("/metrics").decode().splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}


@pytest.fixture
def serve(daemon, spawn, folder):
    """serve(*options) starts a server for the private profd, on a free port of loopback."""

    def start(*options, listen="0", program=BUILD / "profctl", **popen):
        path = folder / f"serve-{time.monotonic_ns()}.log"
        command = [program, "serve", "--config", daemon.config, "--listen", listen, *options]
        with path.open("w") as log:
            return Server(spawn(*command, stdout=log, stderr=log, **popen), path)

    return start


@pytest.fixture
def token_file(folder):
    """As an editor on Windows would save it."""
    path = folder / "serve-token"
    path.write_text(f"\ufeff{TOKEN} \r\n")
    path.chmod(0o600)
    return path


def slots_of(path):
    first, last = re.search(r"slots? (\d+)-?(\d*)", pprof("-comments", path)).groups()
    return range(int(first), int(last or first) + 1)


def test_pprof_reads_the_coming_seconds_with_a_token(recording, serve, token_file, folder):
    server = serve("--token-file", token_file)
    url = f"http://me:{TOKEN}@localhost:{server.port}"
    options = {"env": {**os.environ, "PPROF_TMPDIR": str(folder)}}
    before = recording.last_slot("app")
    fetched = folder / "fetched.pb.gz"
    run("go", "tool", "pprof", "-proto", "-output", fetched, "-seconds=1", url, **options)

    slots = slots_of(fetched)
    assert slots[0] > before
    dumped = folder / "dumped.pb.gz"
    recording.ctl("dump", "--slots", f"{slots[0]}-{slots[-1]}", "-o", dumped)
    assert read_pprof(fetched) == read_pprof(dumped)
    assert any(stack[-3:] == ("main", "serve", "hot") for stack in read_pprof(fetched))

    refused = run("go", "tool", "pprof", f"{url}{PROFILE}?target=apq", status=1, **options)
    assert "Did you mean app?" in refused.stderr


def test_scrapes_that_follow_each_other_count_each_slot_once(daemon, busy, serve, folder):
    daemon.start(slot_duration="500ms").ctl("enable", "app", "--pid", busy.pid)
    server = serve()

    def scrape_at(start_s):
        """Gives the slots, or None if the request did not arrive in the slot that was meant."""
        time.sleep(max(start_s - time.time(), 0))
        path = folder / f"{start_s}.pb.gz"
        path.write_bytes(server.get(f"{PROFILE}?seconds=1&seconds=1"))
        raw = pprof("-raw", path)
        second = (
            int(re.search(r"Time: \S+ \d+:\d+:(\d+) ", raw + " ")[1]) if "Time: " in raw else -1
        )
        return slots_of(path) if second == int(start_s) % 60 and "Duration: 1s" in raw else None

    def scrape_twice():
        start_s = int(time.time()) + 1.05
        with ThreadPoolExecutor() as pool:
            both = list(pool.map(scrape_at, [start_s, start_s + 1]))
        return all(both) and both

    first, second = wait_until(scrape_twice, "two scrapes that are on time")
    assert second[0] == first[-1] + 1


def test_a_service_is_a_name_for_the_time_to_come_and_for_a_past_moment(
    profd, cgroup, spawn, serve, folder
):
    def functions(**parameters):
        path = folder / "profile.pb.gz"
        path.write_bytes(server.get(f"{PROFILE}?{urlencode(parameters)}"))
        return {name for stack in read_pprof(path) for name in stack}, slots_of(path)

    server, name = serve(), f"{cgroup.path}/web@a b"
    children = [cgroup.child(child) for child in ("web@a b", "other.service")]
    loads = [child.add(spawn(build_workload("busy"), 20, 10)).go() for child in children]
    profd.ctl("enable", "host", "--cgroup", cgroup.path)
    profd.wait_for_frame("host", "hot")
    for load in loads:  # So that each runs in every slot, however busy the machine is.
        os.setpriority(os.PRIO_PROCESS, load.pid, -20)
    profd.wait_more_slots("host", 2)
    found, slots = functions(target=name, seconds=1, by="service")
    assert {"hot", name} <= found and "other" not in found
    found, _ = functions(at="now", service="oth*", by="service")
    assert "other" in found and name not in found

    (start,) = (row["start"] for row in profd.timeline("host") if row["slot"] == slots[1])
    assert list(functions(target=name, at=start)[1]) == [slots[1]]
    server.get(f"{PROFILE}?at={start}")  # The plus of its offset is not escaped.
    assert "The nearest is slot 0" in server.get(f"{PROFILE}?at=-1h", 404)
    assert "--wall" in server.get(f"{PROFILE}?at=now&measure=wall", 400)
    assert "Did you mean other?" in server.get(f"{PROFILE}?target=othe", 404)


def test_an_idle_target_has_waits_and_an_empty_cpu_profile(profd, spawn, serve, folder):
    server = serve()
    profd.ctl("enable", "idle", "--pid", spawn("cat").pid, "--wall")
    for measure, has_samples in [("cpu", False), ("wall", True)]:
        (folder / measure).write_bytes(server.get(f"{PROFILE}?seconds=1&measure={measure}"))
        assert bool(read_pprof(folder / measure)) == has_samples


def test_promtool_accepts_the_metrics_and_they_are_those_of_status(recording, serve, spawn):
    recording.ctl("enable", "a:b@c", "--pid", spawn("cat").pid)
    recording.ctl("disable", "app")
    server = serve()
    text = server.get("/metrics").decode()
    assert server.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    checked = run("promtool", "check", "metrics", stdin=None, input=text)
    assert checked.stdout + checked.stderr == ""

    before, metrics, after = recording.status(), server.metrics(), recording.status()
    app = recording.target("app")
    assert metrics['profd_samples_total{target="app"}'] == app["samples"] >= 200
    assert metrics['profd_samples_lost_total{target="app"}'] == app["lost"]
    assert metrics['profd_last_slot{target="app"}'] == app["last_slot"]
    assert metrics['profd_target_state{target="app",state="disabled"}'] == 1
    assert metrics['profd_target_state{target="a:b@c",state="disabled"}'] == 0
    assert metrics["profd_disk_free_bytes"] > metrics["profd_min_free_bytes"] == 1 << 20
    assert metrics["profd_min_free_broken"] == metrics["profd_min_free_removed_slots_total"] == 0
    cpu_s = metrics["profd_cpu_seconds_total"]
    assert 0 < before["daemon"]["cpu_s"] <= cpu_s <= after["daemon"]["cpu_s"]

    manual = (SOURCE / "docs/scraping.md").read_text()
    assert set(re.findall(r"# TYPE (\S+)", text)) == set(re.findall(r"`(profd_\w+)", manual))


def test_a_bad_request_is_told_why(daemon, spawn, serve):
    daemon.start(slot_duration="2s")
    server = serve()
    assert "profctl enable NAME" in server.get(PROFILE, 404)
    for name in ("app", "web", "off"):
        daemon.ctl("enable", name, "--pid", spawn("cat").pid)
    daemon.ctl("disable", "off")
    for path, status, words in [
        (PROFILE, 400, "target=: app, web."),
        (f"{PROFILE}?target=off", 404, "profctl enable off"),
        (f"{PROFILE}?target=%ff%1b/", 400, 'UTF-8, not "\ufffd?/"'),
        (f"{PROFILE}?target=app&by=pod", 400, "one of thread, process, service, container"),
        (f"{PROFILE}?target=app&at=teatime", 400, "a time such as 03:12"),
        (f"{PROFILE}?target=app&at=now&seconds=2", 400, "either seconds"),
        (f"{PROFILE}?target=app&seconds=1", 400, "at least seconds=2"),
        (f"{PROFILE}?target=app&seconds=0", 400, "from 1 to 3600"),
        (f"{PROFILE}?target=app&seconds=3601", 400, "from 1 to 3600"),
        (f"{PROFILE}?target=app&seconds", 400, "from 1 to 3600"),
        (f"{PROFILE}?target=app&second=5", 400, "It takes target, seconds"),
        (f"{PROFILE}?target=app&measure=heap", 400, "one of cpu, wait, wall"),
        (f"{PROFILE}?target=app&measure=wall", 400, "enable app --wall"),
        ("/debug/pprof/heap", 404, PROFILE),
    ]:
        assert words in server.get(path, status)
    server.get("/metrics", 405, method="POST")
    server.get("/metrics", 431, Padding="x" * 17000)


def test_clients_that_wait_are_limited_and_free_their_places(recording, serve):
    server = serve()

    def status_of_a_probe():
        with server.ask(f"{PROFILE}?seconds=0").getresponse() as response:
            return response.status

    waiting = []

    def is_full_after(n_more):
        waiting.extend(server.ask(f"{PROFILE}?seconds=3600") for _ in range(n_more))
        return status_of_a_probe() == 429

    assert not is_full_after(255)
    # A probe holds a place for a moment, and so may keep a client out.
    wait_until(lambda: is_full_after(1), "the places to be taken")
    assert server.metrics()["profd_enabled"] == 1
    for connection in waiting:
        connection.close()
    wait_until(lambda: status_of_a_probe() == 400, "a place to be free")


def test_it_needs_no_root_and_outlasts_the_daemon(daemon, serve, as_stranger, folder):
    member = {"user": 54321, "group": 54321, "extra_groups": [0], "cwd": "/"}
    server = serve(program=folder / "bin/profctl", **member)
    for uid in (0, STRANGER):
        assert "profd is not running" in server.get("/metrics", 503, uid=uid)
    daemon.start()
    assert server.metrics()["profd_slot_duration_seconds"] == 0.25
    server.get("/metrics", uid=member["user"])
    server.get("/metrics", 403, uid=STRANGER)
    refused = as_stranger("serve", "--config", daemon.config, "--listen", "0", status=1)
    assert "You may not use" in refused.stderr

    server.process.popen.send_signal(signal.SIGTERM)
    server.process.wait()
    assert "libmicrohttpd" not in run("ldd", BUILD / "profctl").stdout


@pytest.mark.parametrize(
    ("listen", "ips"),
    [
        ("127.0.0.1:0", ["127.0.0.1", "::ffff:127.0.0.1"]),
        ("[::1]:0", ["::1"]),
        ("[::ffff:127.0.0.2]:0", ["127.0.0.2", "::ffff:127.0.0.2"]),
    ],
)
def test_loopback_answers_those_who_may_use_the_socket(profd, serve, listen, ips):
    member = pwd.getpwnam("daemon")
    with own_network():
        server = serve(listen=listen)
        for ip in ips:
            os.chown(profd.socket, 0, 0)
            server.get("/metrics", ip=ip)
            assert "usermod -aG profd daemon" in server.get(PROFILE, 403, ip=ip, uid=member.pw_uid)
            os.chown(profd.socket, 0, member.pw_gid)
            server.get("/metrics", ip=ip, uid=member.pw_uid)
            server.get("/metrics", 403, ip=ip, uid=STRANGER, **BEARER)


def test_a_token_admits_any_user_and_is_asked_of_all(profd, serve, token_file):
    server = serve("--token-file", token_file)
    server.get("/metrics", uid=STRANGER, **BEARER)
    server.get("/metrics", 401, uid=STRANGER)
    server.get("/metrics", 401)


def test_a_foreign_host_is_refused(profd, serve):
    server = serve("--allow-host", "Web-1.example")
    for host in [
        "localhost",
        "127.0.0.1:9",
        "[::1]:6070",
        "WEB-1.example.:80",
        socket.gethostname(),
    ]:
        server.get("/metrics", Host=host)
    for host in ["other.example", "localhost.example", "a.example@localhost", "192.0.2.1", ""]:
        assert "--allow-host" in server.get("/metrics", 403, Host=host)


def test_listening_beyond_loopback_needs_the_token(profd, serve, token_file, folder):
    with own_network():
        for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1"]:
            refused = profctl("serve", "--config", profd.config, "--listen", address, status=2)
            assert "--token-file" in refused.stderr

        run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
        server = serve(listen="0.0.0.0:0", env={"CREDENTIALS_DIRECTORY": str(folder)})
        server.get("/metrics", ip="192.0.2.1", **BEARER)
        server.get("/metrics", 403, ip="192.0.2.1", Host="192.0.2.2", **BEARER)
        server.get("/metrics", 401, ip="192.0.2.1")
        as_user = base64.b64encode(f"{TOKEN}:".encode()).decode()
        for wrong in [
            f"Bearer {TOKEN[:-1]}",
            f"Bearer {TOKEN}x",
            "Bearer",
            f"Basic {as_user}",
            TOKEN,
        ]:
            server.get(PROFILE, 401, Authorization=wrong)
    assert TOKEN not in server.log.read_text()


@pytest.mark.unprivileged
def test_bad_options_are_refused_at_the_start(daemon, serve, folder):
    def refusal(*options, status):
        return profctl("serve", "--config", daemon.config, *options, status=status).stderr

    for address in ["65536", "example.invalid:80", "http://localhost:80", "::1", "127.0.0.1:x"]:
        assert "as in 6070" in refusal("--listen", address, status=2)
    assert "another port" in refusal("--listen", f":{serve().port}", status=1)
    assert "one name" in refusal("--listen", "0", "--allow-host", "*", status=2)

    token = ["--listen", "0", "--token-file", folder / "token"]
    assert "No such file" in refusal(*token, status=1)
    for content in ["", "secret", f"{TOKEN} secret", f"{TOKEN}\0secret", "secret" * 200]:
        (folder / "token").write_text(content)
        message = refusal(*token, status=1)
        assert "at least 16" in message and "secret" not in message
