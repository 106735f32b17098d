"""Functions that the linker has folded into one, in reports and saved files."""

import json

from harness.profctl import profctl
from harness.results.folded import Folded
from harness.workloads import build_folded

BOTH = "make_pie | make_soup"


def test_a_direct_call_tells_which_function_ran(profd, spawn, folder):
    process = spawn(build_folded(), 1_000_000).go()
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    profd.wait_more_samples("app", 300)
    process.kill()
    stacks = profd.finish("app")
    assert stacks.share("main", "make_soup", "soak", "stir_beans") > 0.25
    assert stacks.share("main", BOTH, "peel | soak") > 0.25
    assert stacks.matching(r"(^|;)(make_pie|peel|stir_apples)(;|$)|\|.*stir_") == 0

    whole = ("--slots", "0-")
    lines = json.loads(profd.ctl("lines", *whole, "--format", "json").stdout)
    assert {row["line"] for row in lines if row["function"] == "stir_beans"} <= {27, 28, 29, 30}
    assert "peel | soak" in profd.ctl("callers", *whole, "--function", "peel").stdout

    profd.ctl("save", "app", *whole, "-o", folder / "app.profd")
    saved = profctl("--dir", folder / "app.profd", "dump", "--format", "folded")
    assert Folded(saved.stdout).counts == stacks.counts
