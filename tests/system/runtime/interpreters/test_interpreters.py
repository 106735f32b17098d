"""What holds alike for PHP, Ruby and Perl, on each version."""

import re
from contextlib import closing

import pytest

from harness.interpreters import Interpreter, Kinds, each_version
from harness.results.waits import Waits

# Of the 500 samples that a kind is due.
MOST = 250
OWN_KINDS = {
    "php": ["generators", "fibers", "evaluated"],
    "ruby": ["operators", "fibers", "garbage"],
    "perl": ["evaluated"],
}
NO_FIBERS = ("fibers", Interpreter("php", "8.0"))


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


@pytest.fixture(scope="module", params=each_version("php", "ruby", "perl"))
def kinds(shared_profd, request):
    with closing(Kinds(shared_profd, request.param)) as kinds:
        kinds.start()
        kinds.shares = {kind: kinds.run(kind, 1) for kind in ("functions", "lines")}
        own = [k for k in OWN_KINDS[request.param.name] if (k, request.param) != NO_FIBERS]
        for kind in ["recursion", "too_deep", "classes", "callback", *own]:
            kinds.run(kind, 0.1)
        kinds.finish()
    return kinds


def unread(kinds):
    return f"[unread {kinds.language.title} frame]"


def test_nearly_every_stack_is_whole_and_read(kinds):
    stacks = kinds.folded()
    assert stacks.matching(r"execute_ex|vm_exec|runops") < stacks.total / 200, stacks
    descend = re.escape(kinds.frames("descend")[0])
    flawed = stacks.matching(rf"^(?!.*({descend};){{1500}}).*(\[truncated]|\[unread |\[jit])")
    assert flawed < stacks.total / 200, stacks
    root = re.escape(kinds.language.root)
    assert not kinds.only().matching(rf"^(?!{root}|\[|block in Object#fibers)"), kinds.only()


def test_a_split_by_function_is_right_within_3_points(kinds):
    stacks = kinds.only()
    counts = [stacks.count(*kinds.frames("functions", f)) for f in ("first", "second", "third")]
    assert sum(counts) > 4000
    assert [n / sum(counts) for n in counts] == pytest.approx(kinds.shares["functions"], abs=0.03)


def test_a_split_by_line_is_right_within_3_points(kinds):
    rows = [row for row in kinds.report("lines") if [row["function"]] == kinds.frames("lines")]
    assert {row["file"] for row in rows} == {str(kinds.path)}
    by_line = {row["line"]: row["total_samples"] for row in rows}
    counts = [by_line[kinds.line_with(f" part {n}")] for n in range(3)]
    total = sum(counts) + by_line.get(None, 0) + by_line.get(0, 0)
    assert [n / total for n in counts] == pytest.approx(kinds.shares["lines"], abs=0.03), by_line


def test_a_caller_has_the_line_of_its_call(kinds):
    caller = "outer" if kinds.interpreter.name == "php" else "callback"
    rows = [row for row in kinds.report("lines") if [row["function"]] == kinds.frames(caller)]
    busiest = max(rows, key=lambda row: row["total_samples"])
    assert busiest["line"] == kinds.line_with("the call")


def test_recursion_is_whole_or_marked(kinds):
    stacks = kinds.only()
    n_whole = stacks.count(*kinds.frames("recursion", *["descend"] * 500, "spin"))
    deep = kinds.frames(*["descend"] * 1535, "spin")
    n_marked = stacks.count("[truncated]", unread(kinds), *deep)
    # Such a walk can outlast the timer's period, so the number of samples depends on the machine.
    assert n_whole and n_marked
    assert n_whole + n_marked >= 0.95 * stacks.count(*kinds.frames("descend", "spin"))


CHAINS = {
    "php": [
        "classes;Cart::build;Cart::price;Base::inherited;spin",
        "classes;Cart::build;Cart::price;Cart::__call;class@anonymous::größe;spin",
        "callback;usort;{closure};spin",
        "generators;outer;middle;inner;spin",
        "fibers;Fiber::resume;in_fiber;spin",
        "evaluated;{main};spin",
        "second;md5",
    ],
    "ruby": [
        "Object#classes;Shop::Cart.build;Shop::Cart#price;Array#each_index"
        ";block in Shop::Cart#price;Hash#each;block (2 levels) in Shop::Cart#price"
        ";Shop::Taxed#tax;Object#spin",
        "block (2 levels) in Shop::Cart#price;Shop::Taxed.rate;Object#spin",
        "block (2 levels) in Shop::Cart#price;block in <class:Cart>;Object#spin",
        "Object#classes;unowned;Object#spin",
        "Object#callback;Array#sort;block in Object#callback;Object#spin",
        "Integer#times;block in Object#operators;Array#-",
        "block in Object#fibers;Object#in_fiber;Kernel#loop;block in Object#in_fiber;Object#spin",
        "Object#garbage;Object#collect;GC.start;[garbage collection]",
    ],
    "perl": [
        "main::classes;Shop::Cart::price;Shop::Cart::__ANON__;Shop::Cart::größe;main::spin",
        "main::callback;main::compare;main::spin",
        "main::evaluated;(eval);main::spin",
    ],
}


def test_each_kind_of_code_has_its_name_and_its_callers(kinds):
    stacks = kinds.only()
    chains = [c for c in CHAINS[kinds.interpreter.name] if (c[:6], kinds.interpreter) != NO_FIBERS]
    assert [chain for chain in chains if stacks.count(chain) < MOST / 5] == [], "\n".join(
        f"{stack} {n}" for stack, n in stacks.counts.items() if "descend" not in stack
    )
    assert not stacks.count("Object#spin", "[garbage collection]")


def test_native_frames_lie_between_a_callback_and_its_caller(kinds):
    caller, callee = {
        "php": ("callback;usort", "{closure}"),
        "ruby": ("Object#callback;Array#sort", "block in Object#callback"),
        "perl": ("main::callback", "main::compare"),
    }[kinds.interpreter.name]
    stacks = kinds.folded("--native")
    between = f"{re.escape(caller)};([^;]+;){{2,}}{re.escape(callee)};"
    assert stacks.matching(between) > MOST > 20 * stacks.count(caller, callee), stacks


@pytest.mark.parametrize("interpreter", each_version("php", "ruby", "perl"))
def test_waits_have_their_frames_whether_they_have_ended_or_not(shared_profd, interpreter):
    with closing(Kinds(shared_profd, interpreter)) as kinds:
        kinds.start("--wall")
        kinds.run("nap", 0.004)
        # It now waits for its input, and only the daemon can walk it.
        shared_profd.wait_more_slots(kinds.name, 3)
        kinds.finish()
    stacks = kinds.only("--measure", "wall")
    assert stacks.count(kinds.language.root, *kinds.frames("nap")) > 15_000, stacks
    waits = Waits(shared_profd, kinds.name, slots=kinds.slots)
    naps = [row for row in waits.rows if "nap" in str(row["path"]) and row["reason"] != "runnable"]
    assert {row["reason"] for row in naps} <= {"sleep", "poll"} and naps, waits
    assert not stacks.count(unread(kinds)) and stacks.whole_share() > 0.99, stacks
    last = f"{shared_profd.last_slot(kinds.name) - 1}-"
    idle = shared_profd.folded(kinds.name, "--measure", "wall", slots=last)
    # Ruby has a second thread, for its timer.
    assert idle.share(kinds.language.root) > 0.45, idle
