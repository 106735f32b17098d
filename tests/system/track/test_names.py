"""Names of native code in real recordings, and what reports say where there are none."""

import json
import re
import shutil
import socket
import subprocess
import urllib.request

import pytest

from harness import TESTS
from harness.daemon import varlink_message
from harness.host.keeper import thread_files
from harness.host.mounts import Overlay
from harness.host.network import own_network
from harness.profctl import read_dir, run
from harness.waiting import TIMEOUT_S, wait_until
from harness.workloads import build_workload

pytestmark = pytest.mark.daemon_build("tsan")
SOURCES = TESTS / "workloads/names"
INLINED = ("main", "outer", "middle", "innermost")


def build(program, *flags):
    usual = ["-O2", "-fno-optimize-sibling-calls", "-Wl,--build-id"]
    run("gcc", *usual, *flags, "-o", program, SOURCES / "first.c", SOURCES / "second.c")
    return program


def split(program):
    """Moves the symbols and DWARF to a file beside the program, which nothing leads to."""
    debug = program.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)
    return debug


def build_id(file):
    return re.search(r"Build ID: (\w+)", run("eu-readelf", "-n", file).stdout)[1]


def install(debug, debug_dir):
    name = build_id(debug)
    path = debug_dir / ".build-id" / name[:2] / f"{name[2:]}.debug"
    path.parent.mkdir(parents=True, exist_ok=True)
    debug.rename(path)


def table(profd, command, *options):
    return json.loads(profd.ctl(command, "--slots", "0-", "--format", "json", *options).stdout)


@pytest.fixture
def record(spawn):
    """record(profd, *command) records a program that runs for ever, as the target "app"."""

    def record(profd, *command):
        process = spawn(*command)
        profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
        profd.wait_more_samples("app", 300)
        process.kill()
        return profd.finish("app")

    return record


@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5"])
def test_inlined_calls_and_lines_are_named(profd, folder, record, flag):
    stacks = record(profd, build(folder / "app", flag), "forever")
    assert stacks.share("main", "outer", "middle") > 0.1
    assert stacks.share(*INLINED) > 0.02
    places = {(row["function"], row["file"], row["line"]) for row in table(profd, "lines")}
    assert ("innermost", str(SOURCES / "mix.h"), 12) in places


@pytest.mark.parametrize("flag", ["-g", "-g0"])
def test_two_functions_of_one_name_stay_apart(profd, folder, record, flag):
    record(profd, build(folder / "app", flag), "forever")
    twins = [row for row in table(profd, "functions") if row["function"] == "twin"]
    assert [10 < twin["total_percent"] < 40 for twin in twins] == [True, True]


def test_stripped_code_takes_no_neighbours_name_until_its_debug_file_arrives(
    daemon, folder, record
):
    daemon.start(debug_dirs=[str(folder / "debug")])
    program = build(folder / "app", "-g", "-rdynamic")
    outer = int(re.search(r"^outer t (\w+)", run("nm", "-P", program).stdout, re.MULTILINE)[1], 16)
    debug = split(program)
    before = record(daemon, program, "forever")
    assert before.share("main", f"[app+{outer:#x}]") > 0.3
    assert before.matching(r";main(;[^;]*_\[k\])*$") < before.total / 20
    assert re.search(r"\d% in app: it is stripped", daemon.ctl("dump", "--slots", "0-").stdout)

    # As Debian ships it: compressed, and with a part in a file that dwz made.
    program.unlink()
    common, other = folder / "common", shutil.copy(debug, folder / "other")
    run("dwz", "-m", common, "-M", "/usr/lib/debug/.dwz/absent", debug, other)
    run("objcopy", "--compress-debug-sections", debug)
    install(common, folder / "debug")
    install(debug, folder / "debug")
    wait_until(lambda: daemon.folded("app").count(*INLINED), "the names to improve")
    after = read_dir(shutil.copytree(daemon.root / "profile-app", folder / "copy"))
    assert after.count("main", "outer") == before.count("main", f"[app+{outer:#x}]")
    assert after.total == before.total


