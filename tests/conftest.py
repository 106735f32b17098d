"""The fixtures that the tests share. Each undoes what it did."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from harness import BUILD, TESTS
from harness.daemon import Daemon
from harness.host.cgroups import new_cgroup
from harness.host.keeper import keep
from harness.outside.pythons import DEBIAN, VERSIONS, find_python
from harness.profctl import run
from harness.runtimes import JVM_VERSIONS, NODE_VERSIONS, ON_PATH, find_jvm, find_node
from harness.workloads import Process, build_workload

pytest_plugins = ["harness.statistical"]
STRANGER = 54321

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These change what profctl prints. readline sets COLUMNS unknown to os.environ.
for variable in ("COLUMNS", "NO_COLOR"):
    os.environ.pop(variable, None)
    os.unsetenv(variable)


def pytest_configure():
    keep()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(TESTS / "matrix"):
            item.add_marker("matrix")


def pytest_runtest_setup(item):
    in_guest = item.path.is_relative_to(TESTS / "guest")
    if os.geteuid() != 0 and not in_guest and not item.get_closest_marker("unprivileged"):
        pytest.skip("needs root, to load BPF programs")


def marked_build(node):
    marker = node.get_closest_marker("daemon_build")
    return marker.args[0] if marker else "asan"


def pytest_generate_tests(metafunc):
    """The two sanitizers exclude each other, so the matrix gives TSan's tests to ASan too."""
    if marked_build(metafunc.definition) == "tsan":
        builds = ["tsan", pytest.param("asan", marks=pytest.mark.matrix)]
        for name in {"daemon", "module_daemon"}.intersection(metafunc.fixturenames):
            metafunc.parametrize(name, builds, indirect=True)


def build_for(request):
    marked = getattr(request, "param", marked_build(request.node))
    return os.environ.get("PROFD_TEST_DAEMON", "plain" if "PROFD_BUILD" in os.environ else marked)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def folder():
    """A scratch folder that any user may enter, with a path short enough for a socket in it."""
    with scratch_folder() as path:
        yield path


@pytest.fixture
def daemon(folder, request):
    """A private profd that is not started yet. Its log is shown if the test fails."""
    with closing(Daemon(folder, build_for(request))) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def module_daemon(request):
    """The same, for all the tests of a file."""
    with scratch_folder() as path, closing(Daemon(path, build_for(request))) as daemon:
        yield daemon


@pytest.fixture
def profd(daemon):
    """A private profd, running."""
    return daemon.start()


@pytest.fixture
def spawn():
    """spawn(*command) starts a Process that is killed, with its children, after the test."""
    processes = []

    def start(*command, **options):
        processes.append(Process(*command, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture
def stolen_s():
    """stolen_s() is the CPU time that a hypervisor has taken from this machine during the test.
    The kernel charges that to no thread, while a timer may, so totals can differ by as much."""

    def since_boot_s():
        return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")

    before_s = since_boot_s()
    return lambda: since_boot_s() - before_s


@pytest.fixture
def spawn_ready(spawn):
    """Starts a program, and reads its first line."""

    def start(*command):
        process = spawn(*command, stdout=subprocess.PIPE)
        assert process.popen.stdout.readline() == b"ready\n"
        return process

    return start


@pytest.fixture
def busy(spawn):
    """A process that is using a core, in main;serve;hot."""
    return spawn(build_workload("busy"), 120).go()


@pytest.fixture
def recording(profd, busy):
    """A private profd that has recorded `busy` as the target "app" for a few slots, and goes on."""
    profd.ctl("enable", "app", "--pid", busy.pid, "--frequency", 499)
    profd.wait_more_samples("app", 200)
    profd.wait_slot("app", 2)
    return profd


@pytest.fixture
def as_stranger(folder):
    """as_stranger(*arguments, groups=[...]) runs profctl as a user who owns nothing."""
    # The build folder may lie where that user cannot reach.
    (folder / "bin").mkdir()
    for program in [BUILD / "profctl", *BUILD.glob("profd*")]:
        if program.is_file():
            shutil.copy(program, folder / "bin")

    def ctl(*arguments, groups=(), program="profctl", **options):
        ids = {"user": STRANGER, "group": STRANGER, "extra_groups": groups}
        return run(folder / "bin" / program, *arguments, cwd="/", **ids, **options)

    return ctl


@pytest.fixture
def unique_copy(folder):
    """unique_copy(program) copies it to a name that no other process on the machine has."""
    return lambda program: Path(shutil.copy(program, folder / f"w{secrets.token_hex(6)}"))


@pytest.fixture(scope="session")
def need_python():
    """need_python(version) is that interpreter."""

    def need(version):
        return find_python(version) or pytest.skip(
            f"needs a Python {version} other than Debian's own; run it under tests/with-tools"
        )

    return need


@pytest.fixture(
    scope="module", params=[DEBIAN, *(pytest.param(v, marks=pytest.mark.matrix) for v in VERSIONS)]
)
def python(request, need_python):
    """Each version of Python in turn."""
    return need_python(request.param)


@pytest.fixture(scope="session")
def need_jvm():
    """need_jvm(version) is that JVM, and need_jvm() the one on PATH."""
    return lambda version=ON_PATH: (
        find_jvm(version) or pytest.skip(f"needs JDK {version}; run it under tests/with-tools")
    )


@pytest.fixture(scope="session")
def need_node():
    """need_node(version) is that Node, and need_node() the one on PATH."""
    return lambda version=ON_PATH: (
        find_node(version) or pytest.skip(f"needs Node {version}; run it under tests/with-tools")
    )


def on_path_and(versions):
    return [ON_PATH, *(pytest.param(version, marks=pytest.mark.matrix) for version in versions)]


@pytest.fixture(scope="module", params=on_path_and(JVM_VERSIONS))
def jvm(request, need_jvm):
    """Each version of HotSpot in turn."""
    return need_jvm(request.param)


@pytest.fixture(scope="module", params=on_path_and(NODE_VERSIONS))
def node(request, need_node):
    """Each version of Node in turn."""
    return need_node(request.param)


@pytest.fixture
def cgroup():
    """A new, empty cgroup."""
    cgroup = new_cgroup() or pytest.skip("needs a writable cgroup2 file system")
    yield cgroup
    cgroup.remove()
