"""Whole stacks through every kind of frame that V8 has, on a program whose calls are known."""

import os
import re
import struct
from pathlib import Path

import pytest

from harness import TESTS
from harness.profctl import run
from harness.results.walkers import wait_for_stacks, walked_slots
from harness.runtimes import ON_PATH
from harness.waiting import wait_until
from harness.workloads import build_workload

CHAIN = TESTS / "workloads/v8_steps/chain.js"
LINKS = [f"link{n:02}" for n in range(1, 21)]
TIERS = {
    "interpreted": ["--no-opt", "--no-sparkplug", "--no-maglev"],
    "baseline": ["--no-opt", "--always-sparkplug", "--no-maglev"],
    "maglev": ["--no-opt", "--maglev"],
}


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


@pytest.fixture
def record(shared_profd, spawn):
    """record(*command) returns at least 6,000 stacks, with V8's own frames, that BPF has walked."""

    def run_chain(*command, **options):
        process = spawn(*command, **options)
        name = f"node-{process.pid}"
        shared_profd.ctl("enable", name, "--pid", process.pid, "--frequency", 4999)
        slots = walked_slots(shared_profd, name, "launch")
        wait_for_stacks(shared_profd, name, slots, 6000)
        shared_profd.ctl("disable", name)
        process.kill()
        return shared_profd.folded(name, "--native", "--no-kernel", slots=slots)

    return run_chain


def check_chains(stacks):
    """No stack may skip or repeat a link. Up to 0.5% are cut or have an unread frame, and of 6,000
    samples 1% is over five standard deviations more."""
    incomplete = {s: n for s, n in stacks.counts.items() if re.search(r"\[(trunc|unread|jit)", s)}
    print(*(f"{n} {stack}" for stack, n in incomplete.items()), sep="\n")
    assert sum(incomplete.values()) <= 0.01 * stacks.total, incomplete
    for stack in stacks.counts.keys() - incomplete.keys():
        ours = [frame for frame in stack.split(";") if frame in ("drive", *LINKS)]
        assert ours == ["drive", *LINKS][: len(ours)], stack
    assert stacks.count("link19", "link20")


def test_stacks_go_through_builtins_an_addon_and_webassembly(record, node):
    stacks = record(node.program, CHAIN, build_workload("v8_steps/addon", "-shared", "-fPIC"))
    check_chains(stacks)
    assert stacks.matching("link11;.*;addon_calls_back;napi_call_function;.*;link12")
    assert stacks.count("link14", "sort", "Builtins_ArrayPrototypeSort")
    assert stacks.matching("link13;stringify;.*;link14")
    assert stacks.matching(r"link12;.*;\(regular expression\)$")
    assert stacks.matching(r"link15;(.*;)?\(WebAssembly\);(.*;)?link16")


def in_matrix(*values):
    return pytest.param(*values, marks=pytest.mark.matrix)


@pytest.mark.parametrize(
    ("version", "tier"),
    [
        in_matrix(ON_PATH, "interpreted"),
        (ON_PATH, "baseline"),
        in_matrix("18", "baseline"),
        in_matrix("24", "maglev"),
        *(in_matrix("26", tier) for tier in TIERS),
    ],
)
def test_each_tier_has_whole_stacks(record, need_node, version, tier):
    node = need_node(version)
    flags = [flag for flag in TIERS[tier] if node.major > 18 or "maglev" not in flag]
    check_chains(record(node.program, *flags, CHAIN))


def test_stacks_stay_true_while_code_is_deoptimized_and_moved(record, node):
    flags = ["--allow-natives-syntax", "--expose-gc", "--stress-compaction"]
    stacks = record(node.program, *flags, CHAIN, "deopt", "gc")
    check_chains(stacks)
    assert stacks.matching("link20;disturb;.*CollectGarbage")


def test_worker_threads_have_their_own_frames(record, need_node):
    stacks = record(need_node().program, CHAIN, "worker")
    check_chains(stacks)
    assert stacks.matching("node::worker::Worker::Run;.*;drive;") == stacks.matching(";drive;")


def copy_v8(node, folder, change):
    """change(source, copy) copies the file that holds V8. Returns the program that runs the copy,
    and its environment."""
    library = re.search(r"libnode\S* => (\S+)", run("ldd", node.program).stdout)
    source = Path(library[1]) if library else node.program
    copy = folder / source.name
    change(source, copy)
    if library:
        return node.program, {**os.environ, "LD_PRELOAD": str(copy)}
    return copy, None


def strip(source, copy):
    """Without its build id, the copy cannot have the names of the original."""
    run("strip", "--remove-section=.note.gnu.build-id", "-o", copy, source)


@pytest.mark.matrix
@pytest.mark.parametrize("version", [ON_PATH, "18", "26"])
def test_a_stripped_build_has_frames_and_names_of_builtins(record, need_node, version, folder):
    program, env = copy_v8(need_node(version), folder, strip)
    stacks = record(program, CHAIN, env=env)
    check_chains(stacks)
    assert stacks.count("link14", "sort", "Builtins_ArrayPrototypeSort")
    assert stacks.count("link09", "next", "Builtins_GeneratorPrototypeNext", "link10")


def claim_compressed_pointers(source, copy):
    strip(source, copy)
    address = int(re.findall(r"(\w+) \w v8dbg_TaggedSize\n", run("nm", "-D", copy).stdout)[0], 16)
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", copy).stdout)
    for offset, start, size in ([int(number, 16) for number in load] for load in loads):
        if start <= address < start + size:
            with copy.open("r+b") as file:
                file.seek(address - start + offset)
                file.write(struct.pack("i", 4))


@pytest.mark.matrix
def test_a_build_that_cannot_be_read_has_native_frames_and_a_note(profd, spawn, need_node, folder):
    program, env = copy_v8(need_node(), folder, claim_compressed_pointers)
    profd.ctl("enable", "app", "--pid", spawn(program, CHAIN, env=env).pid, "--frequency", 999)
    note = r"V8 \d+\.\d has native stacks only: it is built with compressed pointers"
    wait_until(lambda: re.search(note, profd.ctl("status").stdout), "the note")
    profd.wait_slot("app", 0)
    wait_until(lambda: profd.folded("app", "--native").count("Builtins_JSEntry"), "native frames")
    assert not profd.folded("app").matching("link01|unread")
