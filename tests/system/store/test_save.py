"""`save` writes a range as one file, which reads as its source did."""

import json
import re
import shutil

import pytest

from harness import TESTS
from harness.history import SECOND, History
from harness.profctl import profctl, read_dir
from harness.workloads import build_workload

GOLDEN = TESTS / "golden/saved-format-1.profd"
EVERYTHING = ["dump", "--format", "json", "--samples", "--measure", "wall"]


def make_history(path, host="web-1", weight=1, numbers=range(6)):
    """In slot N the main thread has N + 1 samples in main;in_N, and the helper one and a wait."""
    history = History(host=host, weight=weight)
    main, helper = history.thread("app"), history.thread("helper")
    for number in numbers:
        history.next_number = number
        history.slot()
        history.samples(history.stack("main", f"in_{number}"), range(min(number + 1, 9)), main)
        history.samples(history.stack("help"), range(20, 21), helper)
        history.samples(history.stack("sleep"), range(30, 31), helper, wait_ns=5000)
    return history.write(path)


def save(path, *arguments):
    profctl("save", "-o", path, *arguments)
    return path


def everything(*arguments):
    return json.loads(profctl(*arguments, *EVERYTHING).stdout)


def test_a_saved_range_reads_with_its_names_after_all_else_is_gone(
    profd, spawn, folder, as_stranger
):
    program = shutil.copy(build_workload("split", "-g"), folder)
    process = spawn(program, 0.8)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    process.go().wait()
    profd.ctl("disable", "app")
    questions = [EVERYTHING, ["lines", "--format", "json"], ["timeline", "--format", "json"]]
    before = [profd.ctl(*question, "--slots", "1-").stdout for question in questions]
    saved = folder / "app.profd"
    assert "Saved app, slots 1-" in profd.ctl("save", "--slots", "1-", "-o", saved).stderr

    profd.ctl("reset", "app", "--yes")
    profd.stop()
    (folder / "split").unlink()
    saved.chmod(0o644)
    assert [as_stranger("--dir", saved, *question).stdout for question in questions] == before
    assert read_dir(saved).share("main", "sixty") > 0.4
    assert saved.stat().st_size < 20_000


@pytest.mark.unprivileged
def test_the_stored_sample_of_format_1_reads_whole(folder):
    expected = GOLDEN.with_suffix(".folded").read_text()
    assert profctl("--dir", GOLDEN, "dump", "--format", "folded").stdout == expected
    assert everything("--dir", save(folder / "again", "--dir", GOLDEN)) == everything(
        "--dir", GOLDEN
    )
    assert re.search(r"branch\.c:15\b", profctl("--dir", GOLDEN, "lines").stdout)


@pytest.mark.unprivileged
def test_a_long_range_keeps_its_gaps_and_its_waits(folder):
    source = make_history(folder / "source", numbers=[*range(1500), *range(1600, 1610)])
    saved = save(folder / "saved", "--dir", source)
    assert everything("--dir", saved) == everything("--dir", source)
    done = profctl("--dir", saved, "timeline", "--slots", "1020-1601", "--format", "json")
    assert [slot["slot"] for slot in json.loads(done.stdout)] == [*range(1020, 1500), 1600, 1601]
    assert "slots 1500-1599" in done.stderr


@pytest.mark.unprivileged
def test_hosts_merge_by_weight_from_one_file_or_several(folder):
    one = save(folder / "one", "--dir", make_history(folder / "a"), "--slots", "2-3")
    two = save(folder / "two", "--dir", make_history(folder / "b", "web-2", 10), "--slots", "3")
    both = save(folder / "both", "--dir", one, "--dir", two)
    assert read_dir(both).counts == {"main;in_2": 3, "main;in_3": 4 + 40, "help": 2 + 10}
    assert read_dir(both, "--by", "host").count("web-2") == 50
    assert everything("--dir", both) == everything("--dir", one, "--dir", two)
    assert everything("--dir", both) == everything("--dir", both, "--dir", both)


@pytest.mark.unprivileged
def test_slots_that_several_sources_share_count_once(folder):
    source = make_history(folder / "source")
    early, late = (save(folder / r, "--dir", source, "--slots", r) for r in ("0-3", "2-5"))
    overlapping = ["--dir", early, "--dir", late]
    assert everything(*overlapping) == everything("--dir", source)
    assert everything("--dir", source, *overlapping) == everything("--dir", source)
    assert everything("--dir", save(folder / "both", *overlapping)) == everything("--dir", source)
    for question in (["timeline"], ["diff", "--baseline", "0-2", "--slots", "3-5"]):
        done = profctl(*overlapping, *question, "--format", "tsv")
        assert done.stdout == profctl("--dir", source, *question, "--format", "tsv").stdout


