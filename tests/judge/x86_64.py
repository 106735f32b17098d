"""All that the judge knows about x86-64. Another processor needs a file with the same names."""

import ctypes
import struct
from collections.abc import Callable
from typing import NamedTuple

WORD = 8
OBJDUMP_MACHINE = "i386:x86-64"
PERF_EVENT_OPEN, TKILL, TGKILL = 298, 200, 234
# Registers are numbered as in DWARF.
REGISTER_NAMES = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"]
REGISTER_NAMES += [f"r{number}" for number in range(8, 16)]
FP, SP = 6, 7
HOTSPOT_SENDER_SP = 13  # Has the caller's stack pointer at the entry of an interpreted method.
# Where struct user has the first breakpoint's address, and the bits that switch it on.
BREAKPOINT_ADDRESS, BREAKPOINT_CONTROL = 848, 904
STEP_FLAG = 0x100  # Among the flags while a thread runs single instructions.
# A user address with these bits set is the kernel's, so a jump to it faults with that very pc.
TRAP_BITS = 0xFFFF_8000_0000_0000
# So many bytes before and after a return address are enough to recognise it.
CALL_BYTES, SIGNAL_RETURN_BYTES = 8, 9


class State(NamedTuple):
    """A frame's pc and registers. The pc follows a call or a system call, unless interrupted."""

    pc: int
    registers: dict[int, int]
    is_interrupted: bool

    @property
    def sp(self) -> int:
        return self.registers[SP]

    @property
    def address(self) -> int:
        """An address in the instruction that the frame is executing."""
        return self.pc - (not self.is_interrupted)


class UserRegisters(ctypes.Structure):
    """What ptrace gives as NT_PRSTATUS."""

    NAMES = (
        "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax pc cs eflags rsp ss"
        " thread_pointer gs_base ds es fs gs"
    )
    _fields_ = [(name, ctypes.c_uint64) for name in NAMES.split()]

    def state(self) -> State:
        registers = dict(enumerate(getattr(self, name) for name in REGISTER_NAMES))
        # The instruction for a system call leaves its return address in rcx.
        is_in_call = self.orig_rax < 1 << 63 and self.rcx == self.pc
        return State(self.pc, registers, not is_in_call)


def ends_with_call(code: bytes) -> bool:
    """For the CALL_BYTES before an address."""
    if code[-5] == 0xE8:
        return True
    for size in range(2, 8):
        opcode, modrm, sib = (code[-size:] + b"\0")[:3]
        mode, base = modrm >> 6, modrm & 7
        has_sib = mode != 3 and base == 4
        is_absolute = mode == 0 and (sib & 7 if has_sib else base) == 5
        displacement = 4 if is_absolute else (0, 1, 4, 0)[mode]
        if opcode == 0xFF and modrm >> 3 & 7 == 2 and size == 2 + has_sib + displacement:
            return True
    return False


def is_call(code: bytes) -> bool:
    """For the CALL_BYTES at an instruction, like the next three."""
    opcode, modrm = code[code[0] >> 4 == 4 :][:2]
    return opcode == 0xE8 or (opcode == 0xFF and modrm >> 3 & 7 == 2)


def is_return(code: bytes) -> bool:
    return code[0] in (0xC2, 0xC3)


def pushes_flags(code: bytes) -> bool:
    return code[0] == 0x9C


def is_hotspot_return(state: State) -> bool:
    """Whether the interpreter has just returned, which it does by a jump to this register."""
    return state.pc == state.registers[HOTSPOT_SENDER_SP]


def is_hotspot_dispatch(code: bytes) -> bool:
    """jmp *(%r10,%rbx,8)"""
    return code.startswith(bytes.fromhex("41ff24da"))


def direct_callee(code: bytes, return_address: int) -> int | None:
    """For the CALL_BYTES before that address."""
    distance = int.from_bytes(code[-4:], "little", signed=True)
    return return_address + distance if code[-5] == 0xE8 else None


def is_signal_return(code: bytes) -> bool:
    """mov $SYS_rt_sigreturn, %rax; syscall"""
    return code == bytes.fromhex("48c7c00f0000000f05")


def interrupted_by_signal(sp: int, read: Callable[[int, int], bytes]) -> State:
    """Reads the ucontext_t that is on the stack when a signal handler has returned."""
    *values, pc = struct.unpack("17Q", read(sp + 40, 17 * WORD))
    numbers = [*range(8, 16), 5, 4, 6, 3, 1, 0, 2, 7]
    return State(pc, dict(zip(numbers, values, strict=True)), True)


def slot_just_left(sp: int) -> int:
    """Where the return address lay, after a return has left this stack pointer."""
    return sp - WORD


def return_address_of_step(before: State, after: State, word: Callable[[int], int]) -> int | None:
    """If the one instruction between two states was a call."""
    address = word(after.sp) if after.sp == before.sp - WORD else 0
    return address if before.pc < address <= before.pc + CALL_BYTES else None


def go_frame_slots(sp: int, frame_size: int) -> tuple[int, int]:
    """Where a Go frame has its caller's frame pointer, and its return address."""
    return sp + frame_size - WORD, sp + frame_size


def go_g_slot(registers: UserRegisters) -> int:
    """Where a Go program keeps the running goroutine."""
    return int(registers.thread_pointer) - WORD
