"""Stops the threads of a program at a sampler's moments, and lets one run on under control.

Each thread gets a cpu-clock timer of its own, which sends it SIGSTOP after a random stretch of its
CPU time. So threads are stopped in proportion to the CPU that they use, at the instruction that the
timer interrupted. Interrupting from outside would instead find most threads where they sleep or are
preempted. No thread can block SIGSTOP, and the tracer takes it before it has any effect.

A Tracer belongs to the thread that made it. That thread must start no process, since it reaps all
of its own children."""

import ctypes
import fcntl
import os
import random
import signal
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from harness.host.keeper import descendants, thread_files
from judge.arch import cpu
from judge.stacks import NoTruth

LIBC = ctypes.CDLL(None, use_errno=True)
LIBC.ptrace.argtypes = [ctypes.c_long] * 2 + [ctypes.c_void_p] * 2
CONT, GETREGSET, SETREGSET, SEIZE, INTERRUPT = 7, 0x4204, 0x4205, 0x4206, 0x4207
POKEUSER, SINGLESTEP = 6, 9
FOLLOW_FORK_VFORK_CLONE_EXEC = 0x1E
EVENT_EXEC, NT_PRSTATUS = 4, 1
WAIT_FLAGS = 0x4000_0000 | 0x2000_0000  # __WALL | __WNOTHREAD
PERF_REFRESH, PERF_PERIOD, PERF_CLOEXEC = 0x2402, 0x4008_2404, 8
F_SETOWN_EX, F_OWNER_TID, PR_SET_NAME = 15, 0, 15
MIN_PERIOD_NS = 50_000
POLL_S = 0.001
ALL_BITS = (1 << 64) - 1


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def ptrace(request: int, tid: int, address: int = 0, data: int = 0) -> None:
    checked(LIBC.ptrace(request, tid, address, data))


def move_registers(request: int, tid: int, registers: cpu.UserRegisters) -> cpu.UserRegisters:
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
    ptrace(request, tid, NT_PRSTATUS, ctypes.addressof(vector))
    return registers


def registers_of(tid: int) -> cpu.UserRegisters:
    return move_registers(GETREGSET, tid, cpu.UserRegisters())


def replace_in_registers(tid: int, new_values: dict[int, int]) -> None:
    registers = registers_of(tid)
    for name in cpu.REGISTER_NAMES:
        value = getattr(registers, name)
        setattr(registers, name, new_values.get(value, value))
    move_registers(SETREGSET, tid, registers)


def trap(address: int) -> int:
    """An address that stops a thread that jumps to it. The tracer then moves it to the real one."""
    return address | cpu.TRAP_BITS


def leave_trap(tid: int) -> bool:
    """For a thread that has a SIGSEGV: undoes the trap, if one was the cause."""
    registers = registers_of(tid)
    if registers.pc != trap(registers.pc):
        return False
    registers.pc &= ALL_BITS ^ cpu.TRAP_BITS
    move_registers(SETREGSET, tid, registers)
    return True


def open_timer(tid: int) -> int:
    # A struct perf_event_attr for the software event cpu-clock, disabled.
    attributes = struct.pack("IIQQQQQ", 1, 64, 0, MIN_PERIOD_NS, 0, 0, 1).ljust(64, b"\0")
    others = map(ctypes.c_long, (tid, -1, -1, PERF_CLOEXEC))
    timer = checked(LIBC.syscall(cpu.PERF_EVENT_OPEN, attributes, *others))
    fcntl.fcntl(timer, F_SETOWN_EX, struct.pack("ii", F_OWNER_TID, tid))
    fcntl.fcntl(timer, fcntl.F_SETSIG, signal.SIGSTOP)
    fcntl.fcntl(timer, fcntl.F_SETFL, os.O_ASYNC)
    return timer


