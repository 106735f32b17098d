"""Builds and runs the programs that get profiled."""

import contextlib
import os
import signal
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from harness import TESTS, WORKLOADS
from harness.profctl import run
from harness.waiting import wait_until

FRAME_POINTERS = "-fno-omit-frame-pointer"


@cache
def build_workload(source: str, *flags: str) -> Path:
    """Compiles tests/workloads/SOURCE.c, once a run. Like Debian's programs, it has no frame
    pointers unless the flags ask for them."""
    program = WORKLOADS / "".join([source, *flags]).replace("/", "_") / source
    program.parent.mkdir(parents=True, exist_ok=True)
    usual = ["-O2", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls"]
    run("gcc", *usual, "-o", program, TESTS / f"workloads/{source}.c", *flags)
    return program


def build_folded() -> Path:
    """Compiles names/folded, with each pair of its functions folded into one by gold."""
    folding = ["-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all"]
    return build_workload("names/folded", "-g", "-DPOINTER", *folding)


class Process:
    """A program in a process group of its own. Our workloads do nothing until go()."""

    def __init__(self, *command: object, **options: Any) -> None:
        self.popen = subprocess.Popen(
            [str(word) for word in command], stdin=subprocess.PIPE, process_group=0, **options
        )
        self.pid = self.popen.pid

    def go(self) -> "Process":
        assert self.popen.stdin
        self.popen.stdin.close()
        return self

    def cpu_s(self) -> float:
        """The CPU time of its threads so far."""
        tasks = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def wait(self) -> float:
        """Returns the CPU seconds that the kernel charged to it and the children it waited for."""
        ended = os.WEXITED | os.WNOHANG | os.WNOWAIT
        wait_until(lambda: os.waitid(os.P_PID, self.pid, ended), f"{self.popen.args!r} to end")
        _, status, usage = os.wait4(self.pid, 0)
        self.popen.returncode = os.waitstatus_to_exitcode(status)
        assert status == 0, f"{self.popen.args!r} exited with {self.popen.returncode}"
        return float(usage.ru_utime + usage.ru_stime)

    def kill(self) -> None:
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.popen.wait()
        self.go()
