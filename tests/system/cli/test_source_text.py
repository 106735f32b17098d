"""Reports show a source line only if its program's user could read it, and it is what ran."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import TESTS
from harness.profctl import profctl, run
from harness.waiting import wait_until

USER = 54330
AS_USER = {"user": USER, "group": USER + 1, "extra_groups": [], "cwd": "/"}
PRIVATE = "the program's user is not known to have access"
CHANGED = "changed since the program was built or started"
ELSEWHERE = "the program ran in a container"
UNCHECKED = "could not be checked"


def put(path, mode=0o644, uid=0, gid=0):
    """A file whose lines tell its name."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<{path.name}>\n" * 5)
    os.chown(path, uid, gid)
    path.chmod(mode)
    return path


def files_shown(done):
    return set(re.findall(r"<(\w+)>$", done.stdout, re.MULTILINE)) - {"module"}


def compile_c(folder, name, *flags, compiler="gcc"):
    source = shutil.copy(TESTS / "workloads/names_file.c", folder / f"{name}.c")
    run(compiler, "-gdwarf-5", "-o", folder / name, source, *flags)
    return folder / name


@pytest.fixture
def python(spawn, folder):
    """python(*files) is a program that has started, and will name those files."""
    script = shutil.copy(TESTS / "workloads/names_files.py", folder)

    def start(*files, under=(), **options):
        command = [*under, "/usr/bin/python3", "-IS", script, *files]
        process = spawn(*command, stdout=subprocess.PIPE, **options)
        with process.popen.stdout as output:
            assert output.readline() == b"started\n"
        return process

    return start


def record(profd, name, process, *options):
    """Afterwards the process has ended."""
    profd.ctl("enable", name, "--pid", process.pid, "--frequency", 997, *options)
    process.go()
    if any(word.endswith("names_files.py") for word in process.popen.args):
        # A process's first samples have no Python frames, for longer on a busy machine.
        profd.wait_slot(name, 0)
        wait_until(
            lambda: profd.folded(name, "--python-only").count("<module>", "<module>"), "its frames"
        )
        os.killpg(process.pid, signal.SIGURG)
    process.wait()
    profd.ctl("disable", name)


def lines(profd, name, *options):
    return profd.ctl("lines", name, "--limit", 0, *options)


def test_only_files_that_the_programs_user_may_read_are_shown(profd, python, as_stranger, folder):
    (folder / "closed").mkdir(0o700)
    (folder / "trusted").mkdir()
    (folder / "trusted/link").symlink_to(put(folder / "linked", 0o600))
    files = [
        put(folder / "public"),
        put(folder / "own", 0o600, uid=USER),
        put(folder / "group", 0o640, gid=USER + 1),
        put(folder / "secret", 0o640),
        put(folder / "closed/inside"),
        folder / "trusted/link",
        folder / "trusted/.." / put(folder / "above", 0o600).name,
        put(folder / "trusted/vouched", 0o600),
    ]
    readable = {"public", "own", "group"}
    record(profd, "app", python(*files, **AS_USER))

    report = lines(profd, "app")
    assert files_shown(report) == readable
    assert re.search(rf"closed/inside, .* and 2 more: {PRIVATE}", report.stdout)
    for command in (["functions"], ["hotpath", "--limit", 0]):
        assert files_shown(profd.ctl(*command)) == readable
    trusting = lines(profd, "app", "--source-dir", folder / "trusted")
    assert files_shown(trusting) == readable | {"vouched"}

    # This reader may read "secret", which the program could not, and not the program's own file.
    assert files_shown(as_stranger("--socket", profd.socket, "lines", groups=[0])) == {"public"}
    member = as_stranger("--socket", profd.socket, "lines", groups=[0, USER + 1])
    assert files_shown(member) == {"public", "group"}

    saved = folder / "saved.profd"
    profd.ctl("save", "-o", saved)
    assert files_shown(profctl("--dir", saved, "lines")) == readable
    os.chown(saved, USER + 2, 0)
    assert files_shown(profctl("--dir", saved, "lines")) == {"public"}


@pytest.mark.parametrize(
    ("under", "expected"),
    [
        ([], {"public", "secret"}),
        (["unshare", "--map-root-user"], {"public"}),
        pytest.param(["unshare", "--mount"], {"public", "secret"}, marks=pytest.mark.matrix),
        pytest.param(["setpriv", "--bounding-set=-all"], {"public"}, marks=pytest.mark.matrix),
    ],
    ids=["host", "user namespace", "own mounts", "no capabilities"],
)
def test_root_counts_as_root_unless_it_is_confined(profd, python, folder, under, expected):
    files = put(folder / "public"), put(folder / "secret", 0o600)
    record(profd, "app", python(*files, under=under))
    assert files_shown(lines(profd, "app")) == expected


