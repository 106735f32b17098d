"""The reference for Node: V8's own exact trace, which it makes from its deoptimisation data.

The thread is moved on to its next call or return, where every frame is complete. The compiled
function that it was stopped in is named by V8's list of code."""

from pathlib import Path

from harness import TESTS
from harness.profctl import run
from harness.runtimes import Runtime
from judge.arch import cpu
from judge.elfutils import symbol_at
from judge.managed import moves as go
from judge.managed.moves import Move
from judge.managed.witness import Calls, Code, Witness
from judge.native import MAX_FRAMES
from judge.space import Space
from judge.stacks import ANY_FUNCTION, GENERATED, Line, NoTruth, Truth
from judge.tracer import Tracer

# Baseline code has a builtin build its frame, by a call within so many bytes of its start.
PROLOGUE_BYTES = 64
LEAVING_BUILTINS = ("InterpreterEntryTrampoline", "BaselineLeaveFrame")


def build_witness(node: Runtime, folder: Path) -> Path:
    path = folder / "witness.node"
    flags = [
        "-std=c++20",
        "-fno-rtti",
        "-shared",
        "-fPIC",
        "-isystem",
        node.program.parents[1] / "include/node",
    ]
    run("g++", *flags, "-o", path, TESTS / "judge/managed/v8_witness.cc")
    return path


def line_of(function: str, script: str, number: str = "0") -> Line:
    # Node changes the property `name` of some functions, which a profiler does not read. Node 18
    # adds a prefix, and later ones name a wrapper after the function that it wraps.
    function = function.removeprefix("__node_internal_")
    if script == "node:internal/errors" and function.startswith("validate"):
        function = "wrappedFn"
    return Line(script.removeprefix("file://"), int(number), function or "(anonymous)")