def test_a_missing_dwo_file_is_reported_until_its_package_arrives(profd, folder, record):
    program = build(folder / "app", "-gdwarf-4", "-gsplit-dwarf")
    units = sorted(folder.glob("*.dwo"))
    run("dwp", "-o", folder / "elsewhere", *units)
    for unit in units:
        unit.unlink()
    assert record(profd, program, "forever").count(*INLINED) == 0
    assert f"or their package at {program}.dwp" in profd.ctl("dump", "--slots", "0-").stderr

    (folder / "elsewhere").rename(folder / "app.dwp")
    wait_until(lambda: profd.folded("app").count(*INLINED), "the names to improve")
    assert "split DWARF" not in profd.ctl("dump", "--slots", "0-").stderr


def test_a_debuglink_is_followed_inside_the_programs_root(profd, folder, record):
    jail = folder / "jail"
    (jail / ".debug").mkdir(parents=True)
    program = build(jail / "app", "-g", "-static", "-Wl,--build-id=none")
    debug = split(program).rename(jail / ".debug/app.debug")
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    assert record(profd, "chroot", jail, "/app", "forever").count(*INLINED)


@pytest.mark.parametrize(
    "link",
    ["build-id", *(pytest.param(each, marks=pytest.mark.matrix) for each in ("name", "dwo"))],
)
def test_debug_files_are_found_where_a_container_installs_them(daemon, folder, record, link):
    root = folder / "container"
    (root / "usr/bin").mkdir(parents=True)
    flags = ["-gsplit-dwarf", f"-fdebug-prefix-map={root}="] if link == "dwo" else []
    program = build(root / "usr/bin/app", "-g", "-static", *flags)
    if link == "build-id":
        install(split(program), root / "usr/lib/debug")
    elif link == "name":
        (root / "usr/lib/debug/usr/bin").mkdir(parents=True)
        debug = split(program).rename(root / "usr/lib/debug/usr/bin/app.debug")
        run("objcopy", f"--add-gnu-debuglink={debug}", program)
    # Only the container has these files at any path that the program names.
    hidden = root.rename(folder / "hidden")
    daemon.start(debug_dirs=["/usr/lib/debug"])
    overlay = Overlay(folder / "overlay", hidden)
    command = [*overlay.wrapper(), "chroot", overlay.path, "/usr/bin/app", "forever"]
    assert record(daemon, *command).count(*INLINED)


def serves(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url):
            return True
    except OSError:
        return False


