"""The two stacks of a stop, and the verdict on profd's."""

from dataclasses import dataclass, field
from enum import Enum
from itertools import product
from typing import NamedTuple


class Place(NamedTuple):
    """A native frame. A caller's offset is that of its return address, less one."""

    file: str
    offset: int


class Line(NamedTuple):
    """A frame of an interpreted language."""

    file: str
    line: int
    function: str


# profd stores no address for code that is in no file, so any such frame equals any other.
GENERATED = Place("[jit]", 0)
UNREAD = Line("[unread]", 0, "")
# Stands for an innermost function that the runtime could not name.
ANY_FUNCTION = "[any]"


@dataclass
class Answer:
    """profd's. All stacks are leaf first."""

    places: list[Place]
    lines: list[Line] = field(default_factory=list)
    cut: int = 0  # An enum stack_end, or 0 if the stack is whole.
    n_inlined: int = 0  # So many of the first `lines` are inlined in the next.

    @property
    def is_whole(self) -> bool:
        return not self.cut and UNREAD not in self.lines


@dataclass
class Truth:
    """What the references found."""

    places: list[Place] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    # The lengths at which `places` ends in a true root. There is more than one where a runtime's
    # own stack has a root, and true callers beyond it.
    roots: list[int] = field(default_factory=list)
    # The first of `lines` may be a call that is still being set up, which need not be shown.
    may_be_entering: bool = False
    # For a runtime with a witness, the indexes in `lines` at which the innermost frame may lie.
    # Its line and what is inlined in it are not judged.
    starts: list[int] = field(default_factory=list)
    # For a report: the code at which each of `places` will go on.
    code: list[bytes] = field(default_factory=list)
    leaf_code: str = ""  # For a report: the runtime's name for the code that was running.
    leaf_bytes: bytes = b""  # And that code, from the stop on.
    doubt: str = ""  # Why the stop cannot be judged.


class NoTruth(Exception):
    """A reference cannot go on. The text says why."""


class Verdict(Enum):
    RIGHT = "right"
    CUT = "cut"
    FALSE = "false"
    UNJUDGED = "unjudged"


def are_true_lines(lines: list[Line], truth: list[Line]) -> bool:
    """UNREAD stands for any number of frames."""
    if UNREAD not in lines:
        return lines == truth
    n = lines.index(UNREAD)
    rests = (truth[start:] for start in range(n, len(truth) + 1))
    after = lines[n + 1 :]
    return lines[:n] == truth[:n] and any(are_true_lines(after, rest) for rest in rests)


def without_line(lines: list[Line]) -> list[Line]:
    first = [line if line == UNREAD else Line("", 0, line.function) for line in lines[:1]]
    return first + lines[1:]


def are_true_calls(answer: Answer, truth: Truth) -> bool:
    """For frames that lie on the native stack, and so are cut with it."""
    rest = [UNREAD] if answer.cut else []
    for n_left_out, start in product({0, answer.n_inlined}, truth.starts):
        ours, true = without_line(answer.lines[n_left_out:]), truth.lines[start:]
        if true and true[0].function == ANY_FUNCTION:
            true = ours[:1] + true[1:]
        # Under an unread frame, the innermost frame that is left may not be the truth's first.
        if any(are_true_lines(ours + rest, lines) for lines in (without_line(true), true)):
            return True
    return False


def verdict(answer: Answer | None, truth: Truth) -> Verdict:
    if not answer or truth.doubt:
        return Verdict.UNJUDGED
    n_places = len(answer.places)
    true_lines = (truth.lines, truth.lines[truth.may_be_entering :])
    has_true_lines = (
        are_true_calls(answer, truth)
        if truth.starts
        else any(are_true_lines(answer.lines, lines) for lines in true_lines)
    )
    if (
        answer.places != truth.places[:n_places]
        or not (answer.cut or n_places in truth.roots)
        or not has_true_lines
    ):
        return Verdict.FALSE
    return Verdict.RIGHT if answer.is_whole else Verdict.CUT
