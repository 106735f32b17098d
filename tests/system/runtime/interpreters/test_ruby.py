"""Ruby's threads, its collector and its JIT compilers."""

import re
import shutil
from contextlib import closing

import pytest

from harness.interpreters import Interpreter, Kinds, each_version
from harness.profctl import run
from harness.results.waits import Waits


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


@pytest.mark.parametrize("ruby", each_version("ruby"))
def test_each_thread_has_its_own_stack_and_waits_for_the_global_lock(shared_profd, ruby):
    with closing(Kinds(shared_profd, ruby)) as kinds:
        kinds.start("--wall")
        kinds.run("threads", 1)
        kinds.finish()
    stacks = kinds.only()
    for side in ("left", "right"):
        assert stacks.matching(f"^block in Object#threads;Object#{side};Object#spin") > 1000, stacks
    assert stacks.count("Object#doze") < 20, stacks

    def reasons(function):
        rows = Waits(shared_profd, kinds.name, "--focus", function, slots=kinds.slots).rows
        return {row["reason"] for row in rows} - {"runnable"}

    assert "gil" in reasons("Object#(left|right)") <= {"gil", "page_fault"}
    assert reasons("Kernel#sleep") & {"sleep", "lock", "gil"} == {"sleep"}
    assert set() < reasons("Thread#join") <= {"child", "poll"}


@pytest.mark.parametrize("ruby", each_version("ruby"))
def test_no_name_is_stale_when_code_is_freed_or_moved(shared_profd, ruby):
    with closing(Kinds(shared_profd, ruby)) as kinds:
        kinds.start()
        kinds.run("churn", 1)
        kinds.finish()
    stacks = kinds.only()
    assert len({*re.findall(r"inner_\d+", " ".join(stacks.counts))}) > 5, stacks
    chain = r"Object#churn;outer_(\d+);inner_\1(;|$)"
    assert stacks.matching(chain) == stacks.matching("inner_"), stacks.counts
    for row in kinds.report("functions"):
        if number := re.search(r"(inner|outer)_(\d+)", row["function"]):
            assert row["file"] == f"/churn/{number[2]}.rb"
    assert stacks.count("Object#churn", "GC.compact", "[garbage collection]") > 100, stacks


def in_matrix(*values):
    return pytest.param(*values, marks=pytest.mark.matrix)


@pytest.mark.parametrize(
    ("version", "flag"),
    [
        ("path", "--yjit"),
        *(in_matrix(version, "--yjit") for version in ("3.3", "3.4", "4.0")),
        in_matrix("4.0", "--zjit"),
    ],
)
def test_compiled_code_has_its_frames_and_no_guessed_line(shared_profd, version, flag):
    ruby = Interpreter("ruby", version)
    with closing(
        Kinds(shared_profd, ruby, ruby.program, flag, f"{flag}-call-threshold=2")
    ) as kinds:
        # A stack is cut while the compiler itself runs.
        kinds.start(warm=["lines", "callback"])
        shares = kinds.run("functions", 1)
        for kind in ("lines", "callback"):
            kinds.run(kind, 0.2)
        kinds.finish()
    stacks, native = kinds.only(), kinds.folded("--native")
    assert native.share("[Ruby JIT]") > 0.5 and native.whole_share() > 0.99, native
    assert not kinds.folded().matching(r"\[Ruby JIT]|^(?!\[truncated]).*\[jit]")
    counts = [stacks.count(*kinds.frames("functions", f)) for f in ("first", "second", "third")]
    assert [n / sum(counts) for n in counts] == pytest.approx(shares, abs=0.03)
    assert stacks.count("Object#callback", "Array#sort", "block in Object#callback") > 500
    rows = [row for row in kinds.report("lines") if row["function"] == "Object#lines"]
    lines = {row["line"]: row["self_samples"] for row in rows}
    assert lines[None] > 0.9 * sum(lines.values()), lines
    assert "Note:" not in shared_profd.ctl("dump", kinds.name, "--slots", kinds.slots).stdout


@pytest.mark.matrix
@pytest.mark.parametrize("version", ["3.4", "4.0"])
def test_a_stripped_build_is_read(shared_profd, folder, version):
    ruby = Interpreter("ruby", version)
    library = (ruby.program.parents[1] / "lib/libruby.so").resolve()
    run("strip", copy := shutil.copy(library, folder))
    script = 'mount --bind "$1" "$2"; shift 2; exec "$@"'
    command = ["unshare", "--mount", "sh", "-ec", script, "sh", copy, library, ruby.program]
    with closing(Kinds(shared_profd, ruby, *command)) as kinds:
        kinds.start()
        kinds.run("garbage", 0.1)
        kinds.run("operators", 0.1)
        kinds.finish()
    assert not kinds.folded("--native").matching("vm_exec")
    assert kinds.only().count("Object#collect", "GC.start", "[garbage collection]") > 250
    assert kinds.only().count("block in Object#operators", "Array#-") > 250
