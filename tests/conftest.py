"""Fixtures for both the system tests and the guest tests."""

import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def folder():
    """A scratch folder that any user may enter, with a path short enough for a socket in it."""
    with tempfile.TemporaryDirectory(prefix="profd-") as name:
        Path(name).chmod(0o755)
        yield Path(name)
