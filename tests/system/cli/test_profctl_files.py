"""Where profctl's results go: -o, folders, and the names that it chooses."""

import csv
import json
import os
import re
import stat
import struct

import pytest

from harness import BUILD
from harness.history import History
from harness.profctl import profctl, run

pytestmark = pytest.mark.unprivileged

NAMES = ["=cmd()", '"quoted', "tab\there", "plain"]


def write_history(path, target="app"):
    history = History(target)
    thread = history.thread("main")
    for _ in range(21):
        history.slot()
        for i, name in enumerate(NAMES):
            history.samples(history.stack("main", name), range(10 * i, 1000, 100), thread)
    return history.write(path)


@pytest.fixture
def out(folder):
    (folder / "out").mkdir()
    return folder / "out"


@pytest.fixture
def ctl(folder, out):
    """Runs profctl on a made-up history, in the empty folder `out`."""
    saved = write_history(folder / "saved.profd")
    return lambda *arguments, **options: profctl("--dir", saved, *arguments, cwd=out, **options)


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_is_picture(path):
    signature, width, height = struct.unpack(">8s8xII", path.read_bytes()[:24])
    assert signature == b"\x89PNG\r\n\x1a\n" and width > 100 and height > 100


@pytest.mark.parametrize("name, form", [("a.folded", "folded"), ("a.svg", "svg"), ("a", "text")])
def test_a_file_holds_what_stdout_would(ctl, out, name, form):
    done = ctl("dump", "-o", name)
    assert done.stdout == "" and f"Wrote {name}" in done.stderr
    assert (out / name).read_text() == ctl("dump", "--format", form, "-o", "-").stdout
    assert listing(out) == [name]


@pytest.mark.parametrize("slots", ["10-20", "10"])
def test_png_names_its_two_files_and_says_so(ctl, out, slots):
    done = ctl("dump", "--format", "png", "--slots", slots)
    names = [f"app-hotspot-{slots}.dot", f"app-hotspot-{slots}.png"]
    assert listing(out) == names and all(name in done.stderr for name in names)
    assert (out / names[0]).read_text() == ctl("dump", "--format", "dot", "--slots", slots).stdout
    assert_is_picture(out / names[1])


def test_png_with_a_name_writes_only_that(ctl, out):
    ctl("dump", "-o", "graph.png")
    assert listing(out) == ["graph.png"]
    assert_is_picture(out / "graph.png")


def test_png_without_graphviz_names_the_package(ctl, out):
    assert "graphviz" in ctl("dump", "--format", "png", env={"PATH": str(out)}, status=1).stderr
    assert listing(out) == []


def test_tsv_into_a_folder_is_named_by_the_time_and_overwrites_nothing(ctl, out):
    for _ in range(2):
        ctl("dump", "--format", "tsv", "-o", "tables/")
    names = listing(out / "tables")
    assert [bool(re.fullmatch(r"profile_\d{8}_\d{6}\.tab", name)) for name in names] == [True] * 2

    with (out / "tables" / names[0]).open() as file:
        rows = {row["method"]: row for row in csv.DictReader(file, dialect="excel-tab")}
    assert rows.keys() == {"main", "'=cmd()", "'\"quoted", "tab?here", "plain"}
    assert (rows["plain"]["num_calls"], rows["plain"]["self_time"]) == ("", "2.1")


def test_json_keeps_names_as_they_are(ctl):
    rows = json.loads(ctl("functions", "--format", "json").stdout)
    assert {"=cmd()", '"quoted'} <= {row["function"] for row in rows}


def test_a_chosen_name_stays_in_its_folder(folder, out):
    saved = write_history(folder / "odd.profd", target="../up")
    profctl("--dir", saved, "dump", "--format", "folded", "-o", out)
    assert listing(out) == ["profile.._up-0-20.folded"]


def test_a_failure_leaves_the_older_file(ctl, out):
    (out / "a.svg").write_text("older")
    ctl("dump", "--slots", "99", "-o", "a.svg", status=1)
    assert listing(out) == ["a.svg"] and (out / "a.svg").read_text() == "older"


def test_a_file_that_is_replaced_keeps_its_mode_and_a_link_stays_one(ctl, out):
    (out / "private").touch(mode=0o600)
    (out / "link").symlink_to("private")
    for name in ("private", "link"):
        (out / "private").write_text("older" * 1000)
        ctl("dump", "--format", "folded", "-o", name)
        assert (out / "private").read_text() == ctl("dump", "--format", "folded").stdout
        assert stat.S_IMODE((out / "private").stat().st_mode) == 0o600
    assert (out / "link").is_symlink()


def test_a_place_that_cannot_be_written_is_named(ctl, folder):
    assert "absent/a.svg" in ctl("dump", "-o", "absent/a.svg", status=1).stderr
    script = '"$0" --dir "$1" dump >/dev/full'
    done = run("sh", "-c", script, BUILD / "profctl", folder / "saved.profd", status=1)
    assert "No space left" in done.stderr


def test_a_saved_file_may_replace_the_one_that_it_is_read_from(ctl, folder):
    expected = ctl("dump", "--slots", "3-5", "--format", "folded").stdout
    ctl("save", "--slots", "3-5", "-o", folder / "saved.profd")
    assert ctl("dump", "--format", "folded").stdout == expected


def test_a_dir_that_is_no_history_is_named(folder):
    os.mkfifo(folder / "fifo")
    (folder / "text").write_text("not a profile\n")
    for name in ("fifo", "text", "absent"):
        done = profctl("--dir", folder / name, "dump", status=1)
        assert name in done.stderr and done.stdout == ""
