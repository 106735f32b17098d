"""The suite fails when it should, and gives a second draw only where that is due."""

import signal

import pytest

from harness import TESTS
from harness.daemon import Daemon
from harness.waiting import TIMEOUT_S
from runner import pytests
from runner.tally import Tally

# Each test fails at its first draw, and all but one would pass at a second.
SAMPLE = """

import pytest
from harness.profctl import run

statistical = pytest.mark.statistical(chance=1e-3, why="a reckoning")
draws = []

@pytest.fixture
def first(request):
    draws.append(request.node.name)
    return draws.count(request.node.name) == 1

@pytest.fixture
def reported(first):
    yield
    assert not first

def test_unmarked(first):
    assert not first

@statistical
def test_unlucky(first):
    assert not first

@statistical
def test_wrong():
    assert False

@statistical
def test_exception(first):
    assert 1 / (not first)

@statistical
def test_crash(first):
    assert run("sh", "-c", f"kill -{11 * first} $$", status=None).returncode == 0

@statistical
def test_report_at_teardown(first, reported):
    assert not first

def test_skipped():
    pytest.skip("a reason")
"""


@pytest.fixture
def run_sample(folder, monkeypatch):
    def run(text, *options):
        monkeypatch.setattr(pytests, "BUILD", folder)
        (folder / "test_sample.py").write_text(text)
        where = ["-c", TESTS / "pytest.ini", "--rootdir", folder, "--noconftest"]
        return pytests.run_pytest("sample", *where, "-p", "harness.statistical", folder, *options)

    return run


def named(*tests):
    return [f"tests/test_sample.py::test_{test}" for test in tests]


@pytest.mark.unprivileged
def test_only_an_unlucky_statistical_test_passes_at_a_second_draw(run_sample):
    assert run_sample(SAMPLE, "--numprocesses=1") == Tally(
        passed=1,
        failures=named("unmarked", "wrong", "exception", "crash", "report_at_teardown"),
        skips=named("skipped: a reason"),
        drew_again=named("unlucky", "wrong"),
    )


@pytest.mark.unprivileged
@pytest.mark.parametrize(
    "text",
    [
        "import pytest\n@pytest.mark.statistical(chance=0.5, why='noise')\ndef test_it(): pass",
        "import os\ndef test_it(): os._exit(0)",
        "import absent",
    ],
    ids=["a chance that is too high", "pytest ends early", "a file that does not load"],
)
def test_a_run_that_is_not_whole_fails(run_sample, text):
    tally = run_sample(text)
    assert (tally.passed, len(tally.failures)) == (0, 1)


@pytest.mark.parametrize(("build", "sanitizer"), [("asan", "Address"), ("tsan", "Thread")])
def test_a_sanitizers_report_fails_even_a_test_that_kills_its_daemon(folder, build, sanitizer):
    daemon = Daemon(folder, build).start()
    process, daemon.process = daemon.process, None
    process.send_signal(signal.SIGSEGV)
    process.wait(TIMEOUT_S)
    with pytest.raises(AssertionError, match=f"{sanitizer}Sanitizer: SEGV"):
        daemon.close()
