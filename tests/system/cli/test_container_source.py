"""Reports find source text under the root of a container that still runs."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import TESTS
from harness.host.mounts import Overlay
from harness.profctl import profctl, run
from harness.waiting import wait_until

USER = 54350
PRIVATE = "the program's user is not known to have access"
CHANGED = "changed since the program was built or started"
ENDED = "the program ran in a container that has ended"
CLOSED = "a container that you may not look into. Run this with sudo"
DIFFER = "containers that may have different files"


def put(path, text, mode=0o644, uid=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<{text}>\n" * 5)
    os.chown(path, uid, uid)
    path.chmod(mode)
    return path


def shown(report):
    return set(re.findall(r"<([\w ]+)>$", report.stdout, re.MULTILINE))


def build(image, *files):
    """/app spends its time in line 3 of each of the files."""
    code = '#include "in_container.h"\n'
    for n, file in enumerate(files):
        code += f'#line 3 "{file}"\nSPIN(f{n})\n'
    code += f"void spin(void) {{ {''.join(f'f{n}();' for n in range(len(files)))} }}\n"
    source = image.with_name("app.c")
    source.write_text(code)
    run("gcc", "-g", "-static", f"-I{TESTS}/workloads", "-o", image / "app", source)


@pytest.fixture
def image(folder):
    (folder / "image").mkdir()
    return folder / "image"


@pytest.fixture
def start(daemon, cgroup, spawn, folder, image):
    """start(name) runs /app in a Docker container, until it has spun."""
    daemon.start(containers={"docker_dirs": [str(folder)]})
    daemon.ctl("enable", "host", "--cgroup", cgroup.path, "--frequency", 997)
    processes = []

    def start(name, *arguments, uid=USER):
        digits = f"{len(processes):064x}"
        record = folder / f"containers/{digits}/config.v2.json"
        record.parent.mkdir(parents=True)
        record.write_text(json.dumps({"Name": f"/{name}", "Config": {"Image": "shop"}}))
        overlay = Overlay(folder / digits[-4:], image)
        enter = ["unshare", "--root", overlay.path, "--setuid", uid, "--setgid", uid]
        process = spawn(*overlay.wrapper(), *enter, "/app", *arguments)
        here = Path(f"/proc/{process.pid}")
        wait_until(lambda: (here / "exe").readlink().name == "app", "the program to start")
        cgroup.child(f"docker-{digits}.scope").add(process).go()
        wait_until(lambda: (here / "comm").read_text() == "done\n", "the program to spin")
        daemon.wait_more_slots("host", 2)
        process.root = here / "root"
        processes.append(process)
        return process

    return start


def lines(daemon, *options):
    return daemon.ctl("lines", "host", "--limit", 0, *options)


def test_only_what_the_programs_user_may_read_inside_is_shown(
    daemon, start, image, folder, as_stranger
):
    put(image / "src/public", "public")
    put(image / "src/own", "own", 0o600, USER)
    put(image / "src/secret", "secret", 0o640)
    put(image / "closed/inside", "inside").parent.chmod(0o700)
    put(image / "src/linked", "linked")
    (image / "link").symlink_to("/src/linked")
    outside = put(folder / "outside", "of the host")
    (image / "out").symlink_to(outside)
    os.mkfifo(image / "fifo")
    files = ["/src/public", "/src/own", "/src/secret", "/closed/inside", "/link", "/out", "/fifo"]
    build(image, *files, "/../outside", "/../../outside", outside)
    process = start("web")

    readable = {"public", "own", "linked"}
    report = lines(daemon)
    assert shown(report) == readable
    assert f"/closed/inside, /src/secret: {PRIVATE}" in report.stdout
    for command in (["functions"], ["hotpath"], ["callers", "--function", "f0"]):
        assert set() < shown(daemon.ctl(*command, "web", "--limit", 0)) <= readable
    assert "secret" in shown(lines(daemon, "--source-dir", process.root))

    member = as_stranger("--socket", daemon.socket, "lines", groups=[0])
    assert not shown(member) and CLOSED in member.stdout

    saved = folder / "saved.profd"
    daemon.ctl("save", "-o", saved)
    assert shown(profctl("--dir", saved, "lines")) == readable
    os.chown(saved, USER, 0)
    assert not shown(profctl("--dir", saved, "lines"))

    process.kill()
    report = lines(daemon)
    assert not shown(report) and ENDED in report.stdout


def test_a_child_that_has_ended_has_its_containers_files_unless_they_changed(daemon, start, image):
    files = [f"/src/deep/{name}" for name in ("kept", "edited")]
    for file in files:
        put(image / file[1:], Path(file).name)
    build(image, *files)
    process = start("web", "--fork", uid=0)
    assert shown(lines(daemon)) == {"kept", "edited"}

    # This also copies /src to the container's own layer.
    put(process.root / "src/deep/edited", "edited")
    report = lines(daemon)
    assert shown(report) == {"kept"} and f"edited: {CHANGED}" in report.stdout


@pytest.mark.matrix
def test_a_line_of_several_containers_has_text_only_if_they_are_one_service(daemon, start, image):
    put(image / "main.c", "main")
    build(image, "/main.c")
    start("web")
    start("web").kill()
    assert shown(lines(daemon)) == {"main"}
    start("other")
    report = lines(daemon)
    assert not shown(report) and DIFFER in report.stdout
    assert shown(daemon.ctl("lines", "web")) == {"main"}
