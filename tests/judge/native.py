"""The reference for native code: where the thread really returns to, and elfutils from there.

CFI alone would not do. Generated code and musl have none, and assembly often has CFI that is wrong,
which profd and elfutils could both believe. So every word on the stack that could be a return
address is turned into a trap, and the thread runs on until it returns through one of them. That
needs no unwind data. It is always done for the leaf, and then for each further frame until elfutils
reaches a root from the thread's new state."""

from collections.abc import Iterator
from contextlib import suppress

from judge.arch import cpu
from judge.elfutils import unwinder_for
from judge.space import Space, layout_of
from judge.stacks import NoTruth, Truth
from judge.tracer import Tracer, registers_of, trap

MAX_FRAMES = 4096
MAX_FRAME_BYTES = 128 << 10
# An entry point makes its calls within so many bytes, and has pushed no more than that.
ENTRY_BYTES = 64
# How long a frame may take to return: if CFI has given its callers already, and if not.
CONFIRM_S, RETURN_S = 0.05, 5


def is_entry_point(space: Space, state: cpu.State) -> bool:
    place = space.place(state.address)
    layout = layout_of(place.file)
    into = layout.address_of(place.offset) - layout.entry
    is_near = bool(layout.entry) and 0 <= into < ENTRY_BYTES
    return is_near and state.sp >= space.first_sp() - ENTRY_BYTES


def is_root(space: Space, state: cpu.State) -> bool:
    return unwinder_for(space).is_outermost(state.address) or is_entry_point(space, state)


def only_caller(space: Space, state: cpu.State) -> cpu.State | None:
    """The function under main() never returns, and musl's has no CFI. But if the rest of the stack
    has just one word that could be a return address, that is it."""
    size = space.first_sp() - state.sp
    if not 0 < size < 4 * ENTRY_BYTES:
        return None
    callers = [
        cpu.State(address, {cpu.SP: slot + cpu.WORD}, False)
        for slot, address in return_addresses(space, state.sp, size).items()
    ]
    return callers[0] if len(callers) == 1 and is_entry_point(space, callers[0]) else None


def caller_by_cfi(space: Space, state: cpu.State) -> cpu.State:
    if space.is_signal_return(state.pc):
        return cpu.interrupted_by_signal(state.sp, space.read)
    caller = unwinder_for(space).caller(state) or only_caller(space, state)
    if not caller or not space.can_be_returned_to(caller.pc):
        raise NoTruth("a frame has no CFI that works")
    return caller


def walk_by_cfi(space: Space, state: cpu.State) -> list[cpu.State]:
    """From that frame to the root, or nothing."""
    states = [state]
    with suppress(NoTruth):
        while len(states) < MAX_FRAMES:
            if is_root(space, states[-1]):
                return states
            states.append(caller_by_cfi(space, states[-1]))
    return []


def return_addresses(space: Space, sp: int, size: int) -> dict[int, int]:
    """The words that could be return addresses, by where they lie."""
    low, high = space.code[0].start, space.code[-1].end
    return {
        sp + index * cpu.WORD: word
        for index, word in enumerate(space.words(sp, size))
        if low < word <= high and space.can_be_returned_to(word)
    }


def run_until_return(
    tracer: Tracer, space: Space, sp: int, size: int, limit_s: float
) -> cpu.State | None:
    """Returns the thread's state once it has returned through one of the `size` bytes at `sp`."""
    slots = return_addresses(space, sp, size)
    for slot, address in slots.items():
        space.set_word(slot, trap(address))
    try:
        while tracer.run_to_trap(space.tid, limit_s):
            state = registers_of(space.tid).state()
            if slots.get(cpu.slot_just_left(state.sp)) == state.pc:
                return state._replace(is_interrupted=False)
        return None
    finally:
        for slot, address in slots.items():
            if space.words(slot, cpu.WORD) == [trap(address)]:
                space.set_word(slot, address)


def frames(tracer: Tracer, space: Space, leaf: cpu.State) -> Iterator[cpu.State]:
    state, rest = leaf, walk_by_cfi(space, leaf)
    while not rest or (state is leaf and len(rest) > 1):
        yield state
        # Traps end with the stack, since what follows it may be another thread's.
        top = rest[-1].sp if rest else space.stack_end(state.sp)
        size = min(top - state.sp, MAX_FRAME_BYTES) if top > state.sp else 0
        caller = run_until_return(tracer, space, state.sp, size, CONFIRM_S if rest else RETURN_S)
        if not caller and not rest:
            raise NoTruth("a frame without CFI did not return")
        state, rest = (caller, walk_by_cfi(space, caller)) if caller else (rest[1], rest[1:])
    yield from rest


def native_stack(tracer: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
    for state in frames(tracer, space, leaf):
        truth.places.append(space.place(state.address))
    truth.roots.append(len(truth.places))
