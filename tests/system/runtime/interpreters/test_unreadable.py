"""A runtime that profd knows of and cannot read is named, with what would help."""

import shutil

import pytest

from harness.interpreters import Interpreter
from harness.waiting import wait_until
from harness.workloads import build_workload


def assert_noted(profd, process, note):
    profd.ctl("enable", "app", "--pid", process.pid, "--frequency", 499)
    profd.wait_slot("app", 0)

    def said(*command):
        return note in " ".join(profd.ctl(*command).stdout.split())

    wait_until(lambda: said("dump", "app", "--slots", "0-") and said("status"), note)


@pytest.mark.matrix
def test_an_older_php(profd, spawn):
    process = spawn(Interpreter("php", "7.4").program, "-r", "set_time_limit(100); for (;;);")
    assert_noted(
        profd, process, "PHP 7.4 has native stacks only: profd reads the frames of PHP 8.0"
    )


@pytest.mark.parametrize("flag", ["-jon", "-joff"])
def test_luajit(profd, spawn, flag):
    process = spawn("luajit", flag, "-e", "while os.clock() < 100 do end")
    assert_noted(profd, process, "LuaJIT has native stacks only")


@pytest.mark.parametrize(
    ("file", "note"),
    [
        ("libcoreclr.so", ".NET has native stacks only. For names, set DOTNET_PerfMapEnabled=1."),
        ("beam.smp", "Erlang has native stacks only. For names, start it with +JPperf true."),
        ("libj9vm29.so", "OpenJ9 has native stacks only. For names, start it with -Xjit:perfTool."),
        ("libpypy3.11-c.so", "PyPy has native stacks only"),
    ],
)
def test_others_are_known_by_their_files(profd, spawn, folder, file, note):
    process = spawn(shutil.copy(build_workload("busy"), folder / file), 100).go()
    assert_noted(profd, process, note)