@pytest.mark.unprivileged
def test_a_slot_of_version_1_and_its_copy_in_version_2_count_once(folder):
    """Its threads wait throughout, and the two versions give such waits in different orders."""
    old = TESTS / "golden/slot-format-1-waits.profile"
    copy = save(folder / "copy", "--dir", old)
    assert everything("--dir", old, "--dir", copy) == everything("--dir", old)


@pytest.mark.unprivileged
def test_a_sample_that_is_a_sum_counts_for_all_that_it_stands_for(folder):
    sums = ["--dir", TESTS / "golden/slot-format-2.profile", "--slots", "43-44"]
    copy = save(folder / "copy", *sums, "--pid", 5000)
    slots = json.loads(profctl("--dir", copy, "timeline", "--format=json").stdout)
    assert [slot["samples"] for slot in slots] == [5, 5]
    assert profctl("--dir", copy, "dump", "--format=folded").stdout.endswith("Cart.price 10\n")


@pytest.mark.unprivileged
def test_of_a_filtered_and_a_whole_copy_the_whole_one_counts(folder):
    source = make_history(folder / "source")
    app, again, helper = (
        save(folder / str(i), "--dir", source, "--thread", name)
        for i, name in enumerate(["app", "app", "helper"])
    )
    assert everything("--dir", app, "--dir", source) == everything("--dir", source)
    assert everything("--dir", app, "--dir", again) == everything("--dir", app)
    assert "left out" not in profctl("--dir", app, "--dir", again, "dump").stderr
    assert "left out" in profctl("--dir", app, "--dir", helper, "dump").stderr


@pytest.mark.unprivileged
def test_slots_that_only_look_alike_all_count(folder):
    def one_slot(name, function="work", host="localhost", start_s=0, ns=SECOND):
        history = History(host=host)
        history.next_start_ns += start_s * SECOND
        history.slot(ns=ns)
        history.samples(history.stack(function), range(1), history.thread("app"))
        return f"--dir={history.write(folder / name)}"

    sources = [
        one_slot("first"),
        one_slot("other host", host="web-2"),
        one_slot("copy with a corrected date", start_s=-300),
        one_slot("after a reset, which is in mid-second", start_s=60, ns=SECOND // 3),
        one_slot("host of the same name", "other"),
        one_slot("copy of that", "other"),
    ]
    assert profctl(*sources, "dump", "--format=folded").stdout == "other 1\nwork 3\n"


@pytest.mark.unprivileged
@pytest.mark.parametrize("filter", [("--thread", "app"), ("--ignore", "help|sleep")])
def test_filters_keep_samples_out_of_the_file_and_say_so(folder, filter):
    saved = save(folder / "saved", "--dir", make_history(folder / "source"), "--slots", 2, *filter)
    profile = everything("--dir", saved)
    assert [function["name"] for function in profile["functions"]] == ["main", "in_2"]
    assert "saved with filters" in profile["notes"][0]
    (slot,) = json.loads(profctl("--dir", saved, "timeline", "--format", "json").stdout)
    assert slot["samples"] == 3


@pytest.mark.unprivileged
def test_a_filter_that_only_changes_the_view_is_left_for_the_reader(folder):
    source = make_history(folder / "source")
    done = profctl("save", "--dir", source, "--by", "thread", "-o", folder / "saved")
    assert "when you read it" in done.stderr
    assert everything("--dir", folder / "saved") == everything("--dir", source)


@pytest.mark.unprivileged
def test_a_save_that_fails_leaves_the_old_file(folder):
    saved = save(folder / "saved", "--dir", make_history(folder / "source"))
    before = saved.read_bytes()
    done = profctl("save", "--dir", saved, "--slots", "70-80", "-o", saved, status=1)
    assert "slots 0-5" in done.stderr and saved.read_bytes() == before


@pytest.mark.unprivileged
def test_a_cut_or_newer_file_is_refused_and_a_damaged_part_is_named(folder):
    source = make_history(folder / "source", numbers=[0, 5])
    whole, bad = save(folder / "saved", "--dir", source).read_bytes(), folder / "bad"
    bad.write_bytes(whole[:-1])
    assert f"{bad} is damaged" in profctl("--dir", bad, "dump", status=1).stderr
    bad.write_bytes(whole[:8] + b"\2" + whole[9:])
    assert "newer version" in profctl("--dir", bad, "dump", status=1).stderr

    bad.write_bytes(whole.replace(b"web-1", b"web-2", 1))
    done = profctl("--dir", bad, "dump", "--format", "folded")
    assert f"A part of {bad} is damaged" in done.stderr and "main;in_5 6\n" in done.stdout