def test_debuginfod_names_history_once_it_is_configured(daemon, folder, spawn, record):
    program = build(folder / "app", "-g")
    (folder / "served").mkdir()
    split(program).rename(folder / "served/app.debug")
    url = "http://127.0.0.1:8002"
    with own_network():
        spawn(
            "debuginfod",
            "-d",
            ":memory:",
            "-c",
            1,
            "-F",
            folder / "served",
            env={},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        daemon.start()
        wait_until(lambda: serves(f"{url}/buildid/{build_id(program)}/debuginfo"), "the server")
    assert not record(daemon, program, "forever").count("outer")

    daemon.configure(debuginfod_urls=[url])
    daemon.reload()
    wait_until(lambda: daemon.folded("app").count(*INLINED), "the names to be downloaded")


@pytest.mark.daemon_build("plain")
def test_a_stalled_download_shows_no_password_and_keeps_nothing_of_ended_queries(daemon, busy):
    def give_up_queries(n_hundreds):
        query = varlink_message(method="io.profd.Profiler.Query", parameters={}, more=True)
        for _ in range(n_hundreds):
            for _ in range(100):
                with daemon.connect() as connection:
                    connection.sendall(query)
            rss_bytes = daemon.status()["daemon"]["rss_bytes"]
        return rss_bytes

    with own_network(), socket.create_server(("127.0.0.1", 8002)) as silent:
        daemon.start(debuginfod_urls=["http://me:secret@127.0.0.1:8002"])
        daemon.ctl("enable", "app", "--pid", busy.pid)
        silent.settimeout(TIMEOUT_S)
        with silent.accept()[0]:
            daemon.ctl("disable", "app")
            lines = [thread_files(pid, "cmdline").get(pid, "") for pid in daemon.helpers()]
            commands = "".join(lines)
            assert commands.count("profd-debuginfod") == 1 and "secret" not in commands
            before_bytes = give_up_queries(5)
            assert give_up_queries(60) < before_bytes + (512 << 10)


def test_every_report_names_the_package_to_install(daemon, record):
    daemon.start(debug_dirs=[])
    record(daemon, "sh", "-c", "exec xz </dev/urandom >/dev/null")
    advice = r"\d% of stacks have unnamed frames(.|\n)*\d% in liblzma\S+: install liblzma5-dbgsym"
    for command in ("dump", "functions", "lines", "hotpath", "threads"):
        assert re.search(advice, daemon.ctl(command, "--slots", "0-").stdout), command
    assert re.search(advice, daemon.ctl("dump", "--slots", "0-", "--format", "folded").stderr)


@pytest.mark.parametrize(
    ("file", "text", "advice"),
    [
        ("etc/os-release", "ID=fedora\n", "install its -debuginfo package"),
        ("lib/apk/db/installed", "P:app-core\no:app\nF:usr/bin\nR:app\n", "install app-dbg\n"),
    ],
    ids=["fedora", "alpine"],
)
def test_the_package_to_install_is_named_as_in_the_container(
    profd, folder, record, file, text, advice
):
    root = folder / "container"
    for path in (root / file, root / "usr/bin/app"):
        path.parent.mkdir(parents=True)
    (root / file).write_text(text)
    program = build(root / "usr/bin/app", "-static")
    debug = split(program)
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    debug.unlink()
    enter = 'mount --bind "$0" "$0" && cd "$0" && pivot_root . . && exec /usr/bin/app for-ever'
    record(profd, "unshare", "--mount", "sh", "-c", enter, root)
    assert f"% in app: {advice}" in profd.ctl("dump", "--slots", "0-").stdout


def test_a_program_goes_by_the_link_that_starts_it_unless_there_are_several(profd, folder, spawn):
    program = build(folder / "multi")

    def object_of(link):
        (folder / link).symlink_to(program.name)
        profd.ctl("enable", link, "--pid", spawn(folder / link, "for ever").pid)
        profd.wait_for_frame(link, "main")
        rows = table(profd, "functions", link)
        return next(row["object"] for row in rows if row["function"] == "main")

    assert object_of("server") == str(folder / "server")
    assert object_of("checker") == str(program)


def test_hostile_file_thread_and_symbol_names_stay_text(profd, folder, record):
    odd = "a b;\n\x1b[2J\udcff<i>"
    program = build(folder / "plain", "-g", f"-fdebug-prefix-map={SOURCES}=/{odd}")
    run("llvm-objcopy", f"--redefine-sym=outer={odd}", "-N", "main", program, folder / odd)
    stacks = record(profd, folder / odd, "forever")
    shown = "a b;??[2J\ufffd<i>"
    assert stacks.share(shown.replace(";", ":"), "middle") > 0.1
    assert table(profd, "threads")[0]["thread"] == shown
    row = next(row for row in table(profd, "functions") if row["function"] == shown)
    assert row["file"] == f"/{shown}/first.c"
    assert row["object"].endswith(shown)

    commands = [["dump", "--format", f] for f in ("text", "json", "tsv", "svg", "html", "dot")]
    for command in [*commands, ["lines"], ["functions"], ["hotpath"], ["threads"]]:
        done = profd.ctl(*command, "--slots", "0-")
        assert "[2J" in done.stdout or command == ["lines"], command
        assert not re.search("\x1b|a b;\n", done.stdout + done.stderr), command
    assert "\x1b" not in profd.log()


def test_a_damaged_program_costs_only_its_own_names(profd, folder, record):
    """The kernel and the dynamic linker read no section, so it still runs."""
    program = build(folder / "damaged", "-g")
    data = bytearray(program.read_bytes())
    sections = int.from_bytes(data[0x28:0x30], "little")
    data[sections:] = (n * 37 % 251 for n in range(len(data) - sections))
    program.write_bytes(data)
    both = '"$0" forever & exec "$1" 100 </dev/null'
    stacks = record(profd, "sh", "-c", both, program, build_workload("busy"))
    assert stacks.matching(r"__libc_start_main[^;]*;.*\[damaged\+0x") > stacks.total / 10
    assert stacks.share("main", "serve", "hot") > 0.1


def test_a_bpf_program_that_is_loaded_later_is_named(profd, spawn):
    process = spawn(build_workload("names/late_bpf"), 0.5, "late_filter")
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    process.go()
    profd.wait_more_samples("app", 150)
    stacks = profd.finish("app")
    assert stacks.matching(r";bpf_prog_\w+_late_filter_\[k\]") > stacks.total / 2
