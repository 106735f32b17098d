"""Reads what `profctl waits` says."""

import json
from pathlib import Path

from harness.profctl import Client, Json
from harness.waiting import wait_until


def wait_until_asleep(pid: int, n_threads: int) -> None:
    def is_still() -> bool:
        tasks = Path(f"/proc/{pid}/task").glob("*/stat")
        # The state follows the thread's name, which may have spaces.
        return [t.read_text().rpartition(") ")[2][0] for t in tasks] == ["S"] * n_threads

    wait_until(is_still, "every thread to block")


def lost_waits_s(timeline: list[Json]) -> float:
    """The most that the lost samples of waits/split can stand for, whose waits are at most 60 ms.
    Some kernels hide the end of a wait now and then."""
    n_lost = sum(slot["lost"] for slot in timeline)
    assert n_lost < 30
    return 0.06 * float(n_lost)


class Waits:
    def __init__(self, client: Client, name: str, *options: object, slots: str = "0-") -> None:
        command = ["waits", name, "--slots", slots, "--format", "json", *options]
        self.rows: list[Json] = json.loads(client.ctl(*command).stdout)

    def where(self, **cells: object) -> list[Json]:
        return [row for row in self.rows if all(row[key] == cells[key] for key in cells)]

    def seconds(self, **cells: object) -> float:
        return float(sum(row["time_s"] for row in self.where(**cells)))

    def longest(self, **cells: object) -> Json:
        rows = self.where(**cells)
        assert rows, f"no wait with {cells} in {self}"
        return max(rows, key=lambda row: float(row["time_s"]))

    def __repr__(self) -> str:
        keys = ("time_s", "reason", "state", "thread", "waker", "path")
        return "\n".join(" ".join(str(row[key]) for key in keys) for row in self.rows)
