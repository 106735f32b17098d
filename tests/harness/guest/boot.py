"""Boots the qemu guest once and runs shell commands in it, through tests/guest/agent.sh."""

import base64
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from harness import TESTS
from harness.profctl import Client, Result, expect_status

BOOT_TIMEOUT_S = 600
LIFETIME_S = 3600
# The cases of tests/cases that also run here, under the installed unit's sandboxing.
GUEST_CASES = ("private-namespace", "short-lived-children", "binary-replaced")
SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"


class Guest(Client):
    def __init__(self, payload: Path, scratch: Path, **variables: str) -> None:
        """`payload` becomes /test in the guest. The variables are for guest.sh."""
        self.variables = variables
        shutil.copy(TESTS / "guest/agent.sh", payload / "test.sh")
        self.path = scratch / "guest.sock"
        self.command = [str(TESTS / "guest/guest.sh"), str(payload)]

    def __enter__(self) -> "Guest":
        env = {**os.environ, "GUEST_SOCKET": str(self.path), "GUEST_TIMEOUT": str(LIFETIME_S)}
        env.update(self.variables)
        with socket.create_server(str(self.path), family=socket.AF_UNIX) as listener:
            self.qemu = subprocess.Popen(self.command, env=env, process_group=0)
            listener.settimeout(1)
            while True:
                try:
                    connection, _ = listener.accept()
                    break
                except TimeoutError:
                    assert self.qemu.poll() is None, "guest.sh ended before qemu started"
        with connection:
            connection.settimeout(BOOT_TIMEOUT_S)
            self.channel = connection.makefile("rwb")
        try:
            assert self.channel.readline() == b"ready\n", "the guest did not boot"
        except BaseException:
            os.killpg(self.qemu.pid, signal.SIGTERM)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.channel.close()  # The agent then ends, and the guest powers off.
        try:
            self.qemu.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(self.qemu.pid, signal.SIGTERM)
            self.qemu.wait()

    def sh(self, script: str, status: int | None = 0) -> Result:
        """Runs a script under `bash -e`, as root, in /test."""
        self.channel.write(script.encode() + b"\0")
        self.channel.flush()
        answer = self.channel.readline()
        assert answer, f"the guest died while it ran: {script}"
        code, out, err = answer.split(b",")
        stdout, stderr = (base64.b64decode(text).decode(errors="replace") for text in (out, err))
        return expect_status(subprocess.CompletedProcess(script, int(code), stdout, stderr), status)

    def ctl(self, *arguments: object, status: int | None = 0) -> Result:
        return self.sh(shlex.join(["profctl", *map(str, arguments)]), status)

    def unit_property(self, unit: str, name: str) -> str:
        return self.sh(f"systemctl show --value -p {name} {unit}").stdout.strip()
