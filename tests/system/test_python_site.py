"""A Django site under gunicorn and wrk, all from Debian's packages."""

import json
import re
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import readers
from harness.folded import Folded
from harness.profctl import run
from harness.pythons import FILES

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
    options = ["--rate", 199, "--duration", 2, "--format", "raw", "--function", "--nonblocking"]
    run("py-spy", "record", "--pid", pid, *options, "-o", folder / "py-spy.txt")
    return (folder / "py-spy.txt").read_text()


def test_the_top_functions_agree_with_py_spy(profd, site, folder):
    readers.need("py-spy")
    worker = Path(f"/proc/{site}/task/{site}/children").read_text().split()[0]
    # A worker that waits for a core counts with py-spy, and mostly waits in a system call. So only
    # the view is compared.
    first, text = profd.last_slot("site") + 1, ""
    while Folded(text).matching("front_page") < 600:
        text += spy_on(worker, folder)
    # py-spy gives plain names, as "name (file:line)".
    text = re.sub(r" \([^;)]*?([^;/)]*):\d+\)", r"@\1", text)
    theirs = Counter({s: n for s, n in Folded(text).counts.items() if "front_page@" in s})
    options = ["--slots", f"{first}-", "--python-only", "--focus", "^front_page$"]
    rows = json.loads(profd.ctl("functions", "site", *options, "--format", "json").stdout)

    our_self, their_self = Counter(), Counter()
    for row in rows:
        name = f"{row['function'].split('.')[-1]}@{Path(row['file']).name}"
        our_self[name] += row["self_samples"]
    for stack, n in theirs.items():
        their_self[stack.split(";")[-1]] += n
    print(our_self.most_common(12), their_self.most_common(12), sep="\n")
    assert dict(our_self.most_common(2)).keys() <= dict(their_self.most_common(4)).keys()
    for name, _ in our_self.most_common(5) + their_self.most_common(5):
        ours = our_self[name] / our_self.total()
        assert ours == pytest.approx(their_self[name] / their_self.total(), abs=0.08), name
    for view in VIEWS:
        ours = next(row["total_percent"] for row in rows if row["function"] == view)
        share = sum(n for stack, n in theirs.items() if f";{view}@" in stack) / theirs.total()
        assert ours == pytest.approx(100 * share, abs=8)
