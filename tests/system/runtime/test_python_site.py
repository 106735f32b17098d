"""A Django site under gunicorn and wrk, all from Debian's packages."""

import json
import re
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.outside import readers
from harness.outside.pythons import FILES
from harness.profctl import run
from harness.results.folded import Folded

VIEWS = ["load_items", "rank_items", "render_page"]


@pytest.fixture
def site(profd, spawn):
    """The pid of the master of two busy workers, all of which are recorded as "site"."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["/usr/bin/python3", "-B", "-m", "gunicorn", "--workers", 2, "--chdir", FILES]
        bind = ["--bind", f"fd://{listener.fileno()}", "--timeout", 0]
        master = spawn(*command, *bind, "shop:application", pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    profd.ctl("enable", "site", "--pid", master.pid, "--frequency", 499)
    spawn("wrk", "-t1", "-c4", "-d300s", url, stdout=subprocess.DEVNULL)
    profd.wait_for_frame("site", "render_page")
    return master.pid


def record_more(profd, n_samples):
    """Returns the slots."""
    first = profd.last_slot("site") + 1
    profd.wait_more_samples("site", n_samples)
    return f"{first}-{profd.last_slot('site')}"


def test_99_percent_of_samples_have_a_whole_python_stack(profd, site):
    stacks = profd.folded("site", "--python-only", slots=record_more(profd, 1500))
    whole = stacks.matching(r"^_run_module_as_main;[^[]*;Arbiter\.run;[^[]*$")
    assert whole >= 0.99 * stacks.total
    assert stacks.matching(r";SyncWorker\.handle;.*;front_page;render_page;") > stacks.total / 5


def spy_on(pid, folder):
    """Stacks in the view, of plain names with their files, as in "render@base.py"."""
    options = ["--rate", 199, "--duration", 2, "--format", "raw", "--function", "--nonblocking"]
    run("py-spy", "record", "--pid", pid, *options, "-o", folder / "py-spy.txt")
    # It reads a running process, so now and then a name is torn.
    text = (folder / "py-spy.txt").read_text(errors="replace")
    text = re.sub(r" \([^;)]*?([^;/)]*):\d+\)", r"@\1", text)
    return Counter({s: n for s, n in Folded(text).counts.items() if "front_page@" in s})


def disagreements(rows, theirs):
    """Of the five busiest functions of either, and the view's parts: those 6 points apart."""
    our_self, their_self = Counter(), Counter()
    for row in rows:
        name = f"{row['function'].split('.')[-1]}@{Path(row['file']).name}"
        our_self[name] += row["self_percent"]
    for stack, n in theirs.items():
        their_self[stack.split(";")[-1]] += 100 * n / theirs.total()
    top = dict(our_self.most_common(5) + their_self.most_common(5))
    shares = {name: (our_self[name], their_self[name]) for name in top}
    for view in VIEWS:
        ours = next(row["total_percent"] for row in rows if row["function"] == view)
        n_samples = sum(n for stack, n in theirs.items() if f";{view}@" in stack)
        shares[view] = (ours, 100 * n_samples / theirs.total())
    return {name: pair for name, pair in shares.items() if abs(pair[0] - pair[1]) > 6}


@pytest.mark.matrix
@pytest.mark.statistical(
    chance=2e-3,
    why="py-spy sees a worker that waits for a core about 3 times at one place, so its 3,600 "
    "samples are 1,200 draws. 6 points are then 3.8 standard deviations, for each of 13 shares",
)
def test_the_top_functions_agree_with_py_spy(profd, site, folder):
    """py-spy also counts a worker that is not running, so only the view is compared."""
    readers.need("py-spy")
    worker = Path(f"/proc/{site}/task/{site}/children").read_text().split()[0]
    slots = f"{profd.last_slot('site') + 1}-"
    options = ["--slots", slots, "--python-only", "--focus", "^front_page$", "--format", "json"]
    theirs = Counter()
    while theirs.total() < 3600:
        theirs += spy_on(worker, folder)
    ours = json.loads(profd.ctl("functions", "site", *options).stdout)
    assert disagreements(ours, theirs) == {}
