import tempfile

import pytest

from harness import BUILD
from harness.workloads import build_workload


@pytest.fixture
def profd(daemon):
    """It knows every waker, however often the tests beside this one switch."""
    return daemon.start(max_wakeups="none")


@pytest.fixture
def reasons(spawn):
    """reasons(*roles) starts tests/workloads/waits/reasons.c, which waits for go()."""
    # /tmp may be in memory, where nothing waits for a disk.
    with tempfile.NamedTemporaryFile(dir=BUILD) as file:
        yield lambda *roles: spawn(build_workload("waits/reasons"), file.name, *roles)


@pytest.fixture
def storm(spawn_ready):
    """Two processes on one CPU that do nothing but wake each other, from go() on."""
    command = ["sh", "-c", 'echo ready; exec "$0" 0 0', build_workload("waits/ping_pong")]
    process = spawn_ready(*command)
    process.popen.stdin.write(b"1000000000\n")
    return process
