"""Formatting, static analysis and layering. Every warning is a failure."""

import hashlib
import platform
import re
import shutil
import sysconfig
from pathlib import Path

from runner import layers
from runner.tally import BUILD, SOURCE, Tally, check, failed, in_parallel

FOLDERS = (".ci", "bpf", "cli", "config", "daemon", "systemd", "tests")
TYPED_PYTHON = ("tests/run.py", "tests/runner", "tests/harness", "tests/bench", "tests/judge")
# Compiler flags for the C that is not in compile_commands.json.
ARCH = platform.machine()
HEADER_FLAGS = f"-iquote . -iquote daemon -iquote bpf/arch/{ARCH}"
BPF_FLAGS = f"-target bpf -O2 {HEADER_FLAGS} -isystem /usr/include/{ARCH}-linux-gnu"
JNI_HEADERS = Path(shutil.which("javac") or "/usr/bin/javac").resolve().parents[1] / "include"
OWN_FLAGS = {
    "bpf/": BPF_FLAGS,
    "tests/tools/replay.bpf.c": BPF_FLAGS,
    "tests/runtimes/bpf/": BPF_FLAGS,
    "tests/cases/": f"-DSPIN=spin -isystem {sysconfig.get_path('include')}",
    "tests/judge/loads/": "-D_GNU_SOURCE",
    "tests/judge/managed/": f"-D_GNU_SOURCE -isystem {JNI_HEADERS} -isystem {JNI_HEADERS}/linux",
    "tests/python/": f"-isystem {sysconfig.get_path('include')} {HEADER_FLAGS}",
    "tests/workloads/java_frames/": f"-isystem {JNI_HEADERS} -isystem {JNI_HEADERS}/linux",
    "tests/workloads/": "-D_GNU_SOURCE",
}


def relative(path: Path) -> str:
    return str(path.relative_to(SOURCE))


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".sh" or bool(re.match(rb"#!.*\b(ba)?sh\b", file.readline(100)))


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    """Adds a C file to `found`, with every header of ours that it reaches."""
    if path not in found and path.is_file():
        found.add(path)
        for include in layers.includes(path.read_text()):
            for folder in (path.parent, SOURCE, SOURCE / "daemon", SOURCE / "bpf/arch" / ARCH):
                with_headers((folder / include[1:-1]).resolve(), found)
    return found


def clang_tidy(path: Path) -> Tally:
    """clang-tidy is the slowest thing in the suite, so what passed once is not checked again."""
    name = relative(path)
    flags = next((f for folder, f in OWN_FLAGS.items() if name.startswith(folder)), None)
    how = ["--", *flags.split()] if flags else ["-p", str(BUILD)]

    inputs = with_headers(path, set()) | {folder / ".clang-tidy" for folder in path.parents}
    digest = hashlib.sha256(repr((name, how)).encode())
    for file in sorted(filter(Path.is_file, inputs)):
        digest.update(file.read_bytes())
    stamp = BUILD / "tidy" / digest.hexdigest()
    if stamp.exists():
        return Tally(passed=1)

    tally = check(f"clang-tidy {name}", "clang-tidy", "--quiet", name, *how)
    if tally.passed:
        stamp.parent.mkdir(exist_ok=True)
        stamp.touch()
    return tally


def layering(files: list[Path], c_files: list[Path]) -> Tally:
    found = [line for f in c_files for line in layers.violations(relative(f), f.read_text())]
    found += layers.circles(layers.MAY_SEE) + layers.crowded([relative(f) for f in files])
    return failed("layering", "\n".join(found)) if found else Tally(passed=1)


def ruff() -> Tally:
    if not shutil.which("ruff"):
        return Tally(skips=["ruff: Debian lacks it; run this under tests/with-tools"])
    formatted = check("ruff format", "ruff", "format", "--diff", "tests")
    return formatted + check("ruff check", "ruff", "check", "tests")


def all_files() -> list[Path]:
    return sorted(f for folder in FOLDERS for f in (SOURCE / folder).rglob("*") if f.is_file())


def style() -> Tally:
    """The checks that are quick, and need only Debian's packages."""
    files = all_files()
    c_files = [f for f in files if f.suffix in (".c", ".h")]
    mypy = ["/usr/bin/python3", "-m", "mypy", "--strict", "--cache-dir", str(BUILD / "mypy")]
    return (
        layering(files, c_files)
        + check("clang-format", "clang-format", "--dry-run", "--Werror", *c_files)
        + check("shellcheck", "shellcheck", *filter(is_shell_script, files))
        + check("mypy", *mypy, *TYPED_PYTHON)
        + check("tsc", "tsc", "--project", "daemon/query/export/web/assets")
    )


def tidy() -> Tally:
    return ruff() + in_parallel(clang_tidy, [f for f in all_files() if f.suffix == ".c"])
