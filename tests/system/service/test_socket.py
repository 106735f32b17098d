"""The Varlink socket: its interfaces, its two access levels, and bad requests."""

import grp
import stat

import pytest

from harness import SOURCE
from harness.daemon import varlink_message, varlink_replies
from harness.profctl import run
from harness.results.folded import Folded

INTERFACE = "io.profd.Profiler"
INTERFACE_FILE = SOURCE / f"daemon/proto/{INTERFACE}.varlink"
READERS = grp.getgrnam("users")


def describe(daemon, interface):
    return daemon.call("org.varlink.service.GetInterfaceDescription", interface=interface)


def assert_valid_interface(text, folder):
    # Debian's generator is older than the capitals that the grammar now allows in these names.
    (folder / "checked.varlink").write_text(text.replace(INTERFACE, INTERFACE.lower()))
    run("varlink-go-interface-generator", "checked.varlink", cwd=folder)
    assert list(folder.glob("*.go"))


@pytest.mark.unprivileged
def test_varlinks_own_generator_accepts_the_interface_file(folder):
    assert_valid_interface(INTERFACE_FILE.read_text(), folder)


def test_the_service_describes_itself(profd, folder):
    info = profd.call("org.varlink.service.GetInfo")["parameters"]
    assert {"vendor", "product", "version", "url"} <= info.keys()
    assert sorted(info["interfaces"]) == [INTERFACE, "org.varlink.service"]
    assert describe(profd, INTERFACE)["parameters"]["description"] == INTERFACE_FILE.read_text()
    assert_valid_interface(
        describe(profd, "org.varlink.service")["parameters"]["description"], folder
    )


@pytest.mark.parametrize(
    "method, parameters, error",
    [
        (f"{INTERFACE}.Nothing", {}, "org.varlink.service.MethodNotFound"),
        ("org.example.Other.Status", {}, "org.varlink.service.InterfaceNotFound"),
        (f"{INTERFACE}.Pause", {}, "org.varlink.service.InvalidParameter"),
        (f"{INTERFACE}.Pause", {"name": 7}, "org.varlink.service.InvalidParameter"),
        (f"{INTERFACE}.Pause", {"name": "nosuch"}, f"{INTERFACE}.NoSuchTarget"),
    ],
)
def test_a_wrong_call_gets_its_error(profd, method, parameters, error):
    assert profd.call(method, **parameters)["error"] == error


def test_replies_come_in_order_and_a_oneway_call_gets_none(profd):
    with profd.connect() as connection:
        connection.sendall(
            varlink_message(method=f"{INTERFACE}.Status", oneway=True)
            + varlink_message(method="org.varlink.service.GetInfo")
            + varlink_message(method=f"{INTERFACE}.Status")
        )
        info, status = varlink_replies(connection, 2)
    assert "interfaces" in info["parameters"]
    assert status["parameters"]["targets"] == []


def test_a_broken_or_silent_client_holds_up_nobody(profd):
    with profd.connect() as silent, profd.connect() as broken:
        silent.sendall(b'{"method": ')
        broken.sendall(b"not JSON\0")
        assert profd.status()["targets"] == []


@pytest.fixture
def shared(daemon, busy):
    """A daemon with some history, whose socket belongs to READERS."""
    daemon.start(group=READERS.gr_name, targets={"app": {"pid": busy.pid}})
    daemon.wait_more_samples("app", 50)
    return daemon


def test_the_group_reads_and_only_root_changes_things(shared, as_stranger):
    def as_reader(*arguments, status=0):
        groups = [READERS.gr_gid]
        return as_stranger("--socket", shared.socket, *arguments, groups=groups, status=status)

    mode = shared.socket.stat()
    assert (stat.S_IMODE(mode.st_mode), mode.st_uid, mode.st_gid) == (0o660, 0, READERS.gr_gid)
    assert "app" in as_reader("status").stdout
    assert Folded(as_reader("dump", "app", "--format", "folded").stdout).count("serve", "hot") > 0
    for change in (["enable"], ["disable"], ["pause"], ["resume"], ["reset", "--yes"]):
        assert "root" in as_reader(*change, "app", status=1).stderr
    assert (shared.state("app"), shared.target("app")["first_slot"]) == ("recording", 0)


def test_other_users_can_read_nothing_and_are_told_what_to_do(shared, as_stranger):
    message = as_stranger("--socket", shared.socket, "status", status=1).stderr
    assert str(shared.socket) in message and "group" in message
    assert as_stranger("--dir", shared.root, "dump", "app", status=1).stdout == ""
