"""A real systemd of our own, as a user's manager. It has its own cgroup, bus, units and /run."""

import os
from pathlib import Path

from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process

SYSTEMD = Path("/lib/systemd/systemd")
# In its mount namespace it finds only the unified hierarchy, and a host that systemd has booted.
START = """
    mount -t tmpfs none /run && mkdir -p /run/systemd/system &&
    mount -t tmpfs none /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup &&
    exec "$0" --user --log-target=console
"""


class UserManager:
    def __init__(self, folder: Path, wrapper: list[object]) -> None:
        self.units, runtime = folder / "units", folder / "run"
        self.units.mkdir()
        runtime.mkdir(mode=0o700)
        self.bus_address = f"unix:path={runtime}/bus"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(runtime),
            "SYSTEMD_UNIT_PATH": str(self.units),
            "SYSTEMD_GENERATOR_PATH": str(folder / "none"),
            "SYSTEMD_ENVIRONMENT_GENERATOR_PATH": str(folder / "none"),
            "DBUS_SESSION_BUS_ADDRESS": self.bus_address,
        }
        self.add("default.target", "Wants=dbus.socket dbus.service")
        self.add("dbus.socket", "[Socket]\nListenStream=%t/bus")
        bus = "dbus-daemon --session --address=systemd: --nofork --nopidfile"
        self.add("dbus.service", f"Requires=dbus.socket\n[Service]\nExecStart={bus}")
        self.command = [*wrapper, "unshare", "--mount", "sh", "-c", START, SYSTEMD]

    def add(self, name: str, text: str) -> None:
        """Before the start. `text` begins in the section [Unit]."""
        (self.units / name).write_text(f"[Unit]\nDefaultDependencies=no\n{text}\n")

    def __enter__(self) -> "UserManager":
        self.process = Process(*self.command, env=self.env)
        self.wait_for_bus()
        return self

    def wait_for_bus(self) -> None:
        ask = ["busctl", "--user", "status", "org.freedesktop.systemd1"]
        wait_until(lambda: run(*ask, env=self.env, status=None).returncode == 0, "systemd's bus")

    def __exit__(self, *exception: object) -> None:
        self.process.kill()

    def ctl(self, *arguments: str) -> str:
        return run("systemctl", "--user", *arguments, env=self.env).stdout.strip()
