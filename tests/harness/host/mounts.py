"""Mounts that exist only in a mount namespace of the test's own, and go with its processes."""

import contextlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from harness.daemon import Daemon
from harness.profctl import run
from harness.waiting import wait_until
from harness.workloads import Process, build_workload

CHUNK_BYTES = 1 << 20


class Disk:
    """A tmpfs, reached at `path` through the process that holds its namespace."""

    def __init__(self, mount_point: Path, n_bytes: int) -> None:
        mount_point.mkdir()
        script = f'mount -t tmpfs -o size={n_bytes},mode=755 none "$0" && echo mounted && read x'
        command = ["unshare", "--mount", "sh", "-c", script, mount_point]
        self.holder = Process(*command, stdout=subprocess.PIPE)
        assert self.holder.popen.stdout
        with self.holder.popen.stdout as said:
            assert said.readline() == b"mounted\n"
        self.path = Path(f"/proc/{self.holder.pid}/root{mount_point}")
        self.mount = ["nsenter", "--mount", "--target", self.holder.pid, "mount", mount_point]

    def close(self) -> None:
        self.holder.kill()

    def remount(self, mode: str) -> None:
        """That fails while a file is open for writing."""
        command = [*self.mount, "-o", f"remount,{mode}"]
        wait_until(lambda: run(*command, status=None).returncode == 0, f"a remount {mode}")

    def free_bytes(self) -> int:
        room = os.statvfs(self.path)
        return room.f_bavail * room.f_frsize

    def fill(self, leaving: int = 0) -> None:
        with contextlib.suppress(OSError), (self.path / "ballast").open("ab") as file:
            n_bytes = self.free_bytes() - leaving + (0 if leaving else CHUNK_BYTES)
            for done in range(0, n_bytes, CHUNK_BYTES):
                file.write(bytes(min(CHUNK_BYTES, n_bytes - done)))

    def empty(self) -> None:
        (self.path / "ballast").unlink()


class StallingMount:
    """A FUSE mount at `path` that shows the folder `back`, and stops answering when told to.
    What waits for it cannot be killed, so close() it before anything else is ended."""

    def __init__(self, folder: Path) -> None:
        self.back, self.path = folder / "back", folder / "mount"
        self.back.mkdir()
        self.path.mkdir()
        command = [build_workload("stalling_mount", "-lfuse3"), self.back, self.path]
        self.server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.processes: list[Process] = []
        self.mend()

    def stall(self, requests: str = "all") -> None:
        """Or "reads". It lasts until mend(), and two minutes at most."""
        assert self.server.stdin and self.server.stdout
        self.server.stdin.write(f"{requests}\n")
        assert self.server.stdout.readline() == f"{requests}\n"

    def mend(self) -> None:
        self.stall("none")

    def close(self) -> None:
        self.server.communicate()
        for process in self.processes:
            process.kill()

    def add(self, file: Path, name: str) -> Path:
        shutil.copy(file, self.back / name)
        return self.path / name

    def start(self, program: Path, name: str, *arguments: object) -> Process:
        """Runs a copy of a workload from the mount, which must be answering, until close(). It
        has been loaded and waits for go(), so it can run during a stall."""
        path = self.add(program, name)
        self.processes.append(process := Process(*self.wrapper(), path, *arguments))
        proc = Path(f"/proc/{process.pid}")
        wait_until(
            lambda: (proc / "exe").readlink() == path and "pipe" in (proc / "wchan").read_text(),
            f"{name} to wait",
        )
        return process

    def wrapper(self) -> list[str]:
        """Words that, put before a command, start it where the mount can be seen."""
        return ["nsenter", "--mount", "--target", str(self.server.pid)]

    def show_to(self, daemon: Daemon) -> None:
        """For a daemon that is yet to start, and whose settings name paths on the mount."""
        script = self.path.with_name("profd-beside-mount")
        words = shlex.join([*self.wrapper(), str(daemon.program)])
        script.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        script.chmod(0o755)
        daemon.program = script


class Overlay:
    """A container's view of an image, at `path`, for the commands that are started by wrapper()."""

    def __init__(self, folder: Path, image: Path) -> None:
        self.path, self.upper = folder / "merged", folder / "upper"
        for part in (self.path, self.upper, folder / "work"):
            part.mkdir(parents=True)
        self.options = f"lowerdir={image},upperdir={self.upper},workdir={folder}/work"

    def wrapper(self) -> list[str]:
        script = 'mount -t overlay -o "$0" overlay "$1" && shift && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, self.options, str(self.path)]
