"""What the kernel says of the descriptors of a daemon that a test started."""

import re
from contextlib import suppress
from pathlib import Path

BPF_RING, BPF_TASK_STORAGE = 27, 29


def descriptors(pid: int) -> list[dict[str, str]]:
    found = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            found.append(dict(re.findall(r"^(\w+):\s*(.*)$", path.read_text(), re.MULTILINE)))
    return found


def bpf_map_id(pid: int, map_type: int) -> str:
    """Of its one map of that type."""
    (map_id,) = {d["map_id"] for d in descriptors(pid) if d.get("map_type") == str(map_type)}
    return map_id
