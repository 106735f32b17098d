"""Chooses the file for this processor."""

import importlib
import platform
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judge import x86_64 as cpu
else:
    cpu = importlib.import_module(f"judge.{platform.machine()}")

__all__ = ["cpu"]
