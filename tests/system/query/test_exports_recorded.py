"""Exports of real recordings: lines, inlining and addresses, and what compilers make of them."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest

from harness import TESTS
from harness.outside import readers
from harness.profctl import profctl, read_dir, run
from harness.workloads import build_workload

BRANCH = TESTS / "workloads/feedback/branch.c"
SHAPES = TESTS / "workloads/feedback/shapes.go"
CLANG = ["clang", "-O2", "-g", "-D_GNU_SOURCE"]


def line_of(source, comment):
    (number,) = [n for n, line in enumerate(source.read_text().split("\n"), 1) if comment in line]
    return number


def record(folder, *command):
    """Returns a function that exports the recording."""
    saved = folder / "run.profd"
    profctl("record", "--frequency", 999, "-o", saved, "--", *command)

    def export(name, *options):
        profctl("--dir", saved, "dump", "-o", folder / name, *options)
        return folder / name

    return export


@pytest.fixture(scope="module")
def branch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("branch")
    run(*CLANG, "-o", folder / "branch", BRANCH)
    return record(folder, folder / "branch", 0.7)


def test_all_exports_agree_with_folded_stacks(branch):
    path = branch("p.json")
    profile = json.loads(path.read_text())
    period_ns = round(profile["interval_s"] * 1e9)
    folded = read_dir(path.with_name("run.profd"))
    expected = Counter({tuple(s.split(";")): n * period_ns for s, n in folded.counts.items()})
    assert folded.share("main", "churn") > 0.9 and folded.total == profile["total_samples"]
    assert profile["cpu_s"] == pytest.approx(profile["total_s"], rel=0.1)
    assert profile["overhead"]["rss_bytes"] > 0
    assert (profile["threads_seen"], profile["threads_ratio"]) == (1, 1)

    assert readers.read_json(path) == readers.read_pprof(branch("p.pprof")) == expected
    assert sum(readers.read_llvm(branch("p.llvm")).values()) == folded.total
    total_s = pytest.approx(profile["total_s"])
    assert sum(float(row["self_time"]) for row in readers.read_tsv(branch("p.tsv"))) == total_s
    assert sum(s[1] for s in readers.read_pstats(branch("p.pstats")).values()) == total_s
    (speedscope,) = json.loads(branch("p.speedscope.json").read_text())["profiles"]
    assert sum(speedscope["weights"]) == expected.total()


@pytest.mark.matrix
def test_firefox_profiler_agrees_too(branch):
    path = branch("p.json")
    expected, period_ns = readers.read_json(path), json.loads(path.read_text())["interval_s"] * 1e9
    with readers.firefox_profiler(branch("p.firefox.json")) as ask:
        assert readers.firefox_stacks(ask, ask("thread", "list")["threads"], period_ns) == expected


def test_json_has_the_hosts_weight_and_the_threads_left_out(daemon, spawn):
    profd = daemon.start(fleet={"host": "web-7", "host_weight": 4})
    family = spawn(build_workload("family"), 0.05, stdout=subprocess.PIPE)
    family.popen.stdout.readline()
    profd.ctl("enable", "app", "--pid", family.pid, "--thread", "*-thread", "--frequency", 499)
    family.go().wait()
    profd.ctl("disable", "app")

    profile = json.loads(profd.ctl("dump", "--format", "json").stdout)
    assert (profile["host"], profile["hosts"]) == ("web-7", [{"name": "web-7", "weight": 4}])
    assert profile["total_s"] == pytest.approx(4 * profile["total_samples"] / 499)
    assert profile["threads_recorded"] == 2 < profile["threads_seen"]
    assert profile["threads_ratio"] == pytest.approx(2 / profile["threads_seen"])
    assert profile["losses"]["not_recorded"] > 0


def test_tsv_goes_into_a_folder_under_the_time(branch):
    (path,) = branch(".", "--format", "tsv").glob("*.tab")
    assert re.fullmatch(r"profile_\d{8}_\d{6}\.tab", path.name)
    row = next(row for row in readers.read_tsv(path) if row["method"] == "churn")
    assert (row["file"], int(row["line"])) == (str(BRANCH), line_of(BRANCH, "first line"))


def test_pprof_shows_source_lines_inlining_and_instructions(branch):
    path = branch("p.pprof")
    top = readers.pprof("-top", "-lines", path)
    assert top.startswith("File: branch\n")
    assert f"churn {BRANCH}:{line_of(BRANCH, 'usual line')}\n" in top
    assert f"stir {BRANCH}:{line_of(BRANCH, 'inlined line')} (inline)\n" in top

    listing = readers.pprof(
        "-disasm=churn", "-sample_index=samples", path.with_name("branch"), path
    )
    sampled = re.findall(r"(?m)^ +(\d+) +\d+ +[0-9a-f]+: (\w+)", listing)
    in_multiplications = sum(int(n) for n, instruction in sampled if instruction.lower() == "imulq")
    assert in_multiplications > 0.8 * read_dir(path.with_name("run.profd")).total, listing


def test_clang_learns_which_way_a_branch_goes(branch):
    path = branch("p.llvm")
    inlined_at = line_of(BRANCH, "calling line") - line_of(BRANCH, "first line")
    assert re.search(rf"\n {inlined_at}: stir:(\d+)\n  2: \1\n", path.read_text())

    use = [f"-fprofile-sample-use={path}", "-Rpass-analysis=sample-profile", "-Werror"]
    done = run(*CLANG, *use, "-S", "-emit-llvm", "-o", "-", BRANCH)
    usual = line_of(BRANCH, "usual line")
    assert re.search(rf"branch.c:{usual}:\d+: remark: Applied \d\d+ samples", done.stderr)
    weights = re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)', done.stdout)
    ratios = [max(map(int, pair)) / min(map(int, pair)) for pair in weights]
    assert any(15 < ratio < 500 for ratio in ratios), weights


def test_a_build_without_first_lines_is_pointed_out(branch, folder):
    run(*CLANG, "-gline-tables-only", "-o", folder / "branch", BRANCH)
    assert "-g." in profctl("record", "--format", "llvm", "--", folder / "branch", 0.2).stderr
    saved = branch("p.llvm").with_name("run.profd")
    assert "-g." not in profctl("--dir", saved, "dump", "--format", "llvm").stderr


@pytest.mark.matrix
def test_go_devirtualizes_the_hot_call(folder):
    go = os.environ.get("PROFD_TEST_GO", "go")
    if int(re.search(r"go1\.(\d+)", run(go, "version").stdout)[1]) < 21:
        pytest.skip("needs Go 1.21 or later in PROFD_TEST_GO; tests/with-tools sets it")
    # A new profile has the runtime compiled again, which the first flags make quicker.
    build = [go, "build", "-o", folder / "shapes", "-gcflags=all=-l -dwarf=false", "-gcflags=-m"]
    env = {**os.environ, "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    assert "PGO" not in run(*build, SHAPES, env=env).stderr

    path = record(folder, folder / "shapes")("default.pgo")
    decisions = run(*build, f"-pgo={path}", SHAPES, env=env).stderr
    call = rf"shapes.go:{line_of(SHAPES, 'the hot call')}:\d+"
    assert re.search(rf"{call}: PGO devirtualizing .* to \(\*square\)\.area", decisions), decisions
