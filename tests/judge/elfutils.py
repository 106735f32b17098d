"""elfutils' unwinder, held to call frame information (CFI). Left alone, it would guess by the frame
pointer where there is none, and take a zero for a root."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache, lru_cache
from typing import Any

from judge.arch import cpu
from judge.space import Mapping, Space, layout_of
from judge.stacks import Place

DW, LIBC = ctypes.CDLL("libdw.so.1"), ctypes.CDLL(None)
GO_ON, STOP = 0, 1
MAX_SESSIONS = 16
P = c_void_p
for name, result, arguments in [
    ("dwfl_begin", P, [P]),
    ("dwfl_end", None, [P]),
    ("dwfl_linux_proc_report", c_int, [P, c_int]),
    ("dwfl_report_elf", P, [P, c_char_p, c_char_p, c_int, c_uint64, c_bool]),
    ("dwfl_report_end", c_int, [P, P, P]),
    ("dwfl_attach_state", c_bool, [P, P, c_int, P, P]),
    ("dwfl_getthread_frames", c_int, [P, c_int, P, P]),
    ("dwfl_thread_state_registers", c_bool, [P, c_int, c_int, P]),
    ("dwfl_thread_state_register_pc", None, [P, c_uint64]),
    ("dwfl_frame_pc", c_bool, [P, P, P]),
    ("dwfl_frame_reg", c_int, [P, c_int, P]),
    ("dwfl_addrmodule", P, [P, c_uint64]),
    ("dwfl_module_addrname", c_char_p, [P, c_uint64]),
    ("dwfl_module_eh_cfi", P, [P, P]),
    ("dwarf_cfi_addrframe", c_int, [P, c_uint64, P]),
    ("dwarf_frame_info", c_int, [P, P, P, P]),
    ("dwarf_frame_register", c_int, [P, c_int, P, P, P]),
]:
    getattr(DW, name).restype, getattr(DW, name).argtypes = result, arguments


def table(*functions: Any) -> Any:
    """A struct of callbacks."""
    return (P * len(functions))(*(ctypes.cast(function, P) for function in functions))


NO_DEBUG_FILE = CFUNCTYPE(c_int)(lambda: -1)
FOR_PROCESS = table(DW.dwfl_linux_proc_find_elf, NO_DEBUG_FILE, None, None)
FOR_NAMES = table(None, DW.dwfl_build_id_find_debuginfo, None, None)


class Unwinder:
    """For the processes that have one list of mappings."""

    def __init__(self, space: Space) -> None:
        self.space, self.frames = space, list[cpu.State]()
        self.ends: dict[int, bool | None] = {}
        self.dwfl = DW.dwfl_begin(FOR_PROCESS)
        DW.dwfl_linux_proc_report(self.dwfl, space.tid)
        DW.dwfl_report_end(self.dwfl, None, None)
        self.functions = [
            CFUNCTYPE(c_int)(lambda: 0),  # next_thread
            CFUNCTYPE(c_bool)(lambda: True),  # get_thread
            CFUNCTYPE(c_bool, P, c_uint64, POINTER(c_uint64))(self.read_word),
            CFUNCTYPE(c_bool, P)(self.give_registers),
        ]
        self.callbacks = table(*self.functions, None, None)
        self.on_frame = CFUNCTYPE(c_int, P)(self.take_frame)
        DW.dwfl_attach_state(self.dwfl, None, space.tid, self.callbacks, None)

    def read_word(self, _: int, address: int, ret: Any) -> bool:
        data = self.space.read_some(address, cpu.WORD)
        ret[0] = int.from_bytes(data, "little")
        return len(data) == cpu.WORD

    def give_registers(self, thread: int) -> bool:
        for number, value in self.start.registers.items():
            DW.dwfl_thread_state_registers(thread, number, 1, byref(c_uint64(value)))
        DW.dwfl_thread_state_register_pc(thread, self.start.address)
        return True

    def take_frame(self, frame: int) -> int:
        if not self.frames:
            self.frames.append(self.start)
            return GO_ON
        value = c_uint64()
        registers = {
            number: value.value
            for number in range(len(cpu.REGISTER_NAMES))
            if DW.dwfl_frame_reg(frame, number, byref(value)) == 0
        }
        DW.dwfl_frame_pc(frame, byref(value), None)
        self.frames.append(cpu.State(value.value, registers, False))
        return STOP

    def is_outermost(self, address: int) -> bool | None:
        """Whether the CFI says that there is no caller. None if there is no CFI."""
        if address not in self.ends:
            self.ends[address] = None
            bias, rules = c_uint64(), P()
            module = DW.dwfl_addrmodule(self.dwfl, address)
            cfi = module and DW.dwfl_module_eh_cfi(module, byref(bias))
            if cfi and DW.dwarf_cfi_addrframe(cfi, address - bias.value, byref(rules)) == 0:
                room, operations, count = (c_uint64 * 12)(), P(), c_size_t()
                column = DW.dwarf_frame_info(rules, None, None, None)
                DW.dwarf_frame_register(rules, column, room, byref(operations), byref(count))
                self.ends[address] = bool(operations) and not count.value
                LIBC.free(rules)
        return self.ends[address]

    def caller(self, state: cpu.State) -> cpu.State | None:
        if self.is_outermost(state.address) is None:
            return None
        self.start, self.frames = state, []
        DW.dwfl_getthread_frames(self.dwfl, self.space.tid, self.on_frame, None)
        return next((frame for frame in self.frames[1:] if cpu.SP in frame.registers), None)


UNWINDERS: dict[tuple[Mapping, ...], Unwinder] = {}


@lru_cache(maxsize=1)
def unwinder_for(space: Space) -> Unwinder:
    key = tuple(mapping for mapping in space.code if mapping.file)
    unwinder = UNWINDERS.pop(key, None) or Unwinder(space)
    unwinder.space, UNWINDERS[key] = space, unwinder
    if len(UNWINDERS) > MAX_SESSIONS:
        DW.dwfl_end(UNWINDERS.pop(next(iter(UNWINDERS))).dwfl)
    return unwinder


@cache
def module_of(path: str) -> int | None:
    dwfl = DW.dwfl_begin(FOR_NAMES)
    module: int | None = DW.dwfl_report_elf(dwfl, b"", path.encode(), -1, 0, True)
    DW.dwfl_report_end(dwfl, None, None)
    return module


@cache
def symbol_at(place: Place) -> str:
    address = layout_of(place.file).address_of(place.offset)
    module = address and module_of(place.file)
    return (module and DW.dwfl_module_addrname(module, address) or b"").decode(errors="replace")


@cache
def is_covered_by_cfi(place: Place) -> bool:
    address = layout_of(place.file).address_of(place.offset)
    module, bias, rules = address and module_of(place.file), c_uint64(), P()
    cfi = module and DW.dwfl_module_eh_cfi(module, byref(bias))
    is_covered = cfi and DW.dwarf_cfi_addrframe(cfi, address - bias.value, byref(rules)) == 0
    LIBC.free(rules)
    return bool(is_covered)
