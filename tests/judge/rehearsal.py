"""The reference for a program that has no CFI at all.

Its outermost frames, such as main(), never return, so running on cannot find their callers. They
can be seen being called, though. A short rehearsal of the program is run one instruction at a time,
and each call is noted. At a real stop, the thread runs on until it has returned to one of those
calls, at the same depth and with the same return addresses above it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import closing
from functools import cache

from judge.arch import cpu
from judge.native import add_frames, frames, walk_by_cfi
from judge.space import Space
from judge.stacks import Truth
from judge.tracer import CONT, Tracer, leave_trap, ptrace, registers_of, trap

TRACE_ME, SINGLE_STEP = 0, 9
MAX_DEPTH = 4  # Deeper calls run at full speed.
# A return address, and how far below the first stack pointer it lies. The program must not be
# position-independent.
Call = tuple[int, int]


@cache
def rehearse(command: tuple[str, ...]) -> dict[Call, set[tuple[Call, ...]]]:
    """For each call, the chains of calls under which it was made, innermost first."""
    chains: dict[Call, set[tuple[Call, ...]]] = {}
    with (
        subprocess.Popen(
            command,
            env={"LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: ptrace(TRACE_ME, 0),
        ) as process,
        closing(Space(process.pid)) as space,
    ):
        open_calls: tuple[Call, ...] = ()
        top, before = 0, None
        while os.WIFSTOPPED(status := os.waitpid(process.pid, 0)[1]):
            if status >> 8 != signal.SIGTRAP and not leave_trap(process.pid):
                break
            state = registers_of(process.pid).state()
            top = top or state.sp
            while open_calls and open_calls[0][1] > top - state.sp:
                open_calls = open_calls[1:]
            if before and (address := cpu.return_address_of_step(before, state, space.word)):
                call = (address, top - state.sp)
                chains.setdefault(call, set()).add(open_calls)
                open_calls = (call, *open_calls)
            is_deep = len(open_calls) > MAX_DEPTH
            if is_deep:
                address, depth = open_calls[0]
                space.set_word(top - depth, trap(address))
            before = None if is_deep else state
            ptrace(CONT if is_deep else SINGLE_STEP, process.pid)
        process.kill()
        assert status == 0, f"the rehearsal of {command} ended with the status {status:#x}"
    return chains


class Rehearsed:
    def __init__(self, *command: str) -> None:
        self.command = command

    def walk(self, space: Space, state: cpu.State) -> list[cpu.State]:
        """As walk_by_cfi()."""
        top = space.first_sp()

        def stands(chain: Sequence[Call]) -> bool:
            return all(space.word(top - depth) == address for address, depth in chain)

        call = (state.pc, top - cpu.slot_just_left(state.sp))
        known = () if state.is_interrupted else rehearse(self.command).get(call, ())
        if len(chains := list(filter(stands, known))) != 1:
            return walk_by_cfi(space, state)
        callers = (
            cpu.State(pc, {cpu.SP: top - depth + cpu.WORD}, False) for pc, depth in chains[0]
        )
        return [state, *callers]

    def __call__(self, tracer: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
        add_frames(truth, space, frames(tracer, space, leaf, self.walk))
