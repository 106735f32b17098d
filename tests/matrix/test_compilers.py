"""The BPF programs as the oldest and the newest clang compile them, and how a clang is chosen."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, TESTS
from harness.guest.boot import Guest
from harness.guest.kernels import guest_kernel
from harness.profctl import profctl, run
from harness.results.folded import Folded
from harness.results.waits import lost_waits_s
from harness.workloads import build_workload

AGES = ("oldest", "newest")
LOAD_BPF = BUILD / "tests/tools/load-bpf"
# A quarter of the verifier's limit, which leaves room for the compilers that are not tried here.
MAX_VERIFIED = 250_000
# The objects in which a constant decides whether some code runs.
BRANCHING = ("profd.bpf.o", "calls.bpf.o")


def configure(build, clang, **options):
    command = ["cmake", "-S", SOURCE, "-B", build, "-G", "Ninja", f"-DCLANG={clang}"]
    # With no build type the daemon's C compiles fastest. BPF has flags of its own.
    return run(
        *command, "-DCMAKE_BUILD_TYPE=None", "-DPROFD_WERROR=ON", "-DPROFD_TESTS=ON", **options
    )


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Has a folder for each age of clang, with the BPF objects and programs that run in place. One
    build folder makes both, given first a name on PATH and then a path."""
    variables = [f"PROFD_TEST_{age.upper()}_CLANG" for age in AGES]
    if not all(map(os.environ.get, variables)):
        pytest.skip("needs the oldest and the newest clang; run it under tests/with-tools")
    oldest, newest = (Path(os.environ[variable]) for variable in variables)
    env = {**os.environ, "PATH": f"{os.environ['PATH']}:{oldest.parent}"}

    build, builds = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("builds")
    for age, clang, given in zip(AGES, (oldest, newest), (oldest.name, newest), strict=True):
        configure(build, given, env=env)
        run("ninja", "-C", build, "profd", "more_walkers", timeout=1200)
        banner = run("readelf", "--string-dump=.debug_str", build / "bpf/profd.full.o").stdout
        assert f"clang version {clang.name.removeprefix('clang-')}." in banner

        (builds / age).mkdir()
        helpers = [BUILD / name for name in ("profctl", "profd-elf", "profd-files", "profd-query")]
        objects = [*build.glob("bpf/*.bpf.o"), *build.glob("tests/runtimes/*.bpf.o")]
        for file in (build / "profd", *objects, *helpers):
            shutil.copy(file, builds / age)
    assert len({(builds / age / "profd").read_bytes() for age in AGES}) == len(AGES)
    return builds


def check_every_program_loads(folder, load):
    """load(path, *options) runs load-bpf, on an object that is named relative to `folder`."""
    for age in AGES:
        counts = []
        for path in sorted(folder.glob(f"{age}/*.bpf.o")):
            for options in [[], ["--every-branch"]] if path.name in BRANCHING else [[]]:
                lines = load(path.relative_to(folder), *options).stdout.splitlines()
                counts += [(int(n), name) for name, n in map(str.split, lines)]
        assert {"on_sample", "on_wait_interrupt", "on_interpreted_call", "walk_on_tick"} <= {
            name for _, name in counts
        }
        assert 0 < max(counts)[0] < MAX_VERIFIED, (age, max(counts))


def test_every_program_loads_on_the_host(builds):
    check_every_program_loads(builds, lambda *words: run(LOAD_BPF, *words, cwd=builds))


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_every_program_loads_in_a_guest(builds, folder, monkeypatch, version):
    monkeypatch.setenv("GUEST_KERNEL", guest_kernel(version, folder))
    run(TESTS / "guest/guest.sh", "--image", timeout=1800)
    payload = shutil.copytree(builds, folder / "payload")
    shutil.copy(LOAD_BPF, payload)
    with Guest(payload, folder) as guest:
        assert guest.sh("uname -r").stdout.startswith(f"{version}.")
        check_every_program_loads(
            payload, lambda *words: guest.sh(shlex.join(["./load-bpf", *map(str, words)]))
        )


@pytest.mark.parametrize("language", ["c", "python"])
@pytest.mark.parametrize("age", AGES)
def test_record_gives_a_known_split_of_wall_time(builds, folder, stolen_s, age, language):
    script = [sys.executable, TESTS / "workloads/waits/split.py"]
    program = [build_workload("waits/split")] if language == "c" else script
    saved = folder / "split.profd"
    record = [builds / age / "profctl", "record", "--wall", "--frequency", 499, "-o", saved]
    # The program keeps to its split only if it gets a CPU at once, whatever runs beside it.
    output = run(*record, "--", "chrt", "--fifo", 1, *program, 40).stdout
    threads = {name: fields for name, *fields in map(str.split, output.splitlines())}
    tid, life_s = threads["worker"][0], float(threads["worker"][1])
    delay_s = sum(int(threads[name][3]) for name in ("worker", "holder")) / 1e9

    dump = ["--dir", saved, "dump", "--format", "folded", "--measure", "wall", "--thread", tid]
    recorded_s = Folded(profctl(*dump).stdout).total / 1e6
    timeline = profctl("--dir", saved, "timeline", "--slots", "0-", "--format", "json").stdout
    lost_s = lost_waits_s(json.loads(timeline))
    margin_s = 0.02 * life_s + stolen_s()
    assert -margin_s - lost_s <= recorded_s - life_s <= margin_s

    # Slot 0 ends with the clock's second, maybe at once, so profd has slot 1 too to find the
    # interpreter. Starting within a cycle moves a share by 0.013.
    stacks = Folded(profctl(*dump, "--slots", "2-").stdout)
    shares = [stacks.share(function) for function in ("compute", "nap", "take_lock")]
    slack = 0.03 + (delay_s + stolen_s() + lost_s) / (stacks.total / 1e6)
    print(f"shares {shares}, slack {slack}")
    assert shares == pytest.approx([0.3, 0.5, 0.2], abs=slack) and min(shares) > 0, stacks
    assert stacks.whole_share() > 0.99 and not stacks.count("[unread Python frame]"), stacks


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    ("clang", "cause"),
    [
        ("clang-0", "Cannot find the program 'clang-0'."),
        ("/nonexistent/clang", "Cannot find the program '/nonexistent/clang'."),
        ("gcc", "gcc is not clang."),
        ("./old", "old is clang 13."),
    ],
)
def test_a_compiler_that_will_not_do_is_refused_with_the_cause(folder, clang, cause):
    (folder / "old").write_text("#!/bin/sh\necho 'Debian clang version 13.0.1-11+b2'\n")
    (folder / "old").chmod(0o755)
    error = " ".join(configure(folder / "build", clang, cwd=folder, status=1).stderr.split())
    assert cause in error and "need clang 14 or later" in error and "-DCLANG=" in error
