"""The ways in which Python is installed and started, and what the reports make of it."""

import json
import os
import pstats
import shutil

import pytest

from harness.outside import readers
from harness.outside.pythons import UNREAD
from harness.profctl import profctl, run
from harness.results.waits import wait_until_asleep
from harness.workloads import build_workload

SPIN = """
def spin():
    while True:  # the hot loop
        for _ in range(1000): pass
def serve():
    spin()
"""
IN_A_THREAD = SPIN + "import threading; threading.Thread(target=serve).start()"


def record(profd, spawn, *command, frequency=999, options=(), **spawn_options):
    """Runs the command until it has spun for a while. Returns those slots' stacks."""
    process = spawn(*command, **spawn_options)
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", frequency, *options)
    process.go()
    profd.wait_for_frame("app", "spin")
    first = profd.last_slot("app") + 1
    profd.wait_more_samples("app", 100)
    return profd.folded("app", slots=f"{first}-")


@pytest.fixture
def debian(need_python):
    return need_python("debian")


@pytest.mark.parametrize("how", ["--symlinks", "--copies"])
def test_a_virtual_environment(profd, spawn, debian, folder, how):
    run(debian.program, "-m", "venv", "--without-pip", how, folder / "venv")
    stacks = record(profd, spawn, folder / "venv/bin/python", "-c", SPIN + "serve()")
    assert stacks.share("<module>", "serve", "spin") > 0.98


@pytest.mark.parametrize("version", ["debian", pytest.param("3.13", marks=pytest.mark.matrix)])
def test_libpython_in_a_program_that_loads_it_late(profd, spawn, need_python, version):
    python = need_python(version)
    env = {**os.environ, "PYTHONHOME": str(python.home)}
    host = build_workload("../python/host")
    stacks = record(profd, spawn, host, python.library, SPIN + "serve()", env=env)
    assert stacks.share("main", "run_script", "<module>", "serve", "spin") > 0.98


def test_a_container_with_an_interpreter_of_another_name(profd, spawn, debian, folder):
    """The file is on a file system that only the container has, and its threads have other ids."""
    (folder / "box").mkdir()
    enter = 'mount -t tmpfs box "$0" && cp "$1" "$0/app" && exec "$0/app" -c "$2"'
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", enter]
    stacks = record(profd, spawn, *unshare, folder / "box", debian.program, IN_A_THREAD)
    thread = ["Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run"]
    assert stacks.share(*thread, "serve", "spin") > 0.98
    assert not stacks.matching(r"_PyEval|\[app")


def test_python_frames_need_no_frame_pointers(profd, spawn, debian):
    record(profd, spawn, debian.program, "-c", SPIN + "serve()", options=["--unwind", "fp"])
    stacks = profd.folded("app", "--python-only", slots=str(profd.last_slot("app")))
    assert stacks.counts["<module>;serve;spin"] > 0.98 * stacks.total


def test_a_greenlet_has_its_own_frames(profd, spawn, debian):
    script = SPIN + "import greenlet; greenlet.greenlet(serve).switch()"
    record(profd, spawn, debian.program, "-c", script)
    stacks = profd.folded("app", "--python-only", slots=str(profd.last_slot("app")))
    assert stacks.counts["serve;spin"] > 0.98 * stacks.total
    native = profd.folded("app", "--native", slots=str(profd.last_slot("app")))
    assert native.matching("greenlet.*;serve;") > 0.98 * native.total, native
    assert not profd.folded("app", "--native").matching(";serve;.*greenlet")


@pytest.mark.parametrize("is_lent", [False, True])
def test_a_second_interpreter_is_under_the_code_that_entered_it(profd, spawn, python, is_lent):
    module = "_interpreters" if python.minor >= 13 else "_xxsubinterpreters"
    script = f"""import sys, threading, {module} as s
other = s.create()
def enter(): s.run_string(other, sys.argv[1])
threading.Thread(target=enter).start() if {is_lent} else enter()
threading.Event().wait()"""
    record(profd, spawn, python.program, "-c", script, SPIN + "serve()")
    stacks = profd.folded("app", "--python-only", slots=str(profd.last_slot("app")))
    # The main thread may still be in start(), where it keeps waking up to ask for the GIL.
    n_others = stacks.matching(r"^<module>;(Thread\.)?start(;[^;]*wait)*$")
    n_right = stacks.count("enter", "<module>", "serve", "spin")
    assert n_right > 0.98 * (stacks.total - n_others) > 0, stacks


