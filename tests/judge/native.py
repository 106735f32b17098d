"""The reference for native code: where the thread really returns to, and elfutils from there.

CFI alone would not do. Generated code and musl have none, and assembly often has CFI that is wrong,
which profd and elfutils could both believe. So every word on the stack that could be a return
address is turned into a trap, and the thread runs on until it returns through one of them. That
needs no unwind data. It is always done for the leaf, and then for each further frame until elfutils
reaches a root from the thread's new state."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from judge.arch import cpu
from judge.elfutils import unwinder_for
from judge.space import Space, layout_of
from judge.stacks import NoTruth, Truth
from judge.tracer import Tracer, registers_of, replace_in_registers, trap

MAX_FRAMES = 4096
MAX_FRAME_BYTES = 128 << 10
# An entry point makes its calls within so many bytes, and has pushed no more than that.
ENTRY_BYTES = 64
# How long a frame may take to return: if CFI has given its callers already, and if not.
CONFIRM_S, RETURN_S = 0.05, 5

# Gives the frames from a state to the root without running the thread, or else nothing.
Walk = Callable[[Space, cpu.State], list[cpu.State]]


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


def numbers_of_callers(slots: dict[int, int], rest: list[cpu.State]) -> set[int]:
    """A program that is not position-independent has its code at addresses that are ordinary
    numbers too, such as a count of nanoseconds, and a trap in place of one would do harm. These
    are the slots with such a number that, by CFI, are among a caller's variables."""
    used = {cpu.slot_just_left(state.sp) for state in rest}
    above = (slot for slot in slots if rest and slot >= rest[1].sp and slot not in used)
    return {slot for slot in above if slots[slot] < 1 << 32}


def run_until_return(
    tracer: Tracer, space: Space, state: cpu.State, rest: list[cpu.State]
) -> cpu.State | None:
    """Returns the thread's state once its innermost frame has returned. `rest` is what CFI says."""
    # Traps end with the stack, since what follows it may be another thread's.
    top = rest[-1].sp if rest else space.stack_end(state.sp)
    slots = return_addresses(space, state.sp, max(0, min(top - state.sp, MAX_FRAME_BYTES)))
    spared = numbers_of_callers(slots, rest)
    slots = {slot: address for slot, address in slots.items() if slot not in spared}
    # vfork() and PCRE2's subroutines keep their return address in a register.
    held = [rest[1].pc] if rest else filter(space.can_be_returned_to, state.registers.values())
    traps = {address: trap(address) for address in held}
    for slot, address in slots.items():
        space.set_word(slot, trap(address))
    replace_in_registers(space.tid, traps)
    try:
        while tracer.run_to_trap(space.tid, CONFIRM_S if rest else RETURN_S):
            now = registers_of(space.tid).state()
            # Otherwise the word was a function's address, and this is a call.
            if trap(space.word(cpu.slot_just_left(now.sp))) == trap(now.pc):
                if any(slot < now.sp for slot in spared):
                    raise NoTruth("the thread may have returned through a word that was no trap")
                return now._replace(is_interrupted=False)
        return None
    finally:
        replace_in_registers(space.tid, {trap(a): a for a in [*traps, *slots.values()]})
        for slot, address in slots.items():
            if space.words(slot, cpu.WORD) == [trap(address)]:
                space.set_word(slot, address)


def frames(tracer: Tracer, space: Space, leaf: cpu.State, walk: Walk) -> Iterator[cpu.State]:
    state, rest = leaf, walk(space, leaf)
    while not rest or (state is leaf and len(rest) > 1):
        yield state
        caller = run_until_return(tracer, space, state, rest)
        if not caller and not rest:
            raise NoTruth("a frame without CFI did not return")
        state, rest = (caller, walk(space, caller)) if caller else (rest[1], rest[1:])
    yield from rest


def add_frames(truth: Truth, space: Space, states: Iterable[cpu.State]) -> None:
    for state in states:
        space.add_frame(truth, state)
    truth.roots.append(len(truth.places))


def native_stack(tracer: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
    add_frames(truth, space, frames(tracer, space, leaf, walk_by_cfi))


def cfi_stack(_: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
    """For a program that leaves its frames by longjmp, and so may never return to a true caller."""
    if not (states := walk_by_cfi(space, leaf)):
        raise NoTruth("a frame has no CFI that works")
    add_frames(truth, space, states)
