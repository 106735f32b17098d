"""Each kind of Python code in tests/python/kinds.py, on each version."""

import json
import os
import subprocess

import pytest

from harness import TESTS
from harness.outside.pythons import FILES, UNREAD
from harness.profctl import run
from harness.workloads import Process

KINDS = FILES / "kinds.py"
# Of the 160 samples that a kind is due.
MOST = 100


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


class Recording:
    """kinds.py, from when profd knows the process until it has ended."""

    def __init__(self, profd, python):
        self.profd, self.name = profd, f"kinds-{python.version}"
        bridge = python.compile("bridge.so", "-shared", "-fPIC", FILES / "bridge.c")
        env = {**os.environ, "PYTHONPATH": str(bridge.parent)}
        process = Process(python.program, KINDS, env=env, stdout=subprocess.PIPE)
        try:
            profd.ctl("enable", self.name, "--pid", process.pid, "--frequency", 999)
            profd.wait_for_frame(self.name, "get_ready")
            first_slot = profd.last_slot(self.name) + 1
            self.facts = json.load(process.go().popen.stdout)
            process.wait()
        finally:
            process.kill()
        profd.ctl("disable", self.name)
        self.slots = f"{first_slot}-{profd.last_slot(self.name)}"
        self.usual = self.folded()
        self.python = self.folded("--python-only")

    def folded(self, *options):
        return self.profd.folded(self.name, *options, slots=self.slots)

    def times_s(self, function):
        """When the samples were taken that have the function in their stack, in order."""
        command = ["dump", self.name, "--slots", self.slots, "--python-only", "--format", "json"]
        dump = json.loads(self.profd.ctl(*command, "--samples").stdout)
        nodes = set()
        for index, node in enumerate(dump["call_tree"]):
            if node["parent"] in nodes or dump["functions"][node["function"]]["name"] == function:
                nodes.add(index)
        return [sample["time_s"] for sample in dump["samples"] if sample["stack"] in nodes]

    def lines(self, *options):
        command = ["lines", self.name, "--slots", self.slots, "--python-only", "--format", "json"]
        return json.loads(self.profd.ctl(*command, *options).stdout)


@pytest.fixture(scope="module")
def kinds(shared_profd, python):
    return Recording(shared_profd, python)


def lines_with(text):
    return [n for n, line in enumerate(KINDS.read_text().splitlines(), 1) if text in line]


def test_nearly_every_stack_is_whole(kinds):
    counts = kinds.python.counts
    unread = {s: n for s, n in counts.items() if UNREAD in s and f"{UNREAD};descend" not in s}
    assert sum(unread.values()) <= 5, str(unread)
    assert kinds.usual.count("split") == kinds.usual.count("<module>", "main", "split") > 1500


def test_a_split_by_line_is_reported_within_3_points(kinds):
    rows = [row for row in kinds.lines() if row["function"] == "split"]
    assert {row["file"] for row in rows} == {str(KINDS)}
    total = sum(row["self_samples"] for row in rows)
    for part, seconds in enumerate(kinds.facts["split"]):
        lines = lines_with(f"# part {part}")
        samples = sum(row["self_samples"] for row in rows if row["line"] in lines)
        assert samples / total == pytest.approx(seconds / sum(kinds.facts["split"]), abs=0.03)


def test_a_caller_has_the_line_of_its_call(kinds):
    rows = [row for row in kinds.lines() if row["function"] == "outer_generator"]
    busiest = max(rows, key=lambda row: row["total_samples"])
    assert [busiest["line"]] == lines_with("yield from inner_generator()")


def test_a_sleeping_thread_gets_no_cpu(kinds, python):
    worker, sleeper = (python.name(f"sleeping.<locals>.{name}") for name in ("worker", "sleeper"))
    assert kinds.python.count(python.name("Thread.run"), worker, "spin") > 2 * MOST
    # It falls asleep before the worker starts and wakes after its end, and may be sampled at both.
    working = kinds.times_s(worker)
    assert not [time_s for time_s in kinds.times_s(sleeper) if working[0] <= time_s <= working[-1]]


def test_generators(kinds):
    assert kinds.usual.count("generators", "outer_generator", "inner_generator", "spin") > MOST


@pytest.mark.parametrize("task", ["first_task", "second_task"])
def test_asyncio_tasks(kinds, task):
    assert kinds.python.matching(f";main;tasks;.*run_forever;.*;{task};step;spin$") > MOST


