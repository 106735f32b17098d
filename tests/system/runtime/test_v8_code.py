"""The names, lines and inlined functions of JavaScript, in each of V8's tiers."""

import json
import re
import subprocess

import pytest

from harness import TESTS
from harness.profctl import run
from harness.results.walkers import walked_slots
from harness.runtimes import NODE_VERSIONS, ON_PATH
from harness.waiting import wait_until

FILES = TESTS / "workloads/v8_code"
MATRIX = pytest.mark.matrix
TIERS = {
    "interpreted": ["--no-opt", "--no-sparkplug", "--no-maglev"],
    "baseline": ["--no-opt", "--always-sparkplug", "--no-maglev"],
    "maglev": ["--no-opt", "--maglev"],
    "turbofan": ["--no-maglev"],
}
CHURN = ["--expose-gc", "--stress-compaction", "--stress-flush-code", FILES / "churn.js"]


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start(slot_duration="100ms")


def each_version(tiers, by_default=()):
    """With each of the tiers that it has. `make test` has the Node on PATH with those named."""
    cases = [
        pytest.param(
            version, tier, marks=() if version == ON_PATH and tier in by_default else MATRIX
        )
        for version in [ON_PATH, *NODE_VERSIONS]
        for tier in tiers
        if tier != "maglev" or (version != ON_PATH and int(version) >= 24)
    ]
    return pytest.mark.parametrize(("node", "tier"), cases, indirect=["node"])


def command(node, tier):
    flags = [flag for flag in TIERS.get(tier, []) if node.major > 18 or "maglev" not in flag]
    return [node.program, "--allow-natives-syntax", "--no-concurrent-recompilation", *flags]


class Recording:
    """A program, from when BPF walks its stacks."""

    def __init__(self, profd, process, first_function):
        self.profd, self.process, self.name = profd, process, f"node-{process.pid}"
        profd.ctl("enable", self.name, "--pid", process.pid, "--frequency", 4999)
        self.slots = walked_slots(profd, self.name, first_function)

    def stacks(self):
        return self.profd.folded(self.name, "--js-only", slots=self.slots)

    def wait_for(self, n_samples, *frames):
        wait_until(
            lambda: self.stacks().count(*frames) >= n_samples, f"{n_samples} samples in {frames}"
        )

    def lines(self):
        report = ["lines", self.name, "--slots", self.slots, "--js-only", "--format", "json"]
        return json.loads(self.profd.ctl(*report).stdout)

    def finish(self):
        """Lets the program go on to its end, and returns its output."""
        output = self.process.go().popen.stdout.read()
        self.process.wait()
        self.profd.ctl("disable", self.name)
        return output


@pytest.fixture
def start(shared_profd, spawn):
    def start(*words, ready_in="walkedByBpf"):
        return Recording(shared_profd, spawn(*words, stdout=subprocess.PIPE), ready_in)

    return start


def names_of_cpu_prof(node, program, folder):
    profiling = ["--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=theirs"]
    run(*command(node, "interpreted"), *profiling, program)
    nodes = json.loads((folder / "theirs").read_text())["nodes"]
    # Either profiler meets the other functions only by chance.
    above_burn = {n["id"] for n in nodes if n["callFrame"]["functionName"] == "burn"}
    while more := {n["id"] for n in nodes if above_burn & {*n.get("children", [])}} - above_burn:
        above_burn |= more
    frames = [n["callFrame"] for n in nodes if n["id"] in above_burn]
    return {f["functionName"] or "(anonymous)" for f in frames if f["url"].endswith(program.name)}


@each_version(TIERS, by_default=["interpreted", "turbofan"])
def test_callers_are_those_of_error_stack_and_cpu_prof(start, node, tier, tmp_path):
    program = FILES / "callers.js"
    seen = start(*command(node, tier), program, 30)
    first_round = json.loads(seen.process.go().popen.stdout.readline())
    # The outermost line is that of the first round alone.
    theirs = {line for stack in first_round for line in stack[1:]}

    def has_every_call():
        rows = [row for row in seen.lines() if row["file"] == str(program)]
        calling = {row["line"] for row in rows if row["total_samples"] - row["self_samples"] > 10}
        print("Not seen yet:", theirs - calling)
        return theirs <= calling

    wait_until(has_every_call, "samples under each call")
    for outer in ("nested", "abandoned"):
        seen.wait_for(10, "main", outer, "middle", "inner", "probe", "burn")
    seen.wait_for(10, "recursion", *["recursive"] * 4, "probe", "burn")
    seen.process.kill()
    seen.profd.ctl("disable", seen.name)
    if tier == "interpreted":
        names = names_of_cpu_prof(node, program, tmp_path)
        assert {"main", "probe"} < names <= {row["function"] for row in seen.lines()}


@each_version(TIERS, by_default=["turbofan"])
def test_a_split_is_reported_within_3_points(start, node, tier):
    program = FILES / "split.js"
    seen = start(*command(node, tier), program, ready_in="measured")
    # Three points are then 5.8 standard deviations.
    seen.wait_for(9000, "measured", "split")
    seen.finish()
    stacks, rows = seen.stacks(), seen.lines()
    total = stacks.count("measured", "split")
    source = program.read_text().splitlines()
    for name, eighths in [("small", 1), ("medium", 2), ("large", 5)]:
        share = pytest.approx(eighths / 8, abs=0.03)
        assert stacks.count("measured", "split", name) / total == share
        loop = (name, source.index(f"function {name}(n, x) {{") + 2)
        in_loop = [row["total_samples"] for row in rows if (row["function"], row["line"]) == loop]
        assert sum(in_loop) / total == share


@each_version(["maglev"])
def test_a_collection_is_charged_to_the_inlined_function_that_allocates(start, node, tier):
    words = [*command(node, tier), "--max-semi-space-size=1", FILES / "allocation.js"]
    seen = start(*words, ready_in="measured")
    collecting = "[garbage collection]"
    seen.wait_for(30, "both", "allocate", collecting)
    seen.finish()
    assert not seen.stacks().count("compute", collecting)


def numbers_in(stacks):
    """The numbers of the functions of churn.js that were seen, each under its true caller."""
    seen = set()
    for stack in stacks.counts:
        numbers = {int(n) for n in re.findall(r";(?:caller|outer|inner)(\d+)", stack)}
        assert len(numbers) <= 1, stack
        if re.search(r";caller\d+;outer", stack):
            seen |= numbers
    return seen


def test_no_function_gets_the_name_of_a_collected_one(start, node):
    seen = start(*command(node, "all"), *CHURN)
    seen.finish()
    assert numbers_in(seen.stacks()) == {*range(1000, 1030), *range(2000, 2004), *range(3000, 3003)}


@pytest.mark.parametrize(
    "maker", ["eval", *(pytest.param(maker, marks=MATRIX) for maker in ("script", "function"))]
)
def test_nor_does_it_in_the_first_samples(profd, spawn, need_node, maker):
    words = [*command(need_node(), "all"), "--expose-gc", FILES / "churn.js", maker]
    process = spawn(*words, stdout=subprocess.PIPE)
    assert process.popen.stdout.readline() == b"ready\n"
    profd.ctl("enable", "churn", "--pid", process.pid, "--frequency", 1999)
    profd.wait_slot("churn", 0)
    wait_until(lambda: numbers_in(profd.folded("churn", "--js-only")), "a function that was made")