def test_renamed_code_has_its_new_name(profd, spawn, python):
    """Each copy is freed before the next is made, so they and their names share addresses."""
    script = """
def spin(): sum(range(10000))
class Library:
    def public_api(): spin()
def call(*letters):
    code = Library.public_api.__code__.replace(co_name="".join(letters))
    type(spin)(code, globals())()
def even(): call(*"svd")
def odd(): call(*"api")
while True: even(), odd(), Library.public_api()"""
    stacks = record(profd, spawn, python.program, "-c", script)
    right = [
        stacks.count("even", "call", "svd", "spin"),
        stacks.count("odd", "call", "api", "spin"),
        stacks.count("<module>", python.name("Library.public_api"), "spin"),
    ]
    assert all(right) and sum(right) == stacks.count("spin"), stacks


def test_renamed_code_that_stays_asleep(profd, spawn, python):
    script = """import time
def public_api(): time.sleep(600)
type(public_api)(public_api.__code__.replace(co_name="svd"), globals())()"""
    process = spawn(python.program, "-c", script)
    wait_until_asleep(process.pid, 1)
    profd.ctl("enable", "app", "--pid", process.pid, "--wall")
    last = profd.wait_more_slots("app", 4)
    assert profd.folded("app", "--measure", "wait", slots=last).share("<module>", "svd") == 1


def test_an_unknown_version_gives_native_stacks_and_a_note(profd, spawn, debian, folder):
    symbols = run("objdump", "-T", debian.program).stdout.splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" Py_Version"))
    dump = run(
        "objdump",
        "-sF",
        f"--start-address={address}",
        f"--stop-address={address + 4}",
        debian.program,
    )
    offset = int(dump.stdout.split("file offset: ")[1].split(")")[0], 16)
    future = shutil.copy(debian.program, folder / "python3.99")
    with open(future, "r+b") as file:
        file.seek(offset)
        file.write(0x036300F0.to_bytes(4, "little"))

    process = spawn(future, "-c", SPIN + "serve()")
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 999)
    profd.wait_more_samples("app", 200)
    assert "Python 3.99 has native stacks only" in profd.ctl("status").stdout
    stacks = profd.folded("app")
    assert stacks.share("_PyEval_EvalFrameDefault") > 0.8
    assert stacks.count("spin") == stacks.count(UNREAD) == 0


def test_a_frame_that_cannot_be_read_is_marked_and_counted(profd, spawn, debian):
    """The caller's name is made to point at nothing."""
    script = f"""{SPIN}
import ctypes
words = (ctypes.c_size_t * 22).from_address(id(serve.__code__))
words[len(words) - 1 - words[::-1].index(id(serve.__code__.co_qualname))] = 8
serve()"""
    stacks = record(profd, spawn, debian.program, "-c", script)
    assert stacks.share("<module>", UNREAD, "spin") > 0.98
    profd.ctl("disable", "app")
    assert profd.target("app")["python_unread"] == profd.folded("app").count(UNREAD)
    assert f"in {UNREAD}" in profd.ctl("dump", "app").stdout


@pytest.mark.parametrize("file, n_late", [("<string>", 0), ("/module.py", 16)])
def test_code_that_changes_after_a_long_life_is_noticed(profd, spawn, debian, folder, file, n_late):
    """Rewriting the name in place stands for new code with every address the same as the old."""
    script = f"""
import ctypes, os, time
def spin(): sum(range(10000))
exec(compile("def made_1(): spin()", {file!r}, "exec"))
made = made_1
def before():
    while not os.path.exists({str(folder / "change")!r}): made()
def after():
    while True: made()
before()
ctypes.memmove(id(made.__code__.co_qualname) + "".__sizeof__() - 1, b"made_2", 6)
if {debian.minor >= 12}:  # New code has a new co_version.
    ctypes.c_uint32.from_address(id(made.__code__) + 92).value += 1000
after()"""
    record(profd, spawn, debian.program, "-c", script, frequency=4999)
    profd.wait_more_samples("app", 1500)
    (folder / "change").touch()
    profd.wait_for_frame("app", "made_2")
    assert profd.folded("app").count("after", "made_1") <= n_late


