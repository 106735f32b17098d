"""The Python interpreters to profile: Debian's, and those that tests/with-tools installs."""

import json
import os
from functools import cache
from pathlib import Path

from harness import TESTS, WORKLOADS
from harness.profctl import run

FILES = TESTS / "python"
UNREAD = "[unread Python frame]"
DEBIAN = "debian"
# A "t" stands for a free-threaded build.
VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
QUESTION = """import json, sys, sysconfig
print(json.dumps([sys.version_info[1], sysconfig.get_path("include"), sys.prefix,
    *sysconfig.get_config_vars("LIBDIR", "LDVERSION")]))"""


class Python:
    def __init__(self, version: str, program: Path) -> None:
        self.version, self.program = version, program
        answer = json.loads(run(program, "-c", QUESTION).stdout)
        self.minor: int = answer[0]
        self.headers, self.home = Path(answer[1]), Path(answer[2])
        self.library = Path(answer[3], f"libpython{answer[4]}.so.1.0")

    def name(self, qualified: str) -> str:
        """What this version calls a function."""
        return qualified if self.minor >= 11 else qualified.rsplit(".", 1)[-1]

    def compile(self, output: str, *arguments: object) -> Path:
        path = WORKLOADS / f"python-{self.version}" / output
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-O1", "-fno-optimize-sibling-calls", "-isystem", self.headers]
        run("gcc", *flags, "-o", path, *arguments)
        return path


@cache
def find_python(version: str) -> Python | None:
    if version == DEBIAN:
        return Python(version, Path("/usr/bin/python3"))
    folder = os.environ.get("PROFD_TEST_PYTHONS")
    program = Path(folder or "", f"python-{version}/bin/python")
    return Python(version, program) if folder and program.exists() else None
