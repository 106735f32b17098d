"""Containers of one image share its files, and none can pass a file of its own off as one."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD
from harness.host.mounts import Overlay
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import build_workload

WHOLE = ("main", "serve", "hot")


@pytest.fixture
def image(folder):
    (folder / "image").mkdir()
    shutil.copy(build_workload("busy"), folder / "image/app")
    return folder / "image"


@pytest.fixture
def start(folder, image, spawn):
    def start(name, *arguments, program="app", of=image):
        """A process in a new container, which has been loaded and waits for go()."""
        overlay = Overlay(folder / name, of)
        process = spawn(*overlay.wrapper(), overlay.path / program, *arguments)
        exe = Path(f"/proc/{process.pid}/exe")
        wait_until(lambda: exe.readlink().name == program, f"{name} to start")
        return process

    return start


def symbol_files(daemon, target, program="app"):
    files = (daemon.root / f"profile-{target}").rglob("*.symbols")
    return [file for file in files if f"/{program}".encode() in file.read_bytes()]


def holds(daemon, path):
    """Whether any of its descriptors leads there."""
    links = run("find", f"/proc/{daemon.process.pid}/fd", "-printf", "%l\n", status=None).stdout
    return str(path) in links


def test_replicas_and_the_host_share_one_file_and_a_copy_does_not(
    profd, start, spawn, cgroup, image, folder
):
    other = folder / "other-image"
    shutil.copytree(image, other)
    profd.ctl("enable", "app", "--cgroup", cgroup.path, "--frequency", 999)
    processes = [start(f"c{n}", 0.1) for n in range(3)] + [spawn(image / "app", 0.1)]
    for process in [*processes, start("copy", 0.1, of=other)]:
        cgroup.add(process).go().wait()
    assert profd.finish("app").share(*WHOLE) > 0.85
    assert len(symbol_files(profd, "app")) == 2


@pytest.mark.matrix
def test_calls_are_counted_once_in_each_replica(profd, start, cgroup, image):
    shutil.copy(build_workload("calls/counted", "-DN_EACH=100"), image / "counted")
    replicas = [cgroup.add(start(f"c{n}", "threads", program="counted")) for n in range(3)]
    profd.ctl("enable", "app", "--cgroup", cgroup.path)
    words = ["--socket", profd.socket, "calls", "app", "--function", "often", "--for", "3s"]
    with subprocess.Popen(
        [BUILD / "profctl", *words, "--format", "tsv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as counting:
        assert any("Counting for" in line for line in counting.stderr)
        for replica in replicas:
            replica.go()
        rows = counting.stdout.read().splitlines()[1:]
    assert [row.split("\t")[0] for row in rows] == [str(3 * 4 * 100)]


@pytest.mark.matrix
def test_a_replica_that_has_ended_is_let_go(profd, start, folder):
    first, second = start("c0", 120, 50).go(), start("c1", 120, 50).go()
    for name, process in (("first", first), ("second", second)):
        profd.ctl("enable", name, "--pid", process.pid, "--frequency", 499)
        profd.wait_for_frame(name, "hot")
    assert symbol_files(profd, "first")[0].samefile(symbol_files(profd, "second")[0])
    assert holds(profd, folder / "c1")
    second.kill()
    wait_until(lambda: not holds(profd, folder / "c1"), "the overlay to be let go")

    profd.ctl("enable", "again", "--pid", first.pid, "--frequency", 499)
    profd.wait_for_frame("again", "hot")


@pytest.mark.matrix
def test_a_debug_file_in_one_container_names_nothing_in_another(profd, start, image, folder):
    false_debug = folder / "app.debug"
    run("objcopy", "--only-keep-debug", "--redefine-sym=hot=forged", image / "app", false_debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={false_debug}", image / "app")
    forger, honest = start("c0", 120, 50), start("c1", 0.2)
    shutil.copy(false_debug, f"/proc/{forger.pid}/root{folder}/c0/merged")
    profd.ctl("enable", "forger", "--pid", forger.go().pid, "--frequency", 499)
    profd.wait_for_frame("forger", "forged")

    profd.ctl("enable", "honest", "--pid", honest.pid, "--frequency", 499)
    honest.go().wait()
    stacks = profd.finish("honest")
    assert stacks.matching(r"\[app\+0x") > 50 and stacks.count("forged") == 0, stacks


@pytest.mark.matrix
def test_a_later_images_debug_file_names_a_shared_file_and_a_planted_one_does_not(
    profd, spawn, cgroup, image, folder
):
    layer, forged = folder / "layer", folder / "app.debug"
    layer.mkdir()
    program = shutil.copy(build_workload("busy", "-static"), image / "app")
    run("objcopy", "--only-keep-debug", program, layer / "app.debug")
    run("objcopy", "--only-keep-debug", "--redefine-sym=hot=forged", program, forged)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={layer}/app.debug", program)
    profd.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 499)

    def stacks_after(name, layers, planted=None, within=()):
        overlay = Overlay(folder / name, layers)
        process = spawn(*overlay.wrapper(), *within, "chroot", overlay.path, "/app", 120, 10)
        wait_until(lambda: Path(f"/proc/{process.pid}/exe").readlink().name == "app", "the start")
        profd.wait_more_slots("host", 1)  # The clock of file times ticks coarsely.
        if planted:
            shutil.copy(planted, f"/proc/{process.pid}/root")
        cgroup.child(name).add(process).go()
        profd.wait_more_samples("host", 50)
        stacks = profd.folded("host")
        process.kill()
        return stacks

    assert stacks_after("first", image).count("hot") == 0
    assert stacks_after("forger", image, forged).count("forged") == 0
    rootless = ("unshare", "--map-root-user")
    assert stacks_after("rootless", f"{layer}:{image}", within=rootless).count("hot") == 0
    assert stacks_after("debug", f"{layer}:{image}").share(*WHOLE) > 0.8
    assert len(symbol_files(profd, "host")) == 1


@pytest.mark.matrix
def test_a_library_that_one_container_overwrites_stays_right_for_the_others(
    profd, spawn, image, folder
):
    """profd opens the library in the first container, which then puts another in its place."""
    for name, file in (("hot", image / "lib.so"), ("forged", folder / "forged.so")):
        shutil.copy(build_workload("busy", f"-DHOT={name}", "-shared", "-fPIC"), file)
    run("gcc", "-o", image / "host", f"-L{image}", "-l:lib.so", "-Wl,-rpath,$ORIGIN")
    first, second = Overlay(folder / "c0", image), Overlay(folder / "c1", image)
    preload = f"LD_PRELOAD={first.path}/lib.so"
    forger = spawn(*first.wrapper(), "env", preload, first.path / "app", 120, 50).go()
    profd.ctl("enable", "forger", "--pid", forger.pid, "--frequency", 499)
    wait_until(lambda: holds(profd, first.path / "lib.so"), "the library to be opened")
    shutil.copyfile(folder / "forged.so", f"/proc/{forger.pid}/root{first.path}/lib.so")

    honest = spawn(*second.wrapper(), second.path / "host", 0.2)
    profd.ctl("enable", "honest", "--pid", honest.pid, "--frequency", 499)
    honest.go().wait()
    stacks = profd.finish("honest")
    assert stacks.share(*WHOLE) > 0.85 and stacks.count("forged") == 0, stacks


def test_a_program_on_a_detached_mount_of_its_own_is_called_something(profd, spawn, folder):
    """runc runs itself so, and the kernel then gives the file's path as /."""
    program = shutil.copy(build_workload("busy"), folder / "app")
    run("strip", program)
    script = 'mount --bind "$0" "$0" && exec 3<"$0" && umount -l "$0" && exec /dev/fd/3 0.3'
    process = spawn("unshare", "--mount", "sh", "-c", script, program)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    process.go().wait()
    profd.ctl("disable", "app")
    report = profd.ctl("functions", "app", "--slots", "0-").stdout
    assert "[(no path)+0x" in report and "[+0x" not in report
