"""Processes that take more than their share of the daemon's memory or of a table."""

import shutil
import subprocess
from pathlib import Path

from harness.workloads import Process, build_workload


def at_long_path(folder: Path) -> Path:
    """A copy with a path of 3,000 bytes, which each record of its mappings carries."""
    program = folder.joinpath(*["d" * 200] * 15, "hog")
    if not program.exists():
        program.parent.mkdir(parents=True)
        shutil.copy(build_workload("hog"), program)
    return program


class Hog(Process):
    """workloads/hog.c lists the kinds. It also ends with the thread that started it."""

    def __init__(self, folder: Path, kind: str, amount: int, seconds: int = 120) -> None:
        program = at_long_path(folder) if kind in {"mappings", "flood"} else build_workload("hog")
        super().__init__(program, kind, amount, seconds, cwd=folder, stdout=subprocess.PIPE)

    def ready(self) -> "Hog":
        """Sets it going, and waits until it has its amount."""
        self.go()
        assert self.popen.stdout and self.popen.stdout.readline() == b"ready\n"
        return self

    def kill(self) -> None:
        super().kill()
        Path(f"/tmp/perf-{self.pid}.map").unlink(missing_ok=True)
        assert self.popen.stdout
        self.popen.stdout.close()
