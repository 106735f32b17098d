"""Exact call counts. Probes are put only into programs that each test has a copy of."""

import csv
import os
import pstats
import re
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import BUILD, TESTS
from harness.outside.pythons import FILES
from harness.profctl import profctl, run
from harness.results.stored import pack_root
from harness.waiting import TIMEOUT_S, wait_until
from harness.workloads import build_folded, build_workload

pytestmark = pytest.mark.daemon_build("tsan")
HEADER = "num_calls self_time total_time self_time_per_call total_time_per_call file line method"
SOURCES = TESTS / "workloads/calls"
TOO_LOW = "The counts may be too low"


def read_rows(tsv):
    assert tsv.splitlines()[0].split("\t") == HEADER.split()
    return list(csv.DictReader(tsv.splitlines(), delimiter="\t"))


def counts(tsv):
    return {row["method"]: int(row["num_calls"]) for row in read_rows(tsv) if row["num_calls"]}


class Counting:
    """A `profctl calls` whose probes are in place. It ends by itself when a --pid target does."""

    def __init__(self, profd, *globs, duration="10m", options=("--format", "tsv")):
        command = [BUILD / "profctl", "--socket", profd.socket, "calls", "app", "--for", duration]
        command += [word for glob in globs for word in ("--function", glob)]
        self.popen = subprocess.Popen(
            [*command, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            bufsize=1,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.said = ""
        while "Counting for" not in self.said:
            line = self.popen.stderr.readline()
            assert line, self.said
            self.said += line

    def finish(self, status=0):
        out, err = self.popen.communicate(timeout=TIMEOUT_S)
        self.said += err
        assert status in (None, self.popen.returncode), self.said
        return out


def count_run(profd, process, *globs, frequency=99, **options):
    """Counts through the whole life of a workload. Returns the table and what else was said."""
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", frequency)
    counting = Counting(profd, *globs, **options)
    process.go().wait()
    return counting.finish(), counting.said


def stored_counts(profd, counting):
    """Ends the count of a target that does not end by itself."""
    profd.ctl("disable", "app")
    counting.finish(status=None)
    return profd.ctl("calls", "app", "--format", "tsv")


def refusal_of(profd, glob):
    return profd.ctl("calls", "app", "--function", glob, status=1).stderr


def code_of(process):
    """The program's code as the process has it. A probe is a byte that differs."""
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    start, end = (int(x, 16) for x in re.search(r"(\w+)-(\w+) r-xp", maps).groups())
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


@pytest.fixture
def program(unique_copy):
    return unique_copy(build_workload("calls/counted", "-g"))


@pytest.fixture
def idle(profd, spawn, program):
    """A process that waits to be set going, recorded as "app"."""
    process = spawn(program, "threads")
    profd.ctl("enable", "app", "--pid", process.pid)
    return process


def test_calls_in_four_threads_are_counted_exactly_and_stored(profd, spawn, program, folder):
    table, said = count_run(profd, spawn(program, "threads"), "often", "nev?r")
    expected = {"often": 100000, "never": 0}
    assert counts(table) == expected
    often, never = read_rows(table)
    source = Path(often["file"]).read_text().splitlines()
    assert "void often(void)" in source[int(often["line"]) - 1]
    assert never["total_time_per_call"] == ""
    assert "Counts are exact" in said and "probes were hit 100000 times" in said

    dump = profd.ctl("dump", "app", "--format", "tsv")
    assert counts(dump.stdout) == expected and "Calls were counted in only" in dump.stderr
    assert [row["num_calls"] for row in read_rows(dump.stdout) if row["method"] == "work"] == [""]
    assert counts(profd.ctl("dump", "app", "--format", "tsv", "--focus", "work").stdout) == {}
    profd.ctl("dump", "app", "-o", folder / "app.pstats")
    stats = pstats.Stats(str(folder / "app.pstats")).stats
    assert [value[:2] for key, value in stats.items() if key[2] == "often"] == [(100000, 100000)]

    profd.ctl("save", "app", "-o", folder / "app.profd")
    saved = profctl("--dir", folder / "app.profd", "calls", "--format", "tsv")
    assert saved.stdout == table
    assert re.search(r"100000 .* often +counted.c:\d+", profd.ctl("calls", "app").stdout)
    profd.stop()
    pack_root(profd.root)
    assert not profd.slot_files("app")
    assert profctl("--dir", profd.root, "calls", "--format", "tsv").stdout == table


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


@pytest.mark.parametrize("selector", ["--pid", "--cgroup"])
def test_children_count_and_bystanders_get_no_probe(profd, spawn, program, selector, request):
    process, bystander = spawn(program, "workers"), spawn(program, "threads")
    wait_until(lambda: len(children_of(process)) == 4, "the workers")
    before = code_of(bystander)
    value = process.pid
    if selector == "--cgroup":
        cgroup = request.getfixturevalue("cgroup")
        inner = cgroup.child("inner")
        for pid in children_of(process):
            inner.add(SimpleNamespace(pid=pid))
        value = cgroup.path
    profd.ctl("enable", "app", selector, value)
    counting = Counting(profd, "shape_loop_later")
    assert code_of(bystander) == before
    bystander.go().wait()
    process.go().wait()
    result = stored_counts(profd, counting)
    assert counts(result.stdout) == {"shape_loop_later": 100}
    assert "Counts are exact" in result.stderr and TOO_LOW not in result.stderr


def test_folded_functions_are_counted_together_under_both_names(profd, spawn, unique_copy):
    table, said = count_run(profd, spawn(unique_copy(build_folded()), 100), "soak", "peel")
    assert counts(table) == {"peel | soak": 200}
    assert "shares its code with other functions" in said
    # Half of the samples are named `soak`, and their time goes with the count too.
    rows = read_rows(profd.ctl("dump", "app", "--format", "tsv").stdout)
    times = {row["method"]: float(row["total_time"]) for row in rows}
    assert float(read_rows(table)[0]["total_time"]) > times["peel | soak"] + times["soak"] / 2


def test_a_process_has_probes_while_it_is_in_the_target(profd, spawn, program, cgroup, unique_copy):
    """Also if its program was deleted meanwhile."""
    program = unique_copy(program)
    inside, outside = cgroup.child("inside"), cgroup.child("outside")
    leaver, joiner = inside.add(spawn(program, "threads")), spawn(program, "threads")
    profd.ctl("enable", "app", "--cgroup", inside.path)
    before = code_of(joiner)
    counting = Counting(profd, "shape_loop_later")
    assert code_of(leaver) != before
    program.unlink()
    inside.add(joiner)
    outside.add(leaver)
    wait_until(lambda: code_of(joiner) != before == code_of(leaver), "the probe to move")
    leaver.go().wait()
    joiner.go().wait()
    result = stored_counts(profd, counting)
    assert counts(result.stdout) == {"shape_loop_later": 100}
    assert TOO_LOW in result.stderr and "Counts are lower bounds" in result.stderr


@pytest.mark.matrix
def test_a_build_that_comes_during_the_count_is_owned_up_to(profd, spawn, program, cgroup, folder):
    cgroup.add(spawn(program))
    profd.ctl("enable", "app", "--cgroup", cgroup.path)
    counting = Counting(profd, "shape_loop_later", "libc.so*:qsort")
    (folder / "new").mkdir()
    cgroup.add(spawn(shutil.copy(program, folder / "new")))
    slot = profd.wait_more_slots("app", 8)
    stored_counts(profd, counting)
    assert TOO_LOW in profd.ctl("calls", "app", "--slots", slot, "--format", "tsv").stderr


@pytest.mark.matrix
def test_children_that_end_before_they_get_probes_are_owned_up_to(profd, spawn, unique_copy):
    program = unique_copy(build_workload("calls/counted", "-DN_EACH=1"))
    table, said = count_run(profd, spawn(program, "forks"), "shape_loop_later")
    assert counts(table) == {"shape_loop_later": 0} and TOO_LOW in said


@pytest.mark.matrix
def test_a_process_whose_first_thread_has_ended_is_counted(profd, spawn, program):
    process = spawn(program, "headless")
    wait_until(lambda: ") Z " in Path(f"/proc/{process.pid}/stat").read_text(), "its end")
    table, said = count_run(profd, process, "shape_loop_later")
    assert counts(table) == {"shape_loop_later": 100} and TOO_LOW not in said


@pytest.mark.matrix
def test_replicas_on_overlayfs_are_all_counted(profd, spawn, program, folder, cgroup):
    (folder / "image").mkdir()
    shutil.copy(program, folder / "image/app")
    script = "mkdir $0 $0/u $0/w $0/m; mount -t overlay -o $1 overlay $0/m; exec $0/m/app threads"
    replicas = []
    for name in "abc":
        layers = f"lowerdir=image,upperdir={name}/u,workdir={name}/w"
        replicas.append(spawn("unshare", "-m", "sh", "-ec", script, name, layers, cwd=folder))
        comm = Path(f"/proc/{replicas[-1].pid}/comm")
        wait_until(lambda comm=comm: comm.read_text() == "app\n", "the replica")
        cgroup.add(replicas[-1])
    profd.ctl("enable", "app", "--cgroup", cgroup.path)
    counting = Counting(profd, "shape_loop_later")
    for replica in replicas:
        replica.go().wait()
    result = stored_counts(profd, counting)
    assert [row["num_calls"] for row in read_rows(result.stdout)] == ["300"]
    assert TOO_LOW not in result.stderr


def test_a_program_that_copies_its_code_comes_to_no_harm(profd, spawn, unique_copy):
    """It starts during the count as a bystander, and as the target's child. Then it is refused."""
    copier = unique_copy(build_workload("calls/copier"))
    parent = spawn(copier, "spawn")
    profd.ctl("enable", "app", "--pid", parent.pid)
    counting = Counting(profd, "movable")
    run(copier, "copy")
    parent.go().wait()
    assert counts(counting.finish()) == {"movable": 1} and TOO_LOW in counting.said

    profd.ctl("enable", "app", "--pid", spawn(copier, "copy").pid)
    assert "runs a copy of movable" in refusal_of(profd, "movable")


@pytest.mark.parametrize("how", ["patch", pytest.param("unprotect", marks=pytest.mark.matrix)])
def test_code_that_was_changed_or_may_be_is_refused(profd, spawn, unique_copy, how):
    process = spawn(unique_copy(build_workload("calls/copier")), how)
    profd.ctl("enable", "app", "--pid", process.pid)
    assert "can change its code" in refusal_of(profd, "movable")
    process.go().wait()


@pytest.mark.matrix
def test_too_many_probes_over_all_processes_are_refused(profd, spawn, program, cgroup):
    for _ in range(65):
        cgroup.add(spawn(program))
    profd.ctl("enable", "app", "--cgroup", cgroup.path)
    assert "Each process needs its own probe" in refusal_of(profd, "shape_[cjl]o*")


class Debugger:
    """gdb, attached, and with a breakpoint in the process where a probe would be."""

    def __init__(self, spawn, process):
        gdb = spawn("gdb", "-q", "-nx", "--readnever", "-p", process.pid, stdout=subprocess.PIPE)
        self.popen = gdb.popen
        self.tell("set breakpoint always-inserted on")
        assert b"Breakpoint 1 at" in self.tell("break *shape_loop_later")

    def tell(self, command):
        self.popen.stdin.write(f"{command}\necho done\\n\n".encode())
        self.popen.stdin.flush()
        said = b""
        while not said.endswith(b"done\n"):
            line = self.popen.stdout.readline()
            assert line, said
            said += line
        return said


@pytest.mark.parametrize("runs_at_once", [False, pytest.param(True, marks=pytest.mark.matrix)])
def test_a_debugger_ends_a_count_and_bars_the_next(profd, spawn, idle, runs_at_once):
    before = code_of(idle)
    counting = Counting(profd, "shape_loop_later")
    with profd.frozen():
        gdb = Debugger(spawn, idle)
    counting.finish(status=1)
    assert f"stopped. Process {idle.pid} is being traced by gdb" in counting.said
    assert code_of(idle) == before
    assert "is being traced by gdb" in refusal_of(profd, "often")

    with profd.frozen():
        gdb.tell("detach")
        assert code_of(idle) != before, "gdb took the probe for the program's own instruction"
        if runs_at_once:
            idle.go().wait()
            return
    wait_until(lambda: code_of(idle) == before, "the instruction to be restored")
    idle.go().wait()


def test_times_are_those_of_the_counted_calls(profd, spawn, program):
    table, _ = count_run(profd, spawn(program, "slow"), "slow_*", frequency=999)
    assert counts(table) == {"slow_inner": 200, "slow_outer": 200}
    outer = read_rows(table)[1]
    assert float(outer["total_time_per_call"]) == pytest.approx(0.004, rel=0.25)
    assert float(outer["self_time"]) / float(outer["total_time"]) == pytest.approx(0.25, abs=0.12)


def test_clones_count_and_pieces_and_turns_of_loops_do_not(profd, spawn, program):
    globs = ["counted.c:*_inlined", "shape_*", "choose", "chosen", "missing"]
    table, said = count_run(profd, spawn(program, "threads"), *globs)
    assert counts(table) == {
        "shape_cloned": 200,
        "shape_loop_second": 100,
        "shape_loop_later": 100,
        "shape_vector": 100 * (" avx " in Path("/proc/cpuinfo").read_text()),
        "shape_locked": 100,
        "shape_joined": 100,
        "also_inlined": 100,
    }
    assert "also_inlined is also inlined" in said
    assert "only_inlined cannot be counted: it is inlined" in said
    assert "shape_loop_first cannot be counted: it jumps back" in said
    assert "shape_vector_open cannot be counted: it begins with an instruction" in said
    assert "cannot be counted: it is an indirect function" in said
    assert 'No native function matches "missing"' in said


def test_a_throw_passes_through_a_counted_function(profd, spawn, folder):
    """Its names are in a separate debug file, and its own file is deleted."""
    program = folder / "thrower"
    run("g++", "-O2", "-g", "-o", program, SOURCES / "thrower.cc")
    run("objcopy", "--only-keep-debug", program, f"{program}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    process = spawn(program)
    program.unlink()
    table, _ = count_run(profd, process, "shop::Cart::*")
    assert counts(table) == {"shop::Cart::add": 1000, "shop::Cart::fail": 1000}


def test_a_go_function_that_grows_its_stack_counts_once(profd, spawn, folder):
    run("go", "build", "-o", folder / "grower", SOURCES / "grower.go")
    table, _ = count_run(profd, spawn(folder / "grower"), "main.descend*")
    assert counts(table) == {"main.descend": 10000, "main.descendWide": 1000}


@pytest.mark.parametrize("end", ["time", "interrupt", "disable", "reset", "stop", "kill"])
def test_the_probes_are_removed(profd, idle, end):
    before = code_of(idle)
    counting = Counting(profd, "often", duration="1s" if end == "time" else "10m")
    if end != "time":
        assert code_of(idle) != before
    if end == "interrupt":
        counting.popen.send_signal(signal.SIGINT)
    elif end in ("disable", "reset"):
        profd.ctl(end, "app", *["--yes"] * (end == "reset"))
    elif end != "time":
        profd.stop(signal.SIGKILL if end == "kill" else signal.SIGTERM)
    counting.finish({"time": 0, "interrupt": -signal.SIGINT}.get(end, 1))
    if end == "interrupt":
        wait_until(lambda: code_of(idle) == before, "the probe to go")
    assert code_of(idle) == before
    idle.go().wait()


@pytest.mark.alone
@pytest.mark.daemon_build("asan")
def test_a_count_that_costs_too_much_is_stopped(profd, spawn, program):
    hot = spawn(program, "forever")
    before = code_of(hot)
    profd.ctl("enable", "app", "--pid", hot.pid)
    counting = Counting(profd, "stepped")
    hot.go()
    counting.finish(status=1)
    assert re.search(r"20% of a core: there were \d+ calls a second of stepped", counting.said)
    assert code_of(hot) == before
    later = profd.ctl(*counting.said.split("profctl ")[-1].split()).stdout
    assert float(re.search(r"([\d.]+)%\s+of\s+the\s+sampled", later)[1]) > 20


def test_what_cannot_be_counted_is_refused(profd, idle, program, as_stranger):
    def refusal(*arguments, status=1):
        result = profd.ctl("calls", *arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    assert "at most 64 can be counted" in refusal("app", "--function", "*")
    assert 'matches "missing"' in refusal("app", "--function", "missing")
    assert "runs no Python" in refusal("app", "--function", "often", "--python-only")
    assert "of 1 to 1024 bytes" in refusal("app", "--function", "x" * 1025)
    assert "at most 24 h" in refusal("app", "--function", "often", "--for", "25h")
    assert "no target" in refusal("other", "--function", "often")
    profd.wait_slot("app", 0)
    assert "No calls were counted" in refusal("app")
    assert "--for needs --function" in refusal("app", "--for", "1s", status=2)
    assert "all threads" in refusal("app", "--function", "often", "--thread", "1", status=2)
    assert "Give one" in refusal("app", "--function", "often", "--last", "1m", status=2)

    counting = Counting(profd, "often")
    assert "already" in refusal("app", "--function", "never")
    profd.ctl("pause", "app")
    counting.finish(status=1)
    assert "profctl resume app" in refusal("app", "--function", "often")

    profd.socket.chmod(0o666)
    words = ["--socket", profd.socket, "calls", "app", "--function", "often"]
    assert "Only root" in as_stranger(*words, status=1).stderr


def start_python(spawn, folder, interpreter, home):
    copy = shutil.copy(interpreter, folder / "python-copy")
    process = spawn(
        copy, "-S", FILES / "counted.py", env={"PYTHONHOME": str(home)}, stdout=subprocess.PIPE
    )
    assert process.popen.stdout.readline() == b"ready\n"
    return process


@pytest.mark.matrix
def test_python_is_counted_where_its_probe_fires(profd, spawn, folder):
    home = Path(os.environ.get("PROFD_TEST_PYTHONS", "/nonexistent"), "python-dtrace/usr")
    if not home.exists():
        pytest.skip("needs a Python that has the probe; run it under tests/with-tools")
    process = start_python(spawn, folder, home / "bin/python3.9", home)
    options = ["--python-only", "--format", "tsv"]
    table, _ = count_run(
        profd, process, "counted.py:add", "c*.py:ite?s", options=options, frequency=999
    )
    rows = read_rows(table)
    # As in cProfile, a generator is called each time that it is resumed.
    assert [(row["method"], row["line"], row["num_calls"]) for row in rows] == [
        ("add", "8", "100000"),
        ("items", "17", "12"),
        ("add", "13", "4"),
    ]
    assert float(rows[0]["self_time"]) > 0


@pytest.mark.parametrize(
    ("version", "cause"),
    [("debian", "from 3.11 on"), pytest.param("3.10", "dtrace", marks=pytest.mark.matrix)],
)
def test_other_pythons_are_refused(profd, spawn, folder, need_python, version, cause):
    python = need_python(version)
    process = start_python(spawn, folder, python.program, python.home)
    profd.ctl("enable", "app", "--pid", process.pid)
    result = profd.ctl("calls", "app", "--function", "work", status=1)
    assert "Python functions cannot be counted" in result.stderr and cause in result.stderr
    assert result.stdout == ""
