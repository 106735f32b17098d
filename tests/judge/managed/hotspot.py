"""The reference for Java: the JVM's own trace, from AsyncGetCallTrace(), with JVMTI's names.

That function guesses in a prologue, an epilogue or a stub. So the thread is first moved on to its
next call or return, where every frame is complete. The compiled method that it was stopped in is
named by JVMTI's list of code."""

import re
from pathlib import Path

from harness import TESTS
from harness.profctl import run
from harness.runtimes import Runtime, find_jvm
from judge.arch import cpu
from judge.elfutils import symbol_at
from judge.managed import moves as go
from judge.managed.moves import Move
from judge.managed.witness import Calls, Code, Witness
from judge.native import MAX_FRAME_BYTES
from judge.space import SHOWN_BYTES, Space
from judge.stacks import ANY_FUNCTION, Line, NoTruth, Truth
from judge.tracer import Tracer

# The address in the name of a hidden class, and the number of a class that the JVM generates.
CLASS_SUFFIX = re.compile(r"(?<=Accessor)\d+|(?<=\$\$Lambda)\$\d+|[./+]0x[0-9a-f]+|[./]\d+(?=\.|$)")
# Its caller has already left the frame that the JVM's trace would start from.
HANDLER_SEARCH = "exception_handler_for_return_address"
# C1 pushes this stub's arguments, and the JVM's trace takes each frame to have its usual size.
PUSHING_STUB = "slow_subtype_check"


def build_witness(folder: Path) -> Path:
    jvm = find_jvm()
    assert jvm
    path = folder / "witness.so"
    headers = jvm.program.parents[1] / "include"
    flags = ["-O1", "-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{headers}", f"-I{headers}/linux"]
    run("gcc", *flags, "-o", path, TESTS / "judge/managed/jvm_witness.c")
    return path


def java_line(file: str, number: int, function: str) -> Line:
    """Leaves out what JVMTI and profd write differently: the folder, and a class's suffix. A class
    without a source file has no lines."""
    has_line = file.endswith(".java") and number > 0
    name = CLASS_SUFFIX.sub("", function).replace("/", ".")
    return Line(file.rpartition("/")[2] if has_line else "", number if has_line else 0, name)


