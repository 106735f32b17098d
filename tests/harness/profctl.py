"""Runs profctl and reads its answers."""

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from harness import BUILD
from harness.results.folded import Folded
from harness.waiting import TIMEOUT_S, wait_until

Json = dict[str, Any]
Result = subprocess.CompletedProcess[str]
CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE}


def expect_status(done: Result, status: int | None) -> Result:
    """None stands for any status but that of a crash."""
    assert done.returncode == status or (status is None and -done.returncode not in CRASHES), (
        f"{done.args} exited with {done.returncode}, not {status}:\n{done.stdout}{done.stderr}"
    )
    return done


def run(*command: object, status: int | None = 0, **options: Any) -> Result:
    """Runs a command, which must exit with `status` unless that is None."""
    options = {"stdin": subprocess.DEVNULL, "timeout": 2 * TIMEOUT_S, **options}
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    return expect_status(done, status)


def profctl(*arguments: object, status: int | None = 0, **options: Any) -> Result:
    """profctl with no daemon to find: a real one on this machine is never reached."""
    options.setdefault("env", {**os.environ, "PROFD_SOCKET": "/nonexistent/profd.sock"})
    return run(BUILD / "profctl", *arguments, status=status, **options)


def record(*command: object, frequency: int = 199, unwind: str = "auto") -> Folded:
    options = ["--frequency", frequency, "--unwind", unwind, "--format", "folded"]
    return Folded(profctl("record", *options, "--", *command).stdout)


def read_dir(folder: Path, *arguments: object) -> Folded:
    return Folded(profctl("--dir", folder, "dump", "--format", "folded", *arguments).stdout)


class Client:
    """The questions that tests ask of a daemon, wherever it runs."""

    def ctl(self, *arguments: object, status: int | None = 0) -> Result:
        raise NotImplementedError

    def status(self) -> Any:
        return json.loads(self.ctl("status", "--format", "json").stdout)

    def target(self, name: str) -> Json:
        targets: dict[str, Json] = {t["name"]: t for t in self.status()["targets"]}
        return targets[name]

    def last_slot(self, name: str) -> int:
        """-1 while there is none."""
        last = self.target(name)["last_slot"]
        return -1 if last is None else int(last)

    def state(self, name: str) -> str:
        return str(self.target(name)["state"])

    def samples(self, name: str) -> int:
        return int(self.target(name)["samples"])

    def timeline(self, name: str, slots: str = "0-") -> list[Json]:
        return list(
            json.loads(self.ctl("timeline", name, "--slots", slots, "--format", "json").stdout)
        )

    def folded(self, name: str, *options: object, slots: str = "0-") -> Folded:
        return Folded(
            self.ctl("dump", name, "--slots", slots, "--format", "folded", *options).stdout
        )

    def finish(self, name: str) -> Folded:
        """Ends a recording, which puts its last slot on disk, and returns all of it."""
        self.ctl("disable", name)
        return self.folded(name)

    def wait_state(self, name: str, state: str) -> None:
        wait_until(lambda: self.state(name) == state, f"{name} to be {state}")

    def wait_slot(self, name: str, number: int) -> None:
        wait_until(lambda: self.last_slot(name) >= number, f"slot {number} of {name}")

    def wait_for_frame(self, name: str, frame: str) -> None:
        self.wait_slot(name, 0)
        wait_until(lambda: self.folded(name).count(frame), f"{frame} in a stack of {name}")

    def wait_more_slots(self, name: str, n_slots: int) -> int:
        """Returns the number of the slot that it waited for."""
        number = self.last_slot(name) + n_slots
        self.wait_slot(name, number)
        return number

    def wait_more_samples(self, name: str, n_samples: int) -> None:
        goal = self.samples(name) + n_samples
        wait_until(lambda: self.samples(name) >= goal, f"{n_samples} samples of {name}")