def test_a_path_in_dwarf_is_held_to_the_same_rule(profd, spawn, folder):
    program = compile_c(folder, "claims", "-static", f'-DCLAIMED="{put(folder / "secret", 0o600)}"')
    record(profd, "root", spawn(program))
    record(profd, "user", spawn(program, **AS_USER))
    record(profd, "container", spawn("unshare", "--root", folder, "/claims"))
    assert files_shown(lines(profd, "root")) == {"secret"}
    for name in ("user", "container"):
        report = lines(profd, name)
        assert not files_shown(report) and PRIVATE in report.stdout
    merged = [
        word for name in ("root", "user") for word in ("--dir", profd.root / f"profile-{name}")
    ]
    assert not files_shown(profctl(*merged, "lines"))


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.matrix)])
def test_a_containers_path_counts_here_only_with_a_checksum(profd, spawn, folder, compiler):
    compile_c(folder, "app", "-static", compiler=compiler)
    record(profd, "app", spawn("unshare", "--root", folder, "/app"))
    report = lines(profd, "app").stdout
    assert ("the hot line" in report) == (compiler == "clang") == (ELSEWHERE not in report)
    assert "the hot line" in lines(profd, "app", "--source-dir", folder).stdout


def test_a_script_that_changed_after_the_start_is_left_out(profd, python, folder):
    names = ["kept", "edited", "replaced", "current/flipped", "alias/chained", "live/renamed"]
    (folder / "current").symlink_to(put(folder / "v1/flipped").parent)
    (folder / "alias").symlink_to("current")
    for name in ("v2/flipped", "v2/chained", "old/renamed"):
        put(folder / name)
    process = python("--fork", *(put(folder / name) for name in names))

    put(folder / "edited")
    os.utime(put(folder / "replaced"), (1e9, 1e9))
    (folder / "current").unlink()
    (folder / "current").symlink_to("v2")
    (folder / "live").rename(folder / "bad")
    (folder / "old").rename(folder / "live")
    record(profd, "app", process)
    report = lines(profd, "app")
    assert files_shown(report) == {"kept"}
    assert re.search(rf"chained, .*flipped, .*edited and 2 more: {CHANGED}", report.stdout)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", []),
        ("clang", []),
        pytest.param("clang", ["-gdwarf64", "-gz"], marks=pytest.mark.matrix),
    ],
)
def test_a_source_that_changed_after_the_build_is_left_out(profd, spawn, folder, compiler, flags):
    record(profd, "app", spawn(compile_c(folder, "app", *flags, compiler=compiler)))
    profd.ctl("save", "-o", folder / "saved.profd")
    source, has_checksum = folder / "app.c", compiler == "clang"

    def report(*options):
        text = lines(profd, "app", *options).stdout
        saved = profctl("--dir", folder / "saved.profd", "lines", "--limit", 0, *options).stdout
        assert ("the hot line" in saved) == ("the hot line" in text)
        notes = [line for line in text.splitlines() if str(source) in line]
        return "the hot line" in text, [n for n in (CHANGED, UNCHECKED) if n in "".join(notes)]

    assert report() == (True, [])
    (folder / "checkout").mkdir()
    shutil.copy(source, folder / "checkout")
    source.touch()
    assert report() == ((True, []) if has_checksum else (False, [CHANGED]))

    source.write_text(source.read_text().replace("1000000", "2000000"))
    assert report() == report("--source-dir", folder) == (False, [CHANGED])
    assert report("--source-dir", folder / "checkout") == (True, [UNCHECKED] * (not has_checksum))


@pytest.mark.matrix
def test_a_wait_that_outlasts_its_slot_keeps_its_user(profd, python, folder):
    script = folder / "names_files.py"
    os.chown(script, USER, USER)
    script.chmod(0o600)
    profd.ctl("enable", "app", "--pid", python(**AS_USER).pid, "--wall")
    profd.wait_slot("app", 0)
    wait_until(lambda: profd.folded("app", "--measure", "wall").count("<module>"), "the wait")
    options = ["--slots", profd.wait_more_slots("app", 2), "--measure", "wall", "--python-only"]
    assert "sys.stdin.read()" in lines(profd, "app", *options).stdout
