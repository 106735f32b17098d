"""Fixtures for both the system tests and the guest tests."""

import signal
import tempfile
from pathlib import Path

import pytest

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder():
    """A scratch folder that any user may enter, with a path short enough for a socket in it."""
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        Path(name).chmod(0o755)
        yield Path(name)
