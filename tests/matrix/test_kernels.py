"""Other kernels than the release's own, and kernels whose version number misleads."""

import contextlib
import json
import shutil

import pytest

from harness import BUILD, TESTS
from harness.guest.boot import Guest
from harness.guest.kernels import guest_kernel
from harness.guest.package import build_package
from harness.profctl import run
from harness.results.folded import Folded
from harness.results.waits import Waits
from harness.results.walkers import loaded_walkers
from harness.workloads import build_workload

AS_LINUX_2_6 = ["setarch", "--uname-2.6"]
# The installed unit and its sandbox, but for the one rule that forbids setarch.
UNIT_AS_LINUX_2_6 = f"""[Service]
LockPersonality=no
ExecStart=
ExecStart={" ".join(AS_LINUX_2_6)} /usr/bin/profd
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("package"))


@pytest.fixture
def boot(package, folder, monkeypatch):
    """boot(version, *files) is a guest with the package installed, and the files in its folder."""
    with contextlib.ExitStack() as guests:

        def boot(version, *files):
            monkeypatch.setenv("GUEST_KERNEL", guest_kernel(version, folder))
            run(TESTS / "guest/guest.sh", "--image", timeout=1800)
            payload = folder / "payload"
            payload.mkdir()
            for file in (package, *files):
                shutil.copy(file, payload)
            guest = guests.enter_context(Guest(payload, folder))
            guest.sh(f"dpkg -i {package.name}")
            return guest

        yield boot


def checks(result):
    return {check["check"]: check for check in json.loads(result.stdout)}


def test_the_hosts_kernel_records_whatever_its_number():
    found = checks(run(*AS_LINUX_2_6, BUILD / "profd", "--probe"))
    assert found["kernel"]["detail"].startswith("Linux 2.6.")
    assert found["kernel"]["detail"].endswith("as its code shows")
    record = [BUILD / "profctl", "record", "--format", "folded", "--frequency", 499]
    stacks = Folded(run(*AS_LINUX_2_6, *record, "--", build_workload("busy"), 0.5).stdout)
    assert stacks.share("main", "serve", "hot") > 0.9, stacks


def test_linux_5_10_is_refused_for_what_it_lacks(boot):
    guest = boot("5.10")
    assert guest.sh("uname -r").stdout.startswith("5.10.")
    found = checks(guest.sh("profd --probe", 1))
    assert {name for name in found if not found[name]["ok"]} == {"features", "kernel"}
    assert "may freeze" in found["kernel"]["detail"]

    error = guest.ctl("record", "--", "true", status=1).stderr
    for missing in ("bpf_loop", "bpf_ringbuf_reserve_dynptr", "task_struct.__state"):
        assert missing in error
    for present in ("bpf_ringbuf_output", "bpf_get_task_stack", "iterator", "tracepoint"):
        assert present not in error
    assert "the kernel lacks bpf_loop" in guest.sh("journalctl -u profd").stdout


def test_linux_6_12_records_under_the_unit_whatever_its_number(boot, folder):
    (folder / "old.conf").write_text(UNIT_AS_LINUX_2_6)
    guest = boot("6.12", build_workload("split"), folder / "old.conf")
    detail = checks(guest.sh("profd --probe"))["kernel"]["detail"]
    assert detail.startswith("Linux 6.12.") and detail.endswith("as its version shows")

    # With this setting, /proc/kallsyms shows no addresses even to root.
    guest.sh(
        """
        echo 2 >/proc/sys/kernel/kptr_restrict
        install -D -t /etc/systemd/system/profd.service.d old.conf
        systemctl daemon-reload
        systemctl restart profd
        mkfifo /run/go
        systemd-run --unit load sh -c 'sleep 1000 & exec /test/split 1000 </run/go'
        """
    )
    guest.ctl("enable", "load", "--unit", "load.service", "--wall", "--frequency", 199)
    last = guest.wait_more_slots("load", 3)
    # Ticks are lost while qemu waits for a CPU, so CPU time does not tell the number of samples.
    guest.sh(": >/run/go")
    for _ in range(8):
        guest.wait_more_samples("load", 100)
    guest.sh("systemctl stop load")
    stacks = guest.finish("load")

    (slot,) = guest.timeline("load", str(last))
    asleep_s = Waits(guest, "load", "--thread", "sleep", slots=str(last)).seconds(reason="sleep")
    assert asleep_s == pytest.approx(slot["duration_s"], rel=0.01)
    # Of 800 samples, 0.1 is more than five standard deviations.
    shares = [stacks.share("main", function) for function in ("sixty", "thirty", "ten")]
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.1), stacks
    assert min(shares) > 0 and stacks.whole_share() > 0.99, stacks


def test_linux_6_1_has_room_for_every_walker_and_calls_them(boot):
    programs = [file for file in (BUILD / "runtimes").glob("prof*") if file.is_file()]
    bpftool = shutil.which("bpftool", path="/usr/sbin:/usr/bin")
    guest = boot(
        "6.1", *programs, bpftool, build_workload("toy_vm", "-rdynamic"), build_workload("busy")
    )
    assert guest.sh("uname -r").stdout.startswith("6.1.")

    guest.sh("install -D -t /opt/more prof* bpftool; mkdir /etc/systemd/system/profd.service.d")

    def start(option=""):
        """Returns the walkers of a daemon that records native code, under the installed unit."""
        guest.sh(
            f"""
            printf '%s\\n' [Service] WatchdogSec=0 ExecStart= \\
                'ExecStart=/opt/more/profd {option}' \\
                >/etc/systemd/system/profd.service.d/more.conf
            systemctl daemon-reload
            systemctl restart profd
            """
        )
        guest.ctl("enable", "native", "--unit", "native.service")
        guest.wait_more_samples("native", 20)
        pid = int(guest.unit_property("profd", "MainPID"))
        return loaded_walkers(
            lambda script: guest.sh(f"PATH=/opt/more:$PATH; {script}").stdout, pid
        )

    guest.sh("systemd-run --unit native /test/busy 1000 10")
    assert start() == []
    assert len(start("--load-runtimes")) == 7

    # Under emulation the verifier may hold up the daemon for a minute with the hooks of --wall. So
    # the unit has no watchdog, and nothing spins yet.
    guest.sh(
        """
        systemctl stop native
        mkfifo /run/go
        systemd-run --unit toy sh -c 'exec /test/toy_vm 1000 </run/go'
        """
    )
    guest.ctl("enable", "toy", "--unit", "toy.service", "--wall")
    guest.sh(": >/run/go")
    guest.wait_for_frame("toy", "work")
    guest.wait_for_frame("toy", "compare")
