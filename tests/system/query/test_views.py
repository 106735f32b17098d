"""The terminal's reports on one real recording with a known split."""

import csv
import json
import re

import pytest

from harness import TESTS
from harness.profctl import profctl, read_dir
from harness.terminal import on_terminal, without_codes
from harness.workloads import build_workload

SOURCE = TESTS / "workloads/by_line.c"
REPORTS = ["dump", "lines", "functions", "hotpath", "threads", "top", "explain"]
# The first slot ends at the next whole second, which can come before the program has started.
REPORTS += ["callers --function main", "diff --baseline 0-1"]


def line_of(comment):
    lines = SOURCE.read_text().split("\n")
    (number,) = [n for n, line in enumerate(lines, 1) if f"/* {comment} */" in line]
    return number


def about(percent):
    return pytest.approx(percent, abs=3)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("views") / "run.profd"
    profctl("record", "--frequency", 997, "-o", path, "--", build_workload("by_line", "-g"), 3.1)
    return path


def text(saved, command, *options):
    return profctl("--dir", saved, *command.split(), "--slots", "0-", *options).stdout


def rows(saved, command, *options):
    return json.loads(text(saved, command, "--format", "json", *options))


def test_the_split_is_right_by_function_and_recursion_counts_once(saved):
    functions = {row["function"]: row for row in rows(saved, "functions --no-kernel")}
    for name, percent in [("two_lines", 70), ("aside", 20), ("descend", 10)]:
        assert functions[name]["self_percent"] == about(percent)
        assert functions[name]["total_percent"] == about(percent)
    assert functions["main"]["total_percent"] == about(80)


def test_the_split_is_right_by_line(saved):
    lines = {row["line"]: row for row in rows(saved, "lines") if row["file"] == str(SOURCE)}
    for comment, percent in [("fifty", 50), ("twenty", 20), ("apart", 20), ("ten", 10)]:
        assert lines[line_of(comment)]["self_percent"] == about(percent), comment
    assert lines[line_of("again")]["total_percent"] == about(10)
    assert lines[line_of("again")]["self_percent"] < 1


def test_the_split_is_right_by_thread(saved):
    main, helper, *_ = threads = rows(saved, "threads")
    assert (main["thread"], main["percent"]) == ("by_line", about(80))
    assert (helper["thread"], helper["percent"]) == ("helper", about(20))
    # Sampled before it has named itself, the helper also has a row under its parent's name.
    n_by_id = sum(row["samples"] for row in threads if row["tid"] == helper["tid"])
    for thread, n_samples in [("help*", helper["samples"]), (helper["tid"], n_by_id)]:
        alone = read_dir(saved, "--thread", thread)
        assert alone.total == n_samples and alone.share("aside") > 0.95


def test_callers_has_the_call_site_and_the_own_lines(saved):
    found = rows(saved, "callers --function by_line.c:two_lines")
    shares = {(row["role"], row["line"]): row["share_percent"] for row in found}
    assert shares["caller", line_of("first call")] == 100
    assert shares["line", line_of("fifty")] == about(100 * 50 / 70)
    assert shares["line", line_of("twenty")] == about(100 * 20 / 70)


@pytest.mark.parametrize("command", ["lines", "functions", "hotpath", "callers --function main"])
def test_source_text_stands_beside_its_line(saved, command):
    comment = "first call" if command.startswith("callers") else "fifty"
    assert re.search(rf"by_line\.c:{line_of(comment)}\b.*/\* {comment} \*/", text(saved, command))


@pytest.mark.parametrize("options", [[], ["--ignore", "descend"], ["--by", "thread"]], ids=str)
def test_all_views_agree_with_the_exports_on_totals(saved, options):
    total = read_dir(saved, *options).total
    exported = json.loads(text(saved, "dump --format json", *options))
    assert total == exported["total_samples"] > 2500

    for command, count, seconds in [
        ("lines", "self_samples", "self_s"),
        ("functions", "self_samples", "self_s"),
        ("hotpath --limit 0", "self_samples", "self_s"),
        ("threads", "samples", "time_s"),
    ]:
        found = rows(saved, command, *options)
        assert sum(row[count] for row in found) == total, command
        assert sum(row[seconds] for row in found) == pytest.approx(exported["total_s"]), command
    assert sum(row["samples"] for row in rows(saved, "timeline", *options)) == total
    for command in REPORTS:
        last_line = text(saved, command, *options).splitlines()[-1]
        assert last_line.startswith(f"{total} samples, {exported['total_s']:.2f} s of CPU"), command


@pytest.mark.parametrize("command", REPORTS[1:])
def test_tsv_has_the_rows_of_json(saved, command):
    table = list(
        csv.DictReader(text(saved, command, "--format", "tsv").splitlines(), delimiter="\t")
    )
    found = rows(saved, command)
    assert [list(row) for row in table] == [list(row) for row in found]
    assert [row.get("function") or None for row in table] == [row.get("function") for row in found]


@pytest.mark.parametrize("command", [c for c in REPORTS if c != "top"])
def test_a_report_fits_a_narrow_terminal(saved, command):
    lines = without_codes(on_terminal("--dir", saved, *command.split(), columns=60)).splitlines()
    assert max(len(line) for line in lines if not line.startswith("  profctl ")) <= 60


def test_the_hot_path_is_red_where_self_time_passes_ten_percent(saved):
    lines = on_terminal("--dir", saved, "hotpath", columns=200).splitlines()
    red = {
        name for line in lines if "\x1b[31m" in line for name in re.findall(r"%\W+([a-z_]+)", line)
    }
    assert red - {"descend"} == {"two_lines", "aside"}
