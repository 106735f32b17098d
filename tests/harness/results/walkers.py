"""Asks the kernel which runtimes' walkers a daemon has loaded."""

import json
import re
from collections.abc import Callable

from harness.waiting import wait_until


def loaded_walkers(sh: Callable[[str], str], pid: int) -> list[int]:
    """Their runtimes' numbers. sh(script) runs on the daemon's host, and returns the output."""
    # Other descriptors may close meanwhile. Type 3 is an array of programs.
    info = sh(f"cat /proc/{pid}/fdinfo/* 2>/dev/null || true")
    map_ids = re.findall(r"map_type:\t3\n(?:.*\n)*?map_id:\t(\d+)", info)

    def read_both() -> list[list[int]]:
        """A walker may be added between the two readings."""
        for_ticks, for_waits = (
            [
                int(entry["key"][0], 16)
                for entry in json.loads(sh(f"bpftool --json map dump id {map_id}"))
                if isinstance(entry.get("value"), list)
            ]
            for map_id in map_ids
        )
        return [for_ticks, for_waits] if for_ticks == for_waits else []

    return wait_until(read_both, "the same walkers for ticks and for waits")[0]
