"""Clients that ask too much, too slowly or never listen get a refusal or a bounded share."""

import contextlib
import grp
import os
import resource
import socket
import stat
from pathlib import Path

import pytest

from harness.daemon import varlink_message, varlink_replies
from harness.waiting import wait_until

INTERFACE = "io.profd.Profiler"
READERS = grp.getgrnam("users")


@pytest.fixture
def shared(daemon, busy):
    """A daemon that is recording, for readers too. Whatever the test does, it loses nothing."""
    daemon.start(group=READERS.gr_name, targets={"app": {"pid": busy.pid, "frequency": 999}})
    daemon.wait_more_samples("app", 100)
    first_slot = daemon.wait_more_slots("app", 1)
    yield daemon
    daemon.wait_more_slots("app", 2)
    slots = daemon.timeline("app")
    assert [s["slot"] for s in slots] == list(range(len(slots)))
    # Earlier slots may have ended while profd was still looking the process up.
    found = slots[first_slot:]
    assert all(s["lost"] == 0 for s in slots) and all(s["active_s"] > 0 for s in found), slots


@contextlib.contextmanager
def as_reader(uid):
    """The kernel notes a client's effective ids when it connects."""
    os.setegid(READERS.gr_gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@pytest.mark.parametrize(
    "message, words",
    [
        (b'{"method": "' + b"x" * 70_000, "64 KiB"),
        (b'{"a": ' + b"[" * 30_000 + b"]" * 30_000 + b"}\0", "JSON object"),
        (b"[]\0", "JSON object"),
    ],
    ids=["long", "deep", "array"],
)
def test_a_request_past_a_limit_is_refused_and_its_connection_closed(shared, message, words):
    with shared.connect() as connection:
        connection.sendall(message)
        assert words in varlink_replies(connection, 1)[0]["parameters"]["message"]
        with contextlib.suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def test_a_request_may_come_a_byte_at_a_time_and_end_the_input(shared):
    with shared.connect() as connection:
        for byte in varlink_message(method=f"{INTERFACE}.Status"):
            connection.send(bytes([byte]))
        connection.shutdown(socket.SHUT_WR)
        assert varlink_replies(connection, 1)[0]["parameters"]["targets"][0]["name"] == "app"


def test_a_misspelt_parameter_is_not_taken_for_an_absent_one(shared):
    reply = shared.call(f"{INTERFACE}.Enable", name="app", frequncy=5)
    assert reply["parameters"] == {"parameter": "frequncy"}


def test_five_hundred_readers_at_once_do_not_keep_root_out(shared):
    with contextlib.ExitStack() as stack:
        connections = []
        for uid in range(54321, 54326):
            with as_reader(uid):
                connections += [stack.enter_context(shared.connect()) for _ in range(100)]
        assert shared.state("app") == "recording"

        replies = []
        for connection in connections:
            with contextlib.suppress(BrokenPipeError):
                connection.sendall(varlink_message(method=f"{INTERFACE}.Status"))
            replies += varlink_replies(connection, 1)
    served = ["error" not in reply for reply in replies]
    assert (sum(served[:100]), sum(served)) == (64, 256)
    assert "too many" in replies[-1]["parameters"]["message"]


@pytest.mark.daemon_build("plain")
def test_a_client_that_never_reads_is_not_read_either(shared):
    with shared.connect() as connection:
        connection.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                connection.sendall(varlink_message(method=f"{INTERFACE}.Status") * 1000)
        assert shared.peak_bytes() < 48 << 20


def test_a_daemon_without_descriptors_sleeps_and_serves_its_client_later(profd):
    pid = profd.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, limits[1]))
    with profd.connect() as connection:
        connection.sendall(varlink_message(method=f"{INTERFACE}.Status"))
        wait_until(lambda: "Too many open files" in profd.log(), "the warning")
        wait_until(lambda: ") S " in Path(f"/proc/{pid}/stat").read_text(), "profd to sleep")
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        assert varlink_replies(connection, 1)[0]["parameters"]["targets"] == []
    assert profd.log().count("Too many open files") == 1


def running_queries(daemon):
    pid = daemon.process.pid
    return len(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def test_queries_that_are_never_read_take_one_users_share_and_end_with_their_clients(shared):
    query = {"view": "dump", "format": "html"}
    calls = varlink_message(method=f"{INTERFACE}.Query", parameters=query, more=True) * 20
    with contextlib.ExitStack() as stack:
        with as_reader(54321):
            connections = [stack.enter_context(shared.connect()) for _ in range(12)]
        for connection in connections:
            connection.sendall(calls)
        wait_until(lambda: running_queries(shared) == 8, "the queries to fill their sockets")
        assert shared.folded("app").count("serve", "hot") > 0
        wait_until(lambda: running_queries(shared) == 8, "root's query to be gone")
    wait_until(lambda: running_queries(shared) == 0, "the queries to end")


def test_nothing_under_the_root_is_more_open_than_the_socket(daemon, busy):
    daemon.start(group=READERS.gr_name, targets={"app": {"pid": busy.pid}})
    daemon.wait_more_samples("app", 10)
    daemon.ctl("disable", "app")
    files = [daemon.root, *daemon.root.rglob("*")]
    assert any(file.suffix == ".symbols" for file in files)
    for file in files:
        mode = file.stat()
        assert (mode.st_uid, mode.st_gid) == (0, READERS.gr_gid), file
        assert mode.st_mode & (stat.S_IWGRP | stat.S_IRWXO) == 0, file


def test_a_root_that_was_made_by_hand_can_be_queried(daemon, busy):
    daemon.root.mkdir(mode=0o700)
    daemon.start(targets={"app": {"pid": busy.pid}}).wait_more_samples("app", 20)
    assert daemon.folded("app").count("serve", "hot") > 0
    assert stat.S_IMODE(daemon.root.stat().st_mode) == 0o750
