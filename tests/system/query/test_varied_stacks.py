"""Deep stacks that never repeat, against the real limits of a query. How they are pruned is tested
in tests/unit/query/load/test_pruning.c."""

import json

import pytest

from harness.history import SECOND, START_NS, History
from harness.profctl import profctl

pytestmark = pytest.mark.unprivileged

SAMPLES_A_SLOT = 5000
N_FUNCTIONS = 8


def make_walks(root, n_slots):
    """Each sample is 200 calls deep, and each call goes to any of the functions."""
    folder = root / "profile-app"
    folder.mkdir(parents=True)
    for number in range(n_slots):
        h = History()
        h.next_number, h.next_start_ns = number, START_NS + number * SECOND
        h.thread("main")
        for i in range(N_FUNCTIONS):
            h.stack(f"f{i}")
        h.slot(SAMPLES_A_SLOT)
        h.add("walks", SAMPLES_A_SLOT, 200)
        h.write(folder / f"slot-{number:05}.profile")
    return root


@pytest.mark.parametrize("n_slots", [4, pytest.param(14, marks=pytest.mark.matrix)])
def test_a_flame_graph_is_pruned_and_says_so(folder, n_slots):
    done = profctl("dump", "--dir", make_walks(folder / "root", n_slots), "-o", folder / "x.svg")
    assert "too varied to keep whole" in done.stderr
    picture = (folder / "x.svg").read_text()
    assert f"<title>all ({n_slots * SAMPLES_A_SLOT} samples" in picture
    assert "rare calls pruned" in picture


@pytest.mark.matrix
def test_the_totals_of_700000_are_exact(folder):
    root = make_walks(folder / "root", 140)
    rows = json.loads(profctl("functions", "--dir", root, "--format=json", timeout=600).stdout)
    assert sum(row["self_samples"] for row in rows) == 700_000
    # A walk misses a function once in 400,000 million times.
    assert [row["total_samples"] for row in rows] == [700_000] * N_FUNCTIONS
