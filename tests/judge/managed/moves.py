"""Moves a stopped thread on, to where its runtime can describe it, and sees what it does meanwhile.

No trap is put on the stack, which the runtime's collector and exceptions read."""

from collections.abc import Iterator
from enum import Enum

from judge.arch import cpu
from judge.elfutils import unwinder_for
from judge.native import MAX_FRAMES, RETURN_S, caller_by_cfi, is_root
from judge.space import Space
from judge.stacks import NoTruth
from judge.tracer import Tracer

# After so many instructions with no call and no return, a thread is in the body of a loop.
MAX_STEPS = 300


class Move(Enum):
    CALL = "call"
    RETURN = "return"
    OTHER = "other"


def has_cfi(space: Space, state: cpu.State) -> bool:
    return unwinder_for(space).is_outermost(state.address) is not None


def native_run(space: Space, state: cpu.State) -> tuple[list[cpu.State], cpu.State | None]:
    """The frames from this one on that have CFI, and the one that follows unless they are all."""
    states: list[cpu.State] = []
    while len(states) < MAX_FRAMES:
        if is_root(space, state):
            return [*states, state], None
        if not has_cfi(space, state) and not space.is_signal_return(state.pc):
            return states, state
        states.append(state)
        state = caller_by_cfi(space, state)
    raise NoTruth("the stack is too deep")


def caller_by_frame_pointer(space: Space, fp: int) -> cpu.State:
    """Only for a frame that is known to be complete."""
    registers = {cpu.FP: space.word(fp), cpu.SP: fp + 2 * cpu.WORD}
    return cpu.State(space.word(fp + cpu.WORD), registers, False)


def caller_at_entry(space: Space, state: cpu.State) -> cpu.State:
    """For a thread at the first instruction of a function."""
    registers = {**state.registers, cpu.SP: state.sp + cpu.WORD}
    return cpu.State(space.word(state.sp), registers, False)


def return_to(tracer: Tracer, space: Space, frame: cpu.State) -> cpu.State:
    """Runs the thread until that frame is its innermost."""
    now = tracer.run_to(space.tid, frame.pc, RETURN_S)
    while now.sp < frame.sp:
        now = tracer.run_to(space.tid, frame.pc, RETURN_S)
    if now.sp != frame.sp:
        raise NoTruth("a frame was left without a return")
    return now._replace(is_interrupted=False)


def moves(tracer: Tracer, space: Space, state: cpu.State) -> Iterator[tuple[Move, cpu.State]]:
    """Runs single instructions, and gives the kind of each and the state after it."""
    for _ in range(MAX_STEPS):
        code = space.read_some(state.pc, cpu.CALL_BYTES)
        before, state = state, tracer.step(space.tid)
        if cpu.pushes_flags(code):
            space.set_word(state.sp, space.word(state.sp) & ~cpu.STEP_FLAG)
        if cpu.is_return(code):
            yield Move.RETURN, state._replace(is_interrupted=False)
        elif cpu.is_call(code) and state.sp < before.sp:
            yield Move.CALL, state
        else:
            yield Move.OTHER, state
