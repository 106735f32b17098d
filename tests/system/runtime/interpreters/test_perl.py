"""Perl's threads, and its subs that come and go."""

import re
from contextlib import closing

import pytest

from harness.interpreters import Interpreter, Kinds, each_version


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


@pytest.mark.parametrize(
    "version", ["path", *(pytest.param(v, marks=pytest.mark.matrix) for v in ("5.32", "5.44"))]
)
def test_each_thread_has_its_own_interpreters_stack(shared_profd, version):
    with closing(Kinds(shared_profd, Interpreter("perl", version))) as kinds:
        kinds.start()
        kinds.run("threads", 0.5)
        kinds.finish()
    stacks = kinds.only()
    for side in ("main::left", "main::right"):
        assert stacks.matching(f"^{side}(;main::spin)?$") == stacks.count(side) > 500, stacks


@pytest.mark.parametrize("perl", each_version("perl"))
def test_no_name_is_stale_when_subs_are_freed(shared_profd, perl):
    with closing(Kinds(shared_profd, perl)) as kinds:
        kinds.start()
        kinds.run("churn", 0.5)
        kinds.finish()
    stacks = kinds.only()
    assert len({*re.findall(r"inner_\d+", " ".join(stacks.counts))}) > 20, stacks
    chain = r"main::churn;Churn::outer_(\d+);Churn::inner_\1(;|$)"
    assert stacks.matching(chain) == stacks.matching("inner_"), stacks.counts
    assert {row["file"] for row in kinds.report("functions") if "_1" in row["function"]} == {
        "(eval)"
    }


def test_forked_workers_do_not_get_each_others_subs(shared_profd):
    with closing(Kinds(shared_profd, Interpreter("perl"))) as kinds:
        kinds.start()
        kinds.run("twins", 0.01)
        kinds.finish()
    stacks = kinds.only()
    for side in "ab":
        twin = f"main::twin_{side}"
        assert stacks.count(f"main::from_{side}", twin) == stacks.count(twin) > 100, stacks


def test_a_callback_inside_a_block_of_sort_is_under_its_library(shared_profd):
    with closing(Kinds(shared_profd, Interpreter("perl"))) as kinds:
        kinds.start(warm=["nested"])
        kinds.run("nested", 0.2)
        kinds.finish()
    stacks = kinds.folded()
    chain = r"main::nested;main::weigh;[^;]*Util[^;]*;main::__ANON__;main::spin"
    assert stacks.matching(chain) > 0.98 * stacks.count("main::spin") > 500, stacks
