"""The JVMs and the Nodes to profile: the ones on PATH, and those that tests/with-tools installs.

The fixtures `jvm` and `node` give each in turn, and `need_jvm(version)` and `need_node(version)`
give one. Only ON_PATH is tested by `make test`."""

import os
import re
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness import TESTS, WORKLOADS
from harness.profctl import run

ON_PATH = "path"
JVM_VERSIONS = ["8", "11", "17", "20", "21", "22", "23", "24", "25"]
NODE_VERSIONS = ["18", "20", "22", "24", "25", "26"]


class Runtime(NamedTuple):
    version: str  # ON_PATH, or one of the lists above.
    program: Path  # java or node.
    major: int

    def tool(self, name: str) -> Path:
        """Another program of the same installation, such as jcmd."""
        return self.program.with_name(name)


def installed(name: str) -> Path | None:
    """A file or folder that tests/with-tools has installed."""
    folder = os.environ.get("PROFD_TEST_TOOLS")
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def find_program(command: str, version: str, folder: str) -> Path | None:
    found = shutil.which(command) if version == ON_PATH else installed(f"{folder}/bin/{command}")
    return Path(found).resolve() if found else None


@cache
def find_jvm(version: str = ON_PATH) -> Runtime | None:
    if not (program := find_program("java", version, f"jdk-{version}")):
        return None
    if version != ON_PATH:
        return Runtime(version, program, int(version))
    major = re.findall(r'version "(?:1\.)?(\d+)', run(program, "-version").stderr)[0]
    return Runtime(version, program, int(major))


@cache
def find_node(version: str = ON_PATH) -> Runtime | None:
    if not (program := find_program("node", version, f"node-{version}")):
        return None
    return Runtime(version, program, int(re.findall(r"\d+", run(program, "-v").stdout)[0]))


@cache
def build_java(*sources: str | Path, jvm: Runtime | None = None) -> Path:
    """Compiles files, given by a full path or by one under tests/workloads, once a run, and returns
    the class path. Every JVM can run the classes, unless `jvm` is given: then its own compiler is
    used, with all of its language and library."""
    paths = [TESTS / "workloads" / source for source in sources]
    name = "-".join([*(f"{p.parent.name}.{p.stem}" for p in paths), jvm.version if jvm else "any"])
    classes = WORKLOADS / "java" / name
    classes.mkdir(parents=True, exist_ok=True)
    compiler: list[object] = [jvm.tool("javac")] if jvm else ["javac", "--release", "8"]
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
    run(*compiler, *quick, "-encoding", "UTF-8", "-d", classes, *paths)
    return classes


def runtime_file(runtime: Runtime) -> Path:
    """The program or library that holds HotSpot or V8."""
    if runtime.program.name == "java":
        return next(runtime.program.parents[1].rglob("server/libjvm.so")).resolve()
    library = re.search(r"=> (\S+/libnode\.so\S*)", run("ldd", runtime.program).stdout)
    return Path(library[1]).resolve() if library else runtime.program


def with_file(runtime: Runtime, copy: Path) -> list[str | Path]:
    """The start of a command line that runs it with a changed copy of its runtime_file()."""
    script = 'mount --bind "$1" "$2"; shift 2; exec "$@"'
    mount = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    return [*mount, copy, runtime_file(runtime), runtime.program]
