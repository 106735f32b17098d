"""Looks at a target's folder from outside."""

import re
from pathlib import Path

from harness import BUILD
from harness.profctl import run


def packs(folder: Path) -> list[range]:
    """The slots of each pack, in order."""
    names = [re.fullmatch(r"pack-(\d+)-(\d+)\.profile", file.name) for file in folder.iterdir()]
    return sorted((range(int(n[1]), int(n[2]) + 1) for n in names if n), key=lambda r: r.start)


def pack_root(root: Path) -> None:
    """Packs all slots now. No daemon may be using the root."""
    run(BUILD / "tests/tools/pack-root", root)