def test_names_survive_a_catalog_that_fills_up(daemon, spawn, debian):
    """Each function's line table is large and new, and its caller says what it is called. The
    tables add up to more than the catalog's 3 MiB, and come no faster than its epochs change."""
    script = """
import time
def make(name): return compile(f"def {name}():\\n" + " x = 1\\n" * 300 + " spin()", "f", "exec")
def spin():
    end = time.thread_time() + 0.005
    while time.thread_time() < end: pass
def even(f): f()
def odd(f): f()
codes = [make("made_even").co_consts[0], make("made_odd").co_consts[0]]
for n in range(1, 10**6):
    (even, odd)[n % 2](type(spin)(codes[n % 2].replace(co_firstlineno=n), globals()))
"""
    profd = daemon.start(memory_limit="64MiB")
    record(profd, spawn, debian.program, "-c", script)
    for _ in range(4):
        profd.wait_more_samples("app", 1000)
    stacks = profd.folded("app", slots=f"{profd.last_slot('app') - 3}-")
    assert stacks.matching(";(even;made_even|odd;made_odd);spin") > 0.9 * stacks.total
    assert not profd.folded("app").matching(";(even;made_odd|odd;made_even);")


@pytest.fixture
def saved(debian, folder):
    """A script, recorded from its start by `record`."""
    script = folder / "job.py"
    script.write_text(
        "import time\n"
        "def spin():\n"
        "    for _ in range(100000): pass  # the hot loop\n"
        "def serve():\n"
        "    while time.process_time() < 0.6: spin()\n"
        "serve()\n"
    )
    profctl("record", "--frequency", 499, "-o", folder / "job.profd", "--", debian.program, script)
    return lambda *arguments: profctl("--dir", folder / "job.profd", *arguments).stdout


def test_reports_and_exports_have_names_files_lines_and_source(saved, folder):
    script = str(folder / "job.py")
    assert "job.py:3:spin" in (row := next(r for r in saved("lines").split("\n") if "%" in r))
    assert row.endswith("for _ in range(100000): pass  # the hot loop")
    top = json.loads(saved("functions", "--format", "json"))[0]
    assert (top["function"], top["file"], top["line"]) == ("spin", script, 2)
    assert "serve" in saved("callers", "--function", "job.py:spin")
    assert "# the hot loop" in saved("hotpath")
    for kind in ("text", "svg", "html", "dot", "json", "tsv", "speedscope", "firefox"):
        text = saved("dump", "--format", kind)
        assert "serve" in text and "Py_RunMain;" not in text

    saved("dump", "-o", folder / "job.pstats")
    stats = pstats.Stats(str(folder / "job.pstats")).stats
    assert list(stats[script, 2, "spin"][4]) == [(script, 4, "serve")]


@pytest.mark.matrix
def test_gprof2dot_and_snakeviz_read_python_frames(saved, folder):
    gprof2dot, snakeviz = readers.need("gprof2dot"), readers.need("snakeviz")
    saved("dump", "-o", folder / "job.pstats")
    assert "job:2:spin" in run(gprof2dot, "-f", "pstats", folder / "job.pstats").stdout
    script = """import json, pstats, sys, snakeviz.stats
print(json.dumps(snakeviz.stats.json_stats(pstats.Stats(sys.argv[1]))))"""
    its_python = snakeviz.resolve().with_name("python")
    graph = json.loads(run(its_python, "-c", script, folder / "job.pstats").stdout)
    assert f"{folder}/job.py:2(spin)" in graph[f"{folder}/job.py:4(serve)"]["children"]
