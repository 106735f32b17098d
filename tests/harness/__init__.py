"""What the system tests, the guest tests and the benchmark share."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SOURCE = TESTS.parent
BUILD = Path(os.environ.get("PROFD_BUILD", SOURCE / "build")).resolve()
# What tests compile goes here. Each of those that run side by side has its own.
WORKLOADS = BUILD / "workloads" / os.environ.get("PYTEST_XDIST_WORKER", "main")
