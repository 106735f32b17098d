"""A private profd, with its own settings, root and socket in one folder."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import BUILD
from harness.host.keeper import children, thread_files
from harness.profctl import Client, Json, Result, profctl
from harness.waiting import TIMEOUT_S, wait_until

PROGRAMS = {
    "plain": BUILD / "profd",
    "asan": BUILD / "asan/profd",
    "tsan": BUILD / "tsan/profd",
    "runtimes": BUILD / "runtimes/profd",  # With those of tests/runtimes.
}
# How each sanitizer starts a report.
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")
PLAIN_MALLOC = {"G_SLICE": "always-malloc"}
CPUCLOCK_SCHED = 2  # As clock_getcpuclockid() makes the id of a process's clock.
HELPER_CRASH = "profd-elf crashed"


class Daemon(Client):
    def __init__(self, folder: Path, build: str = "plain") -> None:
        self.root = folder / "root"
        self.socket = folder / "profd.sock"
        self.config = folder / "profd.yaml"
        self.log_path = folder / "profd.log"
        self.program = PROGRAMS[build]
        self.helpers_may_crash = False
        self.process: subprocess.Popen[bytes] | None = None
        self.configure()

    def close(self) -> None:
        """Stops it, and reads the log for a report from a run that the test itself killed."""
        try:
            self.stop()
        finally:
            print(log := self.log())
        assert not SANITIZER_REPORT.search(log), f"a sanitizer reported:\n{log}"
        assert self.helpers_may_crash or HELPER_CRASH not in log, log

    def configure(self, **settings: object) -> None:
        """Writes the settings file. Slots are short, a nearly full disk deletes nothing, and what
        debug packages the machine has does not matter."""
        settings = {
            "root_path": str(self.root),
            "socket": str(self.socket),
            "slot_duration": "250ms",
            "retention": {"min_free": "1MiB"},
            "debug_dirs": [],
            **settings,
        }
        self.config.write_text("".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items()))

    def start(self, **settings: object) -> "Daemon":
        """With no settings, the file stays as it is."""
        if settings:
            self.configure(**settings)
        command = [str(self.program), "--config", str(self.config)]
        # GLib before 2.76 has an allocator of its own, into which no sanitizer sees.
        env = {**os.environ, **({} if self.program == PROGRAMS["plain"] else PLAIN_MALLOC)}
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
            )
        wait_until(self.answers, "profd to answer")
        return self

    def answers(self) -> bool:
        assert self.process and self.process.poll() is None, f"profd exited:\n{self.log()}"
        try:
            return "error" not in self.call("org.varlink.service.GetInfo")
        except (FileNotFoundError, ConnectionError):
            return False

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Fails if the daemon had crashed, or does not end cleanly."""
        process, self.process = self.process, None
        if not process:
            return
        process.send_signal(how)
        try:
            status = process.wait(TIMEOUT_S)
        finally:
            process.kill()
        expected = -how if how == signal.SIGKILL else 0
        assert status == expected, f"profd exited with {status}:\n{self.log()}"

    def restart(self) -> None:
        self.stop()
        self.start()

    def reload(self) -> None:
        assert self.process
        self.process.send_signal(signal.SIGHUP)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps the daemon from running, as a host in trouble would."""
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def cpu_s(self) -> float:
        """With its helpers. Unlike `status`, asking costs it nothing."""
        assert self.process
        own_s = time.clock_gettime(~self.process.pid << 3 | CPUCLOCK_SCHED)
        running = [t for pid in self.helpers() for t in thread_files(pid, "schedstat").values()]
        return own_s + sum(int(text.split()[0]) for text in running) / 1e9 + self.helpers_cpu_s()

    def helpers(self) -> list[int]:
        assert self.process
        return children(self.process.pid)

    def helpers_cpu_s(self) -> float:
        """Of those that have ended."""
        assert self.process
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")

    def peak_bytes(self) -> int:
        """The most memory that it has had, with what BPF has now."""
        assert self.process
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        peak_kib = int(status.split("VmHWM:")[1].split()[0])
        return peak_kib * 1024 + int(self.status()["daemon"]["bpf_bytes"])

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def ctl(self, *arguments: object, status: int | None = 0, **options: Any) -> Result:
        return profctl("--socket", self.socket, *arguments, status=status, **options)

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(TIMEOUT_S)
        try:
            connection.connect(str(self.socket))
        except OSError:
            connection.close()
            raise
        return connection

    def call(self, method: str, **parameters: object) -> Json:
        """One Varlink call, made without profctl. Returns the whole reply."""
        with self.connect() as connection:
            connection.sendall(varlink_message(method=method, parameters=parameters))
            return varlink_replies(connection, 1)[0]

    def slot_files(self, name: str) -> list[Path]:
        return sorted((self.root / f"profile-{name}").glob("slot-*.profile"))


def varlink_message(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\0"


def varlink_replies(connection: socket.socket, n_replies: int) -> list[Json]:
    data = b""
    while data.count(b"\0") < n_replies:
        more = connection.recv(65536)
        if not more:
            raise ConnectionResetError(f"profd closed the connection after {data!r}")
        data += more
    return [json.loads(message) for message in data.split(b"\0")[:-1]]
