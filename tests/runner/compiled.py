"""The two builds, and the unit tests and fuzzers that they make."""

import re
import tempfile
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from runner import progress
from runner.tally import BUILD, SOURCE, Tally, capture, check, failed, in_parallel

# One build serves both the sanitized unit tests and the fuzzers.
SANITIZED = BUILD / "sanitize"
# Bounded by runs and not by time, so that every machine tries as many inputs.
FUZZ_OPTIONS = ["-seed=1", "-runs=20000", "-timeout=60"]


def build(folder: Path, *options: str) -> Tally:
    name = f"building {folder.relative_to(SOURCE)}/"
    succeeded, output = capture("cmake", "-S", SOURCE, "-B", folder, "-DPROFD_TESTS=ON", *options)
    if not succeeded:
        return failed(name, output)
    messages = []
    with Popen(["cmake", "--build", folder], stdout=PIPE, stderr=STDOUT, errors="replace") as ninja:
        for line in ninja.stdout or ():
            if step := re.match(r"\[(\d+/\d+)\]", line):
                progress.set_state(f"compiling {step[1]}")
            else:
                messages.append(line)
    return failed(name, "".join(messages)) if ninja.returncode else Tally()


def build_plain() -> Tally:
    return build(BUILD, "-DPROFD_WERROR=ON")


@cache
def build_sanitized() -> Tally:
    return build(
        SANITIZED,
        "-DCMAKE_C_COMPILER=clang",
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -gdwarf-4",
        "-DPROFD_SANITIZE=ON",
        "-DPROFD_FUZZ=ON",
    )


def run_cmocka(program: Path) -> Tally:
    name = str(program.relative_to(SOURCE))
    succeeded, output = capture(program)

    def tests(verdict: str) -> list[str]:
        return re.findall(rf"^\[ +{verdict} +\] (\w+)$", output, re.MULTILINE)

    # cmocka names a skipped test twice: as it runs, and in its summary.
    skips = [f"{name}: {test}" for test in sorted(set(tests("SKIPPED")))]
    tally = Tally(passed=len(tests("OK")), skips=skips)
    if not succeeded or not (tally.passed or skips):
        tally += failed(name, output)
    return tally


def run_unit_tests(folder: Path) -> Tally:
    top = SOURCE / "tests/unit"
    sources = sorted(source.relative_to(top) for source in top.rglob("test_*.c"))
    programs = [folder / f"tests/unit/{s.parts[0]}_{s.stem}" for s in sources]
    return in_parallel(run_cmocka, programs)


def run_fuzzer(source: Path) -> Tally:
    program = SANITIZED / "tests/fuzz" / source.stem
    seeds = SOURCE / "tests/fuzz/seeds" / source.stem.removeprefix("fuzz_")
    # libFuzzer writes to the first folder that it is given, so that one is a scratch folder.
    with tempfile.TemporaryDirectory() as found:
        corpus = [found, str(seeds)] if seeds.is_dir() else [found]
        return check(source.stem, program, *FUZZ_OPTIONS, f"-artifact_prefix={program}-", *corpus)


def unit() -> Tally:
    return run_unit_tests(BUILD)


def sanitize() -> Tally:
    built = build_sanitized()
    return built if built.failures else run_unit_tests(SANITIZED)


def fuzz() -> Tally:
    built = build_sanitized()
    sources = sorted(SOURCE.glob("tests/fuzz/**/fuzz_*.c"))
    return built if built.failures else in_parallel(run_fuzzer, sources)
