"""Asks the kernel which runtimes' walkers a daemon has loaded."""

import json
import re
from collections.abc import Callable


def loaded_walkers(sh: Callable[[str], str], pid: int) -> list[int]:
    """Their runtimes' numbers. sh(script) runs on the daemon's host, and returns the output."""
    # Other descriptors may close meanwhile. Type 3 is an array of programs.
    info = sh(f"cat /proc/{pid}/fdinfo/* 2>/dev/null || true")
    for_ticks, for_waits = (
        [
            entry["key"]
            for entry in json.loads(sh(f"bpftool --json map dump id {map_id}"))
            if isinstance(entry.get("value"), list)
        ]
        for map_id in re.findall(r"map_type:\t3\n(?:.*\n)*?map_id:\t(\d+)", info)
    )
    assert for_ticks == for_waits
    return [int(key[0], 16) for key in for_ticks]