def test_recursion_to_1000_frames(kinds):
    stack = ["<module>", "main", "recursion", *["descend"] * 1000, "spin"]
    assert kinds.python.counts[";".join(stack)] > MOST
    assert kinds.usual.count(*stack) > MOST
    assert not kinds.usual.matching(r"^\[truncated\].*;recursion;")


def test_deeper_recursion_is_marked(kinds):
    assert kinds.usual.count("[truncated]", UNREAD, *["descend"] * 1535, "spin") > MOST


def test_names_in_any_script(kinds):
    assert kinds.usual.count("scripts", "größe", "счёт", "𠮷田", "spin") > MOST


def test_a_method_has_its_qualified_name(kinds, python):
    assert kinds.usual.count("classes", python.name("Shape.__init__"), "spin") > MOST


def test_frames_lie_in_their_true_order_down_to_the_kernel(kinds):
    order = "main;extension;bridge_call;called_back;bridge_read_zeros"
    assert kinds.usual.matching(rf";{order};[^;]*read[^;]*;.*_\[k\]$") > MOST
    assert kinds.python.counts["<module>;main;extension;called_back"] > MOST


def test_the_order_holds_while_the_interpreter_is_entered_and_left(kinds):
    in_extension = kinds.usual.count("bridge_call_often")
    in_order = kinds.usual.count("<module>", "main", "callbacks", "bridge_call_often")
    assert in_extension > 125 and in_order >= in_extension - 2
    assert not kinds.usual.matching("(short_callback;.*bridge_call|bridge_call.*;callbacks)")


def test_native_shows_the_interpreter_too(kinds):
    native = kinds.folded("--native", "--focus", "^called_back$")
    evaluate = "_PyEval_EvalFrameDefault"
    assert native.matching(f"^_start;.*;bridge_call;.*;{evaluate};(.*;)?called_back;") > MOST
    assert not kinds.usual.matching(f"{evaluate}.*;spin")


def test_a_thread_that_c_made(kinds, python):
    callback = python.name("foreign_thread.<locals>.<lambda>")
    assert kinds.usual.count("bridge_thread", callback, "spin") > MOST
    assert kinds.python.counts[f"{callback};spin"] > MOST


def test_a_forked_worker(kinds):
    assert kinds.python.matching("^<module>;main;forked;.*;child;spin$") > MOST


def test_frames_need_no_page_of_the_interpreters_constants(kinds):
    assert kinds.python.counts["<module>;main;reclaimed;spin"] > MOST


def test_code_made_by_exec(kinds):
    assert kinds.usual.count("executed", "<module>", "made", "spin") > MOST
    rows = [row for row in kinds.lines() if row["function"] == "made"]
    busiest = max(rows, key=lambda row: row["total_samples"])
    assert (busiest["file"], busiest["line"]) == ("/nowhere/模板.py", 3)


@pytest.mark.parametrize("side", [0, 1])
def test_code_that_is_freed_and_its_address_reused(kinds, side):
    assert kinds.facts["reused"] > 0
    rows = kinds.lines("--focus", "^odd$" if side else "^even$")
    made = [row for row in rows if row["function"].startswith("made_") and row["line"] != 1]
    assert {(row["function"], row["file"], row["line"]) for row in made} == {
        (f"made_0_{side}", "<file 0 0>", 2),
        ("made_1_0", f"<file 1 {side}>", 2),
        ("made_2_0", "<file 2 0>", 2 + side),
    }


def test_the_case_of_threads_in_c_calls(kinds, python, spawn, folder):
    """It shares the target of the others, which has the interpreter's symbols already."""
    profd, case = kinds.profd, TESTS / "cases/python-threads-c-calls"
    process = spawn(case / "run", folder, 120, env={**os.environ, "PYTHON": str(python.program)})
    slots = f"{profd.last_slot(kinds.name) + 1}-"
    profd.ctl("enable", kinds.name, "--pid", process.pid)
    profd.wait_more_samples(kinds.name, 600)
    process.kill()
    profd.ctl("disable", kinds.name)
    profd.ctl("dump", kinds.name, "--slots", slots, "--format", "folded", "-o", folder / "folded")
    run(TESTS / "cases/check-case", case, folder / "folded")
