"""The reference for Go: the rules of the runtime's own traceback, checked by the frame pointers.

Debian strips Go programs of their DWARF, and a trap on a goroutine's stack would crash the garbage
collector. So frame sizes come from the runtime's table, which is read here with none of profd's
code, and a stop is judged only if the chain of frame pointers agrees with them."""

import bisect
import mmap
import struct
from functools import cache
from typing import NamedTuple

from judge.arch import cpu
from judge.native import MAX_FRAMES, add_frames, caller_by_cfi, is_root, walk_by_cfi
from judge.space import Space, layout_of
from judge.stacks import NoTruth, Place, Truth
from judge.tracer import Tracer, registers_of

# The offset of a function's flags, by the table's magic: of Go 1.18, and of 1.20 and later.
FLAGS_OFFSETS = {0xFFFFFFF0: 37, 0xFFFFFFF1: 41}
TOP_FRAME, WRITES_SP = 1, 2
# Fields of the runtime's g and m.
G_M, G_SCHED_SP, G_SCHED_PC, M_G0 = 48, 56, 64, 0
M_CURG_RANGE = range(184, 216, 8)  # It moves between versions.
# The runtime makes it look as if these were called by the instruction that it interrupted.
INJECTED = ("runtime.asyncPreempt", "runtime.sigpanic", "runtime.sigpanic0")
# Their callers point the frame pointer at a frame that is only pretended.
DUFF_DEVICES = ("runtime.duffcopy", "runtime.duffzero")
# Under these, the goroutine that called morestack is being given up.
DESCHEDULING = {"runtime.gopreempt_m", "runtime.preemptPark", "runtime.goschedImpl"}


class Function(NamedTuple):
    name: str
    into: int  # From its entry to the address that was asked about.
    flags: int
    frame_size: int  # At that address.


