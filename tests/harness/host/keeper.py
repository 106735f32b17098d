"""Ends all that a run of the tests or the benchmark started, however that run ends.

`finally` blocks cannot promise that: SIGTERM and SIGKILL skip them, and a program that leaves its
process group is out of their reach. So keep() turns the run into three processes:

    front    the one that was started. It stays in the caller's process group.
    keeper   its child, in a group of its own, which a signal to the caller's group does not reach.
    worker   the keeper's child, back in the caller's group. It does the work.

The first two adopt every orphan below them. When any of the three ends, the nearest of the two that
is left ends its descendants, and removes the run's scratch folder and cgroups.
"""

import contextlib
import ctypes
import os
import secrets
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

SCRATCH = "PROFD_TEST_SCRATCH"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
SI_KERNEL = 0x80
# How long a program has, after SIGTERM, to clean up after itself.
GRACE_S = 3
LIBC = ctypes.CDLL(None)


def end_with_parent() -> None:
    LIBC.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))


def new_cgroup_name() -> str:
    """A name for a cgroup at the top of a hierarchy, by which the keeper knows it as this run's."""
    return f"{Path(os.environ[SCRATCH]).name}-{secrets.token_hex(4)}"


def thread_files(pid: int, name: str) -> dict[int, str]:
    """That file in /proc of each thread, but for those that end meanwhile."""
    texts = {}
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                texts[int(thread)] = Path(f"/proc/{pid}/task/{thread}/{name}").read_text()
    return texts


def children(pid: int) -> list[int]:
    return [int(child) for text in thread_files(pid, "children").values() for child in text.split()]


def descendants(pid: int) -> list[int]:
    return [each for child in children(pid) for each in (child, *descendants(child))]


def signal_descendants(*signals: signal.Signals) -> None:
    for pid in descendants(os.getpid()):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            for how in signals:
                os.kill(pid, how)


def has_children() -> bool:
    """Reaps those that have ended."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def remove_cgroups(prefix: str) -> None:
    for _, mount, kind, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
        for top in Path(mount).glob(f"{prefix}-*") if kind in ("cgroup", "cgroup2") else ():
            for path, _, _ in os.walk(top, topdown=False):
                os.rmdir(path)


def sweep(scratch: Path) -> None:
    signal_descendants(signal.SIGTERM, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_S
    while has_children():
        if time.monotonic() > deadline:
            signal_descendants(signal.SIGKILL)
        time.sleep(0.02)
    remove_cgroups(scratch.name)
    shutil.rmtree(scratch, ignore_errors=True)


def wait_for_end(child: int, awaited: set[signal.Signals]) -> int:
    """Returns the exit status for the run, once the child has ended or a signal asks to stop."""
    while True:
        info = signal.sigwaitinfo(awaited)
        if info.si_signo == signal.SIGINT and info.si_code == SI_KERNEL:
            continue  # Ctrl-C reaches the worker too, which then says how far it came.
        if info.si_signo != signal.SIGCHLD:
            return 128 + info.si_signo
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status


def watch(child: int, awaited: set[signal.Signals], scratch: Path) -> NoReturn:
    status = 1
    try:
        ended = wait_for_end(child, awaited)
        sweep(scratch)
        status = ended
    except OSError as error:
        os.write(2, f"Cannot clean up after the run: {error}\n".encode())
    os._exit(status)


def keep() -> None:
    """Returns in the worker, whose TMPDIR is the scratch folder. Call it before any thread starts.
    Inside a run that is kept already, it does nothing."""
    if SCRATCH in os.environ:
        return
    awaited: set[signal.Signals] = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGQUIT}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As nohup leaves it.
        awaited.add(signal.SIGHUP)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if "MAKELEVEL" in os.environ:
        end_with_parent()  # A make that is killed cannot pass the signal on.

    # Its name is short, since the paths of sockets lie under it.
    scratch = Path(tempfile.mkdtemp(prefix="profd-"))
    scratch.chmod(0o1777)
    callers_group = os.getpgrp()
    sys.stdout.flush()
    for group in (0, callers_group):
        LIBC.prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        if child := os.fork():
            watch(child, awaited, scratch)
        end_with_parent()
        os.setpgid(0, group)

    os.environ[SCRATCH] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