class Tracer:
    def __init__(self, pid: int, mean_gap_s: float, seed: str) -> None:
        """Follows that process and its descendants."""
        self.pid, self.mean_gap_s, self.random = pid, mean_gap_s, random.Random(seed)
        self.timers: dict[int, int] = {}
        self.due: list[int] = []  # Threads that their timer has stopped.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        tried: set[int] = set()
        while new := set(self.threads()) - tried:
            tried |= new
            for tid in new:
                # It may have ended, or be traced already because its parent is.
                with suppress(ProcessLookupError, PermissionError):
                    ptrace(SEIZE, tid, 0, FOLLOW_FORK_VFORK_CLONE_EXEC)
                    self.set_timer(tid)

    def threads(self) -> Iterator[int]:
        for pid in [self.pid, *descendants(self.pid)]:
            yield from thread_files(pid, "comm")

    def close(self) -> None:
        """The threads go on by themselves once the tracer's thread has ended."""
        for timer in self.timers.values():
            os.close(timer)
        for pid in [self.pid, *descendants(self.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)  # This discards a SIGSTOP that is on its way.

    def set_timer(self, tid: int) -> None:
        if tid not in self.timers:
            self.timers[tid] = open_timer(tid)
        period_ns = MIN_PERIOD_NS + int(1e9 * self.random.expovariate(1 / self.mean_gap_s))
        fcntl.ioctl(self.timers[tid], PERF_PERIOD, struct.pack("Q", period_ns))
        fcntl.ioctl(self.timers[tid], PERF_REFRESH, 1)

    def end_stop(self, tid: int) -> None:
        """Threads whose timers rang meanwhile go on too. They may have been spinning for this one,
        as they would not have without the judge."""
        while event := self.next_event(0):
            self.pass_on(*event)
        self.due.append(tid)
        self.resume_due()

    def resume_due(self) -> None:
        while self.due:
            self.resume(self.due.pop())

    def resume(self, tid: int) -> None:
        with suppress(ProcessLookupError):
            self.set_timer(tid)
            ptrace(CONT, tid)

    def next_event(self, deadline: float) -> tuple[int, int] | None:
        """A thread and its wait status. There is no waitpid() with a time limit, and another of our
        threads may take the SIGCHLD, so this polls too."""
        start = time.monotonic()
        while not (event := os.waitpid(-1, WAIT_FLAGS | os.WNOHANG))[0]:
            if (now := time.monotonic()) > deadline:
                return None
            signal.sigtimedwait([signal.SIGCHLD], min(POLL_S + (now - start) / 4, 0.01))
        return event

    def pass_on(self, tid: int, status: int) -> None:
        """Deals with an event that nobody is waiting for."""
        if not os.WIFSTOPPED(status):
            if tid in self.timers:
                os.close(self.timers.pop(tid))
            return
        number = 0 if status >> 16 else os.WSTOPSIG(status)
        if number == signal.SIGSTOP:
            self.due.append(tid)
            return
        with suppress(ProcessLookupError):
            if tid not in self.timers:
                self.set_timer(tid)
            # A trap that was copied, as by fork() or setjmp(), can be met at any later time.
            is_trap = number == signal.SIGSEGV and leave_trap(tid)
            ptrace(CONT, tid, 0, 0 if is_trap else number)

    def next_stop(self, limit_s: float) -> int:
        """Returns a thread that its timer has stopped."""
        deadline = time.monotonic() + limit_s
        while not self.due:
            if not (event := self.next_event(deadline)):
                raise TimeoutError(f"the program has used no CPU for {limit_s} s")
            self.pass_on(*event)
        return self.due.pop(0)

    def wait_for(self, tid: int, deadline: float, frees_others: bool) -> int | None:
        """Returns the thread's next wait status. Other threads stay where their timers stop them,
        unless this thread may need one of them, such as the holder of a lock."""
        while True:
            if frees_others:
                self.resume_due()
            if not (event := self.next_event(deadline)):
                return None
            if event[0] != tid:
                self.pass_on(*event)
            elif os.WIFSTOPPED(event[1]):
                return event[1]
            else:
                self.pass_on(*event)
                raise NoTruth("the thread ended")

    def wake_in_place(self, tid: int, waker: str) -> None:
        """Wakes a stopped thread, which stops again before it has run an instruction of its own.
        The tracer has that name meanwhile."""
        ptrace(INTERRUPT, tid)
        LIBC.prctl(PR_SET_NAME, waker.encode())
        try:
            ptrace(CONT, tid)
        finally:
            LIBC.prctl(PR_SET_NAME, b"judge")
        self.wait_for(tid, float("inf"), False)

    def run_to_trap(self, tid: int, limit_s: float) -> bool:
        """Lets a stopped thread run until it jumps to a trap(), or else for that long. Afterwards
        it is stopped again."""
        return self.run_until(tid, limit_s, lambda s: s >> 8 == signal.SIGSEGV and leave_trap(tid))

    def run_until(self, tid: int, limit_s: float, is_goal: Callable[[int], bool]) -> bool:
        """`is_goal` is given each wait status."""
        start = time.monotonic()
        ptrace(CONT, tid)
        is_late = False
        while True:
            status = self.wait_for(tid, start + min(limit_s, 0.02), False)
            status = status or self.wait_for(tid, start + limit_s, True)
            if not status:
                is_late = True
                ptrace(INTERRUPT, tid)
                status = self.wait_for(tid, float("inf"), True)
            assert status
            if status >> 16 == EVENT_EXEC:
                raise NoTruth("the thread called exec")
            if is_goal(status):
                return True
            if is_late and status >> 16:
                return False
            ptrace(CONT, tid, 0, 0 if status >> 16 else os.WSTOPSIG(status))

    def step(self, tid: int) -> cpu.State:
        """Has a stopped thread run one instruction, which must not be a system call."""
        ptrace(SINGLESTEP, tid)
        if not os.WIFSTOPPED(status := os.waitpid(tid, WAIT_FLAGS)[1]):
            self.pass_on(tid, status)
            raise NoTruth("the thread ended")
        if (number := os.WSTOPSIG(status)) != signal.SIGTRAP:
            # A fault comes again when the thread goes on. Any other signal is sent again.
            if number not in (signal.SIGSEGV, signal.SIGFPE, signal.SIGBUS):
                checked(LIBC.syscall(cpu.TKILL, tid, number))
            raise NoTruth("the thread got a signal")
        # After an instruction that loads the flags, the kernel takes this one for the program's.
        if (registers := registers_of(tid)).eflags & cpu.STEP_FLAG:
            registers.eflags ^= cpu.STEP_FLAG
            move_registers(SETREGSET, tid, registers)
        return registers.state()

    def run_to(self, tid: int, address: int, limit_s: float) -> cpu.State:
        """Lets a stopped thread run to a breakpoint in the processor, which changes no memory."""
        ptrace(POKEUSER, tid, cpu.BREAKPOINT_ADDRESS, address)
        ptrace(POKEUSER, tid, cpu.BREAKPOINT_CONTROL, 1)
        try:
            if not self.run_until(tid, limit_s, lambda status: status >> 8 == signal.SIGTRAP):
                raise NoTruth("a frame did not return")
            return registers_of(tid).state()
        finally:
            ptrace(POKEUSER, tid, cpu.BREAKPOINT_CONTROL, 0)

    def run_handler(self, tid: int, pid: int, number: int, limit_s: float) -> None:
        """Has a stopped thread handle a signal, and stops it again where it was."""
        registers = registers_of(tid)
        registers.pc = trap(registers.pc)
        move_registers(SETREGSET, tid, registers)
        checked(LIBC.syscall(cpu.TGKILL, pid, tid, number))
        if not self.run_to_trap(tid, limit_s):
            raise NoTruth("a signal handler did not return")