class Table:
    """A .gopclntab."""

    def __init__(self, path: str, offset: int, text: int) -> None:
        with open(path, "rb") as file:
            self.data = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))[offset:]
        magic, self.quantum, count, start, self.names, self.values, self.functions = (
            struct.unpack_from("I2xBxQ8xQQ16xQQ", self.data)
        )
        self.flags_offset, self.text = FLAGS_OFFSETS[magic], start or text
        index = self.data[self.functions :][: 8 * count + 4].cast("I")
        self.entries, self.offsets = index[::2].tolist(), index[1::2].tolist()

    def varint(self, at: int) -> tuple[int, int]:
        value, shift = 0, 0
        while True:
            value |= (self.data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if self.data[at - 1] < 0x80:
                return value, at

    def value_at(self, table: int, into: int) -> int:
        at, value = self.values + table, -1
        while table and into >= 0:
            change, at = self.varint(at)
            length, at = self.varint(at)
            value += -(change & 1) ^ change >> 1
            into -= length * self.quantum
        return value

    def function(self, address: int) -> Function | None:
        index = bisect.bisect(self.entries, address - self.text) - 1
        if not 0 <= index < len(self.offsets):
            return None
        at, into = self.functions + self.offsets[index], address - self.text - self.entries[index]
        name_offset, sizes = struct.unpack_from("4xI8xI", self.data, at)
        name = bytes(self.data[self.names + name_offset :][:1024]).partition(b"\0")[0].decode()
        return Function(name, into, self.data[at + self.flags_offset], self.value_at(sizes, into))


@cache
def table_of(path: str) -> Table | None:
    sections = sections_of(path)
    if ".gopclntab" not in sections:
        return None
    return Table(path, sections[".gopclntab"][1], sections[".text"][0])


def sections_of(path: str) -> dict[str, tuple[int, int]]:
    """Their addresses and offsets."""
    if not layout_of(path).segments:
        return {}
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        table, size, count, names = struct.unpack_from("40xQ10xHHH", data)
        headers = [struct.unpack_from("I12xQQ", data, table + n * size) for n in range(count)]
        starts = [headers[names][2] + name for name, _, _ in headers]
        return {
            data[start : data.find(b"\0", start)].decode(): (address, offset)
            for start, (_, address, offset) in zip(starts, headers, strict=True)
        }


@cache
def function_at(place: Place) -> Function | None:
    table = table_of(place.file)
    return table.function(layout_of(place.file).address_of(place.offset)) if table else None


class Walk:
    def __init__(self, space: Space, truth: Truth) -> None:
        self.space, self.truth, self.names = space, truth, set[str]()
        self.g_slot = cpu.go_g_slot(registers_of(space.tid))

    def m(self) -> int:
        return self.space.word(self.space.word(self.g_slot) + G_M)

    def is_on_system_stack(self, sp: int) -> bool:
        g0 = self.space.word(self.m() + M_G0)
        return self.space.word(g0) <= sp <= self.space.word(g0 + cpu.WORD)

    def goroutine(self) -> int:
        """m.curg: the field that points to a g whose m this is. 0 if there is none."""
        m = self.m()
        for offset in M_CURG_RANGE:
            g = self.space.word(m + offset)
            if self.space.words(g + G_M, cpu.WORD) == [m]:
                return g
        return 0

    def step(self, state: cpu.State, function: Function) -> cpu.State:
        if function.frame_size < 0:
            raise NoTruth("a Go frame has no size")
        fp_slot, slot = cpu.go_frame_slots(state.sp, function.frame_size)
        registers = {**state.registers, cpu.SP: slot + cpu.WORD}
        # An interrupted function may be in its prologue, or be assembly that has other uses for
        # the register.
        if (function.frame_size and state.is_interrupted) or function.name in DUFF_DEVICES:
            registers.pop(cpu.FP, None)
        elif function.frame_size:
            is_moving = "runtime.copystack" in self.names  # Then it may point into either copy.
            if registers.get(cpu.FP, fp_slot) != fp_slot and not is_moving:
                raise NoTruth("the frame pointer disagrees with Go's table")
            registers[cpu.FP] = self.space.word(fp_slot)
        caller = cpu.State(self.space.word(slot), registers, function.name in INJECTED)
        is_start = (above := function_at(self.space.place(caller.address))) and (
            above.name == "runtime.goexit"
        )
        if not (caller.is_interrupted or is_start or self.space.can_be_returned_to(caller.pc)):
            raise NoTruth("a Go frame's return address follows no call")
        return caller

    def step_moved(self, state: cpu.State, function: Function) -> cpu.State:
        """For a function that may have moved the stack pointer, such as nanotime1. Its return
        address is believed only after a call of this very function."""
        sps = [state.sp]
        if cpu.FP in state.registers:
            sps.append(state.registers[cpu.FP] - cpu.go_frame_slots(0, function.frame_size)[0])
        for sp in reversed(sps):
            slot = cpu.go_frame_slots(sp, function.frame_size)[1]
            for pc in self.space.words(slot, cpu.WORD):
                if cpu.direct_callee(self.space.before(pc), pc) == state.address - function.into:
                    return cpu.State(pc, {cpu.SP: slot + cpu.WORD}, False)
        raise NoTruth(f"{function.name} is switching stacks")

    def caller(self, state: cpu.State, function: Function) -> cpu.State | None:
        """None at a root."""
        name, word = function.name, self.space.word
        if function.flags & TOP_FRAME and name != "runtime.sigtramp":
            return None
        if name == "runtime.mcall" and self.is_on_system_stack(state.sp):
            return None
        if name == "runtime.morestack" and self.is_on_system_stack(state.sp):
            if self.names & DESCHEDULING:
                if self.names & {"runtime.schedule", "runtime.execute"} or not self.goroutine():
                    return None
                self.truth.roots.append(len(self.truth.places))
            g = self.goroutine()
            return cpu.State(word(g + G_SCHED_PC), {cpu.SP: word(g + G_SCHED_SP)}, False)
        if name == "runtime.systemstack":
            if state.sp == word(word(self.m() + M_G0) + G_SCHED_SP):
                state = state._replace(registers={cpu.SP: word(self.goroutine() + G_SCHED_SP)})
            return self.step(state, function)
        if function.flags & WRITES_SP:
            return self.step_moved(state, function)
        return self.step(state, function)

    def add_c_callers(self, state: cpu.State, function: Function) -> None:
        """A thread's Go frames end at mstart. Those of whatever started it are true as well."""
        try:
            caller = self.step(state, function)
        except NoTruth:
            return
        above = function_at(self.space.place(caller.address))
        is_top = above and above.flags & TOP_FRAME
        if states := [caller] if is_top else walk_by_cfi(self.space, caller):
            add_frames(self.truth, self.space, states)


def go_stack(_: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
    walk = Walk(space, truth)
    state: cpu.State | None = leaf
    while state:
        if len(truth.places) == MAX_FRAMES:
            raise NoTruth("the stack is too deep")
        space.add_frame(truth, state)
        function = function_at(truth.places[-1])
        if not function or space.is_signal_return(state.pc):
            state = None if is_root(space, state) else caller_by_cfi(space, state)
        elif function.name == "runtime.mstart":
            truth.roots.append(len(truth.places))
            return walk.add_c_callers(state, function)
        else:
            walk.names.add(function.name)
            state = walk.caller(state, function)
    truth.roots.append(len(truth.places))