class HotspotStack:
    """A Reference for one process, which must be started with options() and WITNESS_FOLDER."""

    def __init__(self) -> None:
        self.witness = Witness(Path())

    def options(self, _: Runtime, folder: Path) -> list[object]:
        """An agent that lists code would otherwise make the JVM keep more debug information."""
        self.witness = Witness(folder)
        usual = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"]
        return [f"-agentpath:{build_witness(folder)}", *usual]

    def __call__(self, tracer: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
        self.tracer, self.space = tracer, space
        self.witness.catch_up()
        truth.leaf_code = self.witness.describe(leaf.address)
        truth.leaf_bytes = space.read_some(leaf.pc, SHOWN_BYTES)
        natives, frame = go.native_run(space, leaf)
        first, states = frame, natives
        while frame:
            more, frame = self.natives_beyond(frame)
            states = [*states, *more]
        for state in states:
            space.add_frame(truth, state)
        truth.roots.append(len(truth.places))
        if natives and HANDLER_SEARCH in symbol_at(truth.places[len(natives) - 1]):
            raise NoTruth("an exception was between two frames")
        if first and natives:
            truth.lines, truth.starts = self.calls_of_native(first)
        elif first:
            truth.lines, truth.starts = self.settle(first)

    def stub_at(self, address: int) -> str:
        code = self.witness.code_at(address)
        return code.names[0] if code and code.is_stub else ""

    def natives_beyond(self, frame: cpu.State) -> tuple[list[cpu.State], cpu.State | None]:
        """A run of Java frames ends at a return address in call_stub, which has a frame pointer."""
        words = self.space.words(frame.sp - cpu.WORD, MAX_FRAME_BYTES)
        if frame.is_interrupted:  # A method that is being entered has not saved it yet.
            words[0] = frame.registers[cpu.FP]
        for index, word in enumerate(words[1:], 1):
            is_code = self.space.mapping(word)
            if is_code and self.stub_at(word) == "call_stub" and words[index - 1] > frame.sp:
                caller = go.caller_by_frame_pointer(self.space, words[index - 1])
                if self.space.can_be_returned_to(caller.pc) and go.has_cfi(self.space, caller):
                    return go.native_run(self.space, caller)
        raise NoTruth("the thread was entering or leaving Java")

    def line_of(self, method: str, bci: str = "-1") -> Line:
        if method not in self.witness.methods:
            self.witness.catch_up()
        if method not in self.witness.methods:
            raise NoTruth("JVMTI has not named a method")
        holder, name, file, table = self.witness.methods[method]
        pairs = [tuple(map(int, pair.split(":"))) for pair in table.split()]
        _, number = max((pair for pair in pairs if pair[0] <= int(bci)), default=(0, 0))
        return java_line(file, number, f"{holder[1:-1]}.{name}")

    def trace(self, frame: cpu.State) -> list[Line] | None:
        if self.stub_at(frame.address) == "call_stub":
            raise NoTruth("the thread was entering or leaving Java")
        # It takes the pc for that of an instruction that is yet to run.
        rows = self.witness.ask(self.tracer, self.space, frame._replace(pc=frame.address))
        return None if rows is None else [self.line_of(*row) for row in rows]

    def calls_from(self, frame: cpu.State) -> Calls:
        """For a complete frame. What is inlined in it is not judged."""
        if not (lines := self.trace(frame)):
            raise NoTruth("the JVM has no trace")
        if not (code := self.witness.function_at(frame.address)):
            return Calls(lines, [0])
        function = self.line_of(code.names[0]).function
        if not (starts := [i for i, line in enumerate(lines) if line.function == function]):
            raise NoTruth("the JVM's trace and its list of code disagree")
        return Calls(lines, starts)

    def calls_of_native(self, frame: cpu.State) -> Calls:
        """For a thread in native code, which that frame has called."""
        if not self.stub_at(frame.address) or self.stub_at(frame.address) == "Interpreter":
            try:
                return self.calls_from(frame)
            except NoTruth:
                pass
        return self.settle(go.return_to(self.tracer, self.space, frame))

    def called_by(self, code: Code, caller: cpu.State) -> Calls:
        if not (callers := self.trace(caller)):
            raise NoTruth("the JVM has no trace")
        return Calls([self.line_of(code.names[0]), *callers], [0])

    def settle(self, leaf: cpu.State) -> Calls:
        if not (code := self.witness.code_at(leaf.address)):
            raise NoTruth("JVMTI has not listed the code")
        if code.names[0] == "Interpreter":
            return self.settle_interpreted(leaf, code)
        return self.settle_stub(leaf) if code.is_stub else self.settle_compiled(leaf, code)

    def settle_compiled(self, leaf: cpu.State, code: Code) -> Calls:
        states = []
        for move, state in go.moves(self.tracer, self.space, leaf):
            if move == Move.RETURN:
                return self.called_by(code, state)
            if move == Move.CALL:
                site = go.caller_at_entry(self.space, state)
                if PUSHING_STUB not in self.stub_at(state.pc):
                    return self.calls_from(site)
                return self.settle_compiled(go.return_to(self.tracer, self.space, site), code)
            if self.witness.code_at(state.pc) != code:
                raise NoTruth("compiled code jumped to a stub")
            states.append(state)
        # In a loop, nothing is pushed where the stack pointer is highest.
        return self.calls_from(max(states[len(states) // 2 :], key=lambda state: state.sp))

    def settle_stub(self, leaf: cpu.State) -> Calls:
        """A stub returns, or jumps to the start of a method."""
        state = leaf
        for _ in range(100):
            for move, state in go.moves(self.tracer, self.space, state):  # noqa: B020
                code = self.witness.function_at(state.address)
                is_method = bool(code) or self.stub_at(state.pc) == "Interpreter"
                if move == Move.CALL:
                    caller = go.caller_at_entry(self.space, state)
                    state = go.return_to(self.tracer, self.space, caller)
                    break
                if move == Move.RETURN and go.has_cfi(self.space, state):
                    raise NoTruth("the JVM's C++ had called a stub")
                if code and move == Move.RETURN and PUSHING_STUB in self.stub_at(leaf.pc):
                    return self.settle_compiled(state, code)
                if is_method and move == Move.RETURN:
                    return self.calls_from(state)
                if is_method:
                    return self.calls_at_entry(state)
                # JVMTI lists a method some time after it has begun to run.
                if not self.witness.code_at(state.address) and not go.has_cfi(self.space, state):
                    raise NoTruth("JVMTI has not listed the code")
        raise NoTruth("a stub did not end")

    def calls_at_entry(self, state: cpu.State) -> Calls:
        """An adapter has moved the stack pointer, and keeps the caller's in a register."""
        caller = go.caller_at_entry(self.space, state)
        if not self.space.can_be_returned_to(caller.pc) and not self.stub_at(caller.pc):
            raise NoTruth("a stub jumped into a method")
        if self.stub_at(state.pc) == "Interpreter":
            caller.registers[cpu.SP] = state.registers[cpu.HOTSPOT_SENDER_SP]
        return self.calls_from(caller)

    def settle_interpreted(self, leaf: cpu.State, code: Code) -> Calls:
        """The frame is complete whenever the interpreter jumps to the next bytecode. One that is
        built or left before then need not be shown."""
        guess, state, fp = self.trace(leaf), leaf, leaf.registers[cpu.FP]
        is_over = False
        for move, state in go.moves(self.tracer, self.space, leaf):
            if move == Move.CALL:
                frame = go.caller_at_entry(self.space, state)
            elif self.witness.code_at(state.pc) == code:
                if not cpu.is_hotspot_dispatch(self.space.read_some(state.pc, cpu.CALL_BYTES)):
                    continue
                frame = state
            elif state.sp > fp or move == Move.RETURN or cpu.is_hotspot_return(state):
                frame, is_over = state._replace(is_interrupted=False), True
            else:
                return self.calls_from(go.caller_at_entry(self.space, state))
            break
        else:
            raise NoTruth("the interpreter did not reach a bytecode")
        lines, starts = self.calls_from(frame)
        if not is_over and frame.registers[cpu.FP] != fp and frame.sp < leaf.sp:
            # A compiled caller's inlined methods are exact here, since it is making a call.
            return Calls(lines, [0, 1])
        if is_over or frame.registers[cpu.FP] != fp:
            left = guess[0] if guess and len(guess) == len(lines) + 1 else Line("", 0, ANY_FUNCTION)
            return Calls([left, *lines], [0, *(start + 1 for start in {0, *starts})])
        return Calls(lines, starts)