class V8Stack:
    """A Reference for one process, which must be started with options() and WITNESS_FOLDER."""

    def __init__(self) -> None:
        self.witness = Witness(Path())

    def options(self, node: Runtime, folder: Path) -> list[object]:
        self.witness = Witness(folder)
        return ["--require", build_witness(node, folder)]

    def __call__(self, tracer: Tracer, space: Space, leaf: cpu.State, truth: Truth) -> None:
        self.tracer, self.space = tracer, space
        self.witness.catch_up()
        truth.leaf_code = self.describe(leaf.address)
        natives, frame = go.native_run(space, leaf)
        # The collector has a function in assembly, with a frame pointer and no CFI.
        while frame and natives and not self.witness.code_at(frame.address):
            if not go.has_cfi(space, caller := self.caller(frame)):
                break
            more, frame = go.native_run(space, caller)
            natives += more
        for state in natives:
            space.add_frame(truth, state)
        if frame and natives:
            frame = go.return_to(tracer, space, frame)
            truth.lines, truth.starts = self.calls_from(frame)
        elif frame:
            frame, (truth.lines, truth.starts) = self.settle(frame)
        self.add_outer_natives(truth, frame)
        truth.roots.append(len(truth.places))

    def describe(self, address: int) -> str:
        """Node 20 and 22 map their builtins twice, and list only one of the two. Node 18 leaves
        many out."""
        listed = max(map(self.witness.describe, self.space.twins(address)))
        return listed or symbol_at(self.space.place(address)).partition("Builtins_")[2]

    def add_outer_natives(self, truth: Truth, frame: cpu.State | None) -> None:
        for _ in range(MAX_FRAMES):
            if not frame:
                return
            natives, frame = go.native_run(self.space, frame)
            for state in natives:
                self.space.add_frame(truth, state)
            frame = frame and self.caller(frame)
        raise NoTruth("the stack is too deep")

    def caller(self, frame: cpu.State) -> cpu.State:
        return go.caller_by_frame_pointer(self.space, frame.registers[cpu.FP])

    def trace(self, frame: cpu.State) -> list[Line] | None:
        if go.has_cfi(self.space, frame):
            raise NoTruth("the thread was entering or leaving JavaScript")
        rows = self.witness.ask(self.tracer, self.space, frame)
        return None if rows is None else [line_of(*row) for row in rows if row[1]]

    def called_by(self, code: Code, caller: cpu.State) -> Calls:
        if (callers := self.trace(caller)) is None:
            raise NoTruth("V8 has no trace")
        # The list of code lacks a name that V8 has inferred, as from an assignment.
        function, script = code.names
        return Calls([line_of(function or ANY_FUNCTION, script), *callers], [0])

    def calls_from(self, frame: cpu.State) -> Calls:
        """For a complete frame that is making a call."""
        for _ in range(4):
            if code := self.witness.function_at(frame.address):
                return self.called_by(code, self.caller(frame))
            if (lines := self.trace(frame)) is not None:
                return Calls(lines, [0])
            if self.space.place(frame.address) == GENERATED and not self.describe(frame.address):
                raise NoTruth("V8 has not listed the code")
            frame = self.caller(frame)
        raise NoTruth("V8 has no trace")

    def settle(self, leaf: cpu.State) -> tuple[cpu.State, Calls]:
        """Returns a frame from which the frame pointers are true, and the calls at the stop."""
        if code := self.witness.function_at(leaf.pc):
            caller = self.caller_of_compiled(leaf, code)
            return caller, self.called_by(code, caller)
        top, below = self.space.word(leaf.sp), self.space.word(leaf.sp + cpu.WORD)
        frame, is_new, entered = self.next_call_or_return(leaf)
        # The builtin that builds a baseline frame may drop its return address and go elsewhere.
        early = self.witness.function_at(top)
        if (
            early
            and top - early.start < PROLOGUE_BYTES
            and is_new
            and self.caller(frame).pc == below
        ):
            frame, entered = self.caller(frame), early
        if entered:
            return frame, self.called_by(entered, frame)._replace(starts=[0, 1])
        # A builtin that has left a function's frame may have been stopped before it did.
        has_left = frame.registers[cpu.FP] > leaf.registers[cpu.FP]
        if has_left and self.describe(leaf.pc).startswith(LEAVING_BUILTINS):
            if (callers := self.trace(frame)) is None:
                raise NoTruth("V8 has no trace")
            return frame, Calls([Line("", 0, ANY_FUNCTION), *callers], [0, 1])
        calls = self.calls_from(frame)
        if is_new and len(calls.lines) == len((outer := self.calls_from(self.caller(frame))).lines):
            return frame, outer
        if is_new:
            return frame, Calls(calls.lines, [0, 1])
        return frame, calls

    def caller_of_compiled(self, leaf: cpu.State, code: Code) -> cpu.State:
        state = leaf
        for move, state in go.moves(self.tracer, self.space, leaf):
            if move == Move.RETURN:
                return state
            if move == Move.CALL:
                site = go.caller_at_entry(self.space, state)
                if self.witness.code_at(site.address) != code:
                    raise NoTruth("compiled code jumped to a builtin")
                if site.pc - code.start < PROLOGUE_BYTES:
                    site = self.tracer.run_to(self.space.tid, site.pc, 1)
                return self.caller(site)
        return self.caller(state)

    def next_call_or_return(self, leaf: cpu.State) -> tuple[cpu.State, bool, Code | None]:
        """For a thread in a builtin. Also says whether the frame was built after the stop, and
        which function the builtin was on its way to."""
        state, is_new = leaf, False
        for move, state in go.moves(self.tracer, self.space, leaf):
            is_new = state.registers[cpu.FP] < leaf.registers[cpu.FP]
            if move == Move.RETURN:
                return state, is_new, None
            if move == Move.CALL:
                return go.caller_at_entry(self.space, state), is_new, None
            if (code := self.witness.function_at(state.pc)) and state.pc == code.start:
                return go.caller_at_entry(self.space, state), False, code
            if code:
                raise NoTruth("a builtin jumped into compiled code")
        return state, is_new, None
